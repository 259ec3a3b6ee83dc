#include "capture/probes/breakpoint_check.hpp"

#include <fmt/core.h>
#include <linux/hw_breakpoint.h>
#include <unistd.h>

#include <future>
#include <system_error>
#include <thread>

namespace schedwhy {
namespace {

// The trial passes if the breakpoint counts exactly this many calls.
constexpr std::uint64_t kCalls = 3;

volatile int last_call = 0;
[[gnu::noinline]] void trial_function(int call) { last_call = call; }

perf_event_attr trial_event() {
  auto address = reinterpret_cast<std::uintptr_t>(&trial_function);
  bool thumb = false;
#ifdef __arm__
  thumb = (address & 1) != 0;
  address &= ~std::uintptr_t{1};
#endif
  perf_event_attr attr = breakpoint_at(address, thumb, 0).attr;
  attr.disabled = 0;
  return attr;
}

Error explain(int code, std::size_t opened, std::size_t wanted) {
  if (code == ENOSPC && opened > 0)
    return {
        fmt::format("the probes take {} hardware breakpoints where this processor has {}", wanted, opened),
        code};
  if (code == ENOSPC || code == ENOENT || code == ENODEV || code == EOPNOTSUPP)
    return {"this machine has no hardware breakpoint to spare", code};
  if (code == EINVAL)
    return {"hardware breakpoints need Linux 5.13, and a processor that can step over them", code};
  return {"the kernel refuses a hardware breakpoint (" + std::generic_category().message(code) + ")", code};
}

}  // namespace

ProbeEvent breakpoint_at(std::uint64_t address, [[maybe_unused]] bool thumb, std::uint32_t number) {
  ProbeEvent event = ProbeEvent::of(number, PERF_TYPE_BREAKPOINT);
  event.attr.exclude_kernel = 1;
  event.attr.remove_on_exec = 1;
  event.attr.bp_type = HW_BREAKPOINT_X;
  event.attr.bp_addr = address;
#if defined(__aarch64__) || defined(__arm__)
  event.attr.bp_len = thumb ? HW_BREAKPOINT_LEN_2 : HW_BREAKPOINT_LEN_4;
#else
  event.attr.bp_len = sizeof(long);
#endif
  return event;
}

Result<> check_breakpoints(std::size_t count) {
  std::promise<int> tid;
  std::promise<void> armed;
  std::promise<void> called;
  std::thread caller([&, go = armed.get_future()] {
    tid.set_value(gettid());
    go.wait();
    void (*volatile function)(int) = trial_function;
    for (std::uint64_t call = 0; call < kCalls; ++call) function(static_cast<int>(call));
    called.set_value();
  });

  const int thread = tid.get_future().get();
  std::vector<Descriptor> events;
  int code = 0;
  while (events.size() < count && code == 0) {
    Descriptor event = open_perf_event(trial_event(), thread, -1);
    if (event) {
      events.push_back(std::move(event));
    } else {
      code = errno;
    }
  }
  const std::size_t opened = events.size();
  events.resize(std::min<std::size_t>(opened, 1));
  armed.set_value();

  // A stuck thread never finishes but keeps hitting the breakpoint, so the count is checked this often.
  constexpr std::chrono::milliseconds kCheckPeriod{20};
  std::uint64_t hits = 0;
  const std::future<void> done = called.get_future();
  for (bool finished = events.empty(); !finished && hits <= kCalls;) {
    finished = done.wait_for(kCheckPeriod) == std::future_status::ready;
    if (read(events.front().get(), &hits, sizeof hits) <= 0) break;
  }
  // Closing the events frees a thread that is stuck.
  events.clear();
  caller.join();

  if (code != 0) return explain(code, opened, count);
  if (hits == kCalls) return Ok{};
  return Error{
      fmt::format("hardware breakpoints do not work on this machine (a trial counted {} of {} calls)", hits,
                  kCalls),
      ENOTSUP};
}

}  // namespace schedwhy
