#include <fmt/core.h>

#include "api/background_capture.hpp"
#include "api/summary.hpp"
#include "query/usage/usage_meter.hpp"

using namespace schedwhy;
using namespace schedwhy::api;

struct schedwhy_sampler final : Handle, Listener {
  Result<> start(const TraceInfo& info) override {
    sees = info.sees;
    meter.emplace(info, pid, most_ended_rows);
    return Ok{};
  }
  Result<> add(const Batch& batch) override {
    meter->add(batch);
    return Ok{};
  }
  void set_end(Nanos end) override { meter->set_end(end); }

  std::uint32_t pid = 0;
  std::size_t most_ended_rows = 4096;
  Sight sees;
  std::optional<UsageMeter> meter;
  std::int64_t lost_before = 0;  // in the windows that have been taken
  bool gave_last_window = false;
  BackgroundCapture capture;  // last, so that it stops first
};

namespace {

Result<std::unique_ptr<schedwhy_sampler>> open_sampler(std::int32_t pid, const schedwhy_cores_options* given,
                                                       Nanos duration) {
  const schedwhy_cores_options options = TRY(read_options(given));
  TRY(check_flags(options.flags, 0));
  TRY(check_not_negative(options.ended_threads, "ended_threads"));
  CapturePlan plan = TRY(CapturePlan::make(options.source, options.buffer_bytes));
  TRY(plan.add_target(pid));
  plan.duration = duration;
  plan.options.reuse_ids_after = kSecond;
  plan.options.auxiliary_sources = false;
  plan.options.descendants = Descendants::none;
  auto sampler = std::make_unique<schedwhy_sampler>();
  sampler->pid = plan.targets.front().pid();
  if (options.ended_threads != 0)
    sampler->most_ended_rows = std::min<std::int64_t>(options.ended_threads, INT32_MAX);
  TRY(sampler->capture.start(std::move(plan), *sampler));
  return sampler;
}

Result<SummaryAnswer> sample_after(schedwhy_sampler& sampler, Nanos time) {
  BackgroundCapture::Lock lock = sampler.capture.lock();
  TRY(sampler.capture.wait_for(lock, time, kEndOfTime));
  if (std::exchange(sampler.gave_last_window, sampler.capture.has_ended()))
    return Error{fmt::format("Process {} has exited, and its last window has been taken.", sampler.pid),
                 kEnded};
  schedwhy_info info = sampler.capture.info();
  info.lost_events -= std::exchange(sampler.lost_before, info.lost_events);
  SummaryAnswer answer;
  sampler.meter->end_window(
      info.end_ns, [&](TimeRange window, const UsageRow& process, std::span<const UsageRow> threads) {
        info.start_ns = window.start;
        SummaryBuilder builder(info, sampler.sees);
        builder.add_process(process, threads);
        answer = builder.finish();
      });
  return answer;
}

}  // namespace

schedwhy_status schedwhy_cores(int32_t pid, int64_t window_ns, const schedwhy_cores_options* options,
                               const schedwhy_summary** summary) {
  return hand_out(summary, [&]() -> Result<SummaryAnswer> {
    if (window_ns <= 0) return misuse("window_ns must be more than 0.");
    const auto sampler = TRY(open_sampler(pid, options, std::min(window_ns, kEndOfTime)));
    return sample_after(*sampler, kEndOfTime);
  });
}

schedwhy_status schedwhy_sampler_open(int32_t pid, const schedwhy_cores_options* options,
                                      schedwhy_sampler** sampler) {
  return hand_out(sampler, [&] { return open_sampler(pid, options, kEndOfTime); });
}

void schedwhy_sampler_close(schedwhy_sampler* sampler) { close_handle(sampler); }

schedwhy_status schedwhy_sampler_sample(schedwhy_sampler* sampler, const schedwhy_summary** summary) {
  return hand_out(summary, [&]() -> Result<SummaryAnswer> {
    TRY(check_handle(sampler));
    return sample_after(*sampler, monotonic_now());
  });
}
