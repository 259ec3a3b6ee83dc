#include <algorithm>

#include "capture/auxiliary_source.hpp"
#include "capture/marks/mark_collector.hpp"
#include "capture/names/name_watch.hpp"
#include "capture/power/clock_watch.hpp"
#include "capture/power/firmware_watch.hpp"
#include "capture/probes/probes.hpp"
#include "capture/probes/trace_marker.hpp"
#include "capture/sampled/settings_watch.hpp"
#include "capture/sampled/steal_watch.hpp"

namespace schedwhy {
namespace {

constexpr OpenAuxiliarySource kAuxiliarySources[] = {
    open_mark_collector, open_probes,     open_trace_marker, open_settings_watch,
    open_steal_watch,    open_name_watch, open_clock_watch,  open_firmware_watch,
};

class CombinedSource final : public Source {
 public:
  CombinedSource(std::unique_ptr<Source> source, std::vector<std::unique_ptr<AuxiliarySource>> auxiliaries)
      : source_(std::move(source)), auxiliaries_(std::move(auxiliaries)) {}

  Result<TraceInfo> start() override {
    TraceInfo info = TRY(source_->start());
    for (const auto& auxiliary : auxiliaries_) TRY(auxiliary->start(info));
    return info;
  }

  Result<> follow(std::uint32_t pid) override {
    TRY(source_->follow(pid));
    for (const auto& auxiliary : auxiliaries_) TRY(auxiliary->follow(pid));
    return Ok{};
  }

  Result<> poll(const BatchSink& sink) override {
    const Nanos now = monotonic_now();
    for (const auto& auxiliary : auxiliaries_) auxiliary->poll(now);
    stream().hold_back_from = now - EventStream::kLag;
    return source_->poll(with_observers(sink));
  }

  Result<> stop(const BatchSink& sink) override {
    const Nanos now = monotonic_now();
    for (const auto& auxiliary : auxiliaries_) auxiliary->stop(now);
    stream().hold_back_from = kEndOfTime;
    TRY(source_->stop(with_observers(sink)));
    for (const auto& auxiliary : auxiliaries_) auxiliary->finish();
    return Ok{};
  }

  EventStream& stream() override { return source_->stream(); }
  Nanos poll_period() const override { return source_->poll_period(); }
  double backlog() const override { return source_->backlog(); }

  std::vector<std::string> take_warnings() override {
    std::vector<std::string> warnings = source_->take_warnings();
    for (const auto& auxiliary : auxiliaries_)
      std::ranges::move(auxiliary->take_warnings(), std::back_inserter(warnings));
    return warnings;
  }

 private:
  BatchSink with_observers(const BatchSink& sink) {
    return [this, &sink](const Batch& batch) {
      for (const auto& auxiliary : auxiliaries_) auxiliary->observe(batch);
      return sink(batch);
    };
  }

  std::unique_ptr<Source> source_;
  std::vector<std::unique_ptr<AuxiliarySource>> auxiliaries_;
};

}  // namespace

Result<std::unique_ptr<Source>> add_auxiliary_sources(std::unique_ptr<Source> source,
                                                      const CaptureOptions& options) {
  std::vector<std::unique_ptr<AuxiliarySource>> auxiliaries;
  for (const OpenAuxiliarySource open : kAuxiliarySources) {
    if (auto auxiliary = TRY(open(source->stream(), options))) auxiliaries.push_back(std::move(auxiliary));
  }
  for (const auto& open : options.samplers) auxiliaries.push_back(TRY(open(source->stream(), options)));
  return std::unique_ptr<Source>(std::make_unique<CombinedSource>(std::move(source), std::move(auxiliaries)));
}

}  // namespace schedwhy
