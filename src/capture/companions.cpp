#include <algorithm>

#include "capture/companion.hpp"
#include "capture/marks/mark_collector.hpp"
#include "capture/probes/probes.hpp"
#include "capture/probes/trace_marker.hpp"
#include "capture/sampled/settings_watch.hpp"
#include "capture/sampled/steal_watch.hpp"

namespace schedwhy {
namespace {

constexpr OpenCompanion kCompanions[] = {
    open_mark_collector, open_probes, open_trace_marker, open_settings_watch, open_steal_watch,
};

class Accompanied final : public Source {
 public:
  Accompanied(std::unique_ptr<Source> source, std::vector<std::unique_ptr<Companion>> companions)
      : source_(std::move(source)), companions_(std::move(companions)) {}

  Result<TraceInfo> start() override {
    TraceInfo info = TRY(source_->start());
    for (const auto& companion : companions_) TRY(companion->start(info));
    return info;
  }

  Result<> follow(std::uint32_t pid) override {
    TRY(source_->follow(pid));
    for (const auto& companion : companions_) TRY(companion->follow(pid));
    return Ok{};
  }

  Result<> poll(const BatchSink& sink) override {
    const Nanos now = monotonic_now();
    for (const auto& companion : companions_) companion->poll(now);
    stream().hold_back_from = now - EventStream::kLag;
    return source_->poll(showing(sink));
  }

  Result<> stop(const BatchSink& sink) override {
    const Nanos now = monotonic_now();
    for (const auto& companion : companions_) companion->stop(now);
    stream().hold_back_from = kEndOfTime;
    TRY(source_->stop(showing(sink)));
    for (const auto& companion : companions_) companion->finish();
    return Ok{};
  }

  EventStream& stream() override { return source_->stream(); }
  Nanos poll_period() const override { return source_->poll_period(); }
  double backlog() const override { return source_->backlog(); }

  std::vector<std::string> take_warnings() override {
    std::vector<std::string> warnings = source_->take_warnings();
    for (const auto& companion : companions_)
      std::ranges::move(companion->take_warnings(), std::back_inserter(warnings));
    return warnings;
  }

 private:
  BatchSink showing(const BatchSink& sink) {
    return [this, &sink](const Batch& batch) {
      for (const auto& companion : companions_) companion->see(batch);
      return sink(batch);
    };
  }

  std::unique_ptr<Source> source_;
  std::vector<std::unique_ptr<Companion>> companions_;
};

}  // namespace

Result<std::unique_ptr<Source>> add_companions(std::unique_ptr<Source> source,
                                               const CaptureOptions& options) {
  std::vector<std::unique_ptr<Companion>> companions;
  for (const OpenCompanion open : kCompanions) {
    if (auto companion = TRY(open(source->stream(), options))) companions.push_back(std::move(companion));
  }
  if (options.open_sampler) companions.push_back(TRY(options.open_sampler(source->stream(), options)));
  return std::unique_ptr<Source>(std::make_unique<Accompanied>(std::move(source), std::move(companions)));
}

}  // namespace schedwhy
