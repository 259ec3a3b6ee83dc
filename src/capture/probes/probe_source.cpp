#include "capture/probes/probes.hpp"

namespace schedwhy {
namespace {

class ProbeSource final : public AuxiliarySource {
 public:
  ProbeSource(EventStream& stream, const CaptureOptions& options)
      : probes_(options.probes),
        marks_(stream, options, probes_->requests(), probes_->origins()),
        warnings_(probes_->notices()) {}

  Result<> start(TraceInfo& info) override {
    probes_->events().start();
    marks_.start(info);
    return Ok{};
  }

  Result<> follow(std::uint32_t pid) override {
    marks_.follow(pid);
    return probes_->follow(pid);
  }

  void poll(Nanos now) override {
    // Only records from before `now` are delivered. Whatever led to those on other cores is in the buffers by
    // now.
    deliver(now);
    marks_.flush(now);
    if (probes_->breakpoints().size() == 0 || now < next_sweep_) return;
    // The sweep polls the open events, so it is not done every time.
    constexpr Nanos kSweepPeriod = kSecond;
    next_sweep_ = now + kSweepPeriod;
    probes_->events().close_unused();
  }

  void stop(Nanos now) override {
    probes_->events().stop();
    deliver(kEndOfTime);
    marks_.flush(now);
    stopped_ = true;
  }

  std::vector<std::string> take_warnings() override {
    std::ranges::move(probes_->breakpoints().take_warnings(), std::back_inserter(warnings_));
    if (std::exchange(stopped_, false))
      std::ranges::move(marks_.unmarked_warnings(), std::back_inserter(warnings_));
    return std::exchange(warnings_, {});
  }

 private:
  void deliver(Nanos before) {
    probes_->events().drain(records_);
    std::ranges::stable_sort(records_, {}, &ProbeRecord::time);
    const auto end = std::ranges::lower_bound(records_, before, {}, &ProbeRecord::time);
    for (auto record = records_.begin(); record != end; ++record) {
      marks_.observe(*record);
      probes_->breakpoints().observe(*record);
    }
    records_.erase(records_.begin(), end);
  }

  std::shared_ptr<Probes> probes_;
  ProbeMarks marks_;
  std::vector<ProbeRecord> records_;
  std::vector<std::string> warnings_;
  Nanos next_sweep_ = 0;
  bool stopped_ = false;
};

}  // namespace

Result<std::unique_ptr<AuxiliarySource>> open_probes(EventStream& stream, const CaptureOptions& options) {
  if (!options.probes) return std::unique_ptr<AuxiliarySource>();
  return std::unique_ptr<AuxiliarySource>(std::make_unique<ProbeSource>(stream, options));
}

}  // namespace schedwhy
