#include "capture/counters/counters.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "base/strings.hpp"
#include "capture/proc/proc_access.hpp"
#include "sys/descriptor_limit.hpp"
#include "sys/files.hpp"
#include "sys/machine.hpp"
#include "sys/perf_event.hpp"
#include "sys/proc_thread.hpp"

namespace schedwhy {
namespace {

using Refusal = EventReadings::Refusal;

bool is_denial(int code) { return code == EACCES || code == EPERM; }

// PMU drivers use many different error codes to say that they lack an event.
bool is_lack(int code) {
  return code == ENOENT || code == EOPNOTSUPP || code == EINVAL || code == ENODEV || code == ENXIO ||
         code == ENOSYS;
}

std::string explain_denial(int code, bool whole_system, bool needs_kernel) {
  if (code == EPERM)
    return "A security policy, such as Docker's default one, forbids it: try --cap-add PERFMON.";
  const std::string setting = read_small_file("/proc/sys/kernel/perf_event_paranoid").value_or("");
  const int paranoid = parse_number<int>(trim(setting)).value_or(0);
  const int needed = whole_system ? 0 : needs_kernel ? 1 : 2;
  if (paranoid <= needed) return "The process is another user's or is privileged: use sudo.";
  return fmt::format("kernel.perf_event_paranoid is {}: use sudo, or lower it to {}.", paranoid, needed);
}

std::vector<ThreadActivity> threads_of(const std::vector<std::uint32_t>& pids) {
  std::vector<std::uint32_t> processes = pids.empty() ? list_ids("/proc") : pids;
  std::ranges::sort(processes);
  processes.erase(std::unique(processes.begin(), processes.end()), processes.end());
  std::vector<ThreadActivity> threads;
  for (const std::uint32_t pid : processes) {
    for (const std::uint32_t tid : list_threads(pid)) {
      ThreadActivity& thread = threads.emplace_back();
      thread.pid = pid;
      thread.tid = tid;
      thread.name = read_small_file(fmt::format("/proc/{}/task/{}/comm", pid, tid)).value_or("");
      if (!thread.name.empty()) thread.name.pop_back();
    }
  }
  return threads;
}

}  // namespace

// Opens one event for all the threads and cores, or for none of them.
class Counters::Opener {
 public:
  Opener(const CountedEvent& event, const std::vector<CorePmu>& pmus, Children children, bool at_exec)
      : event_(event), pmus_(pmus) {
    attr_.size = sizeof attr_;
    attr_.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attr_.inherit = children == Children::included;
    attr_.disabled = attr_.enable_on_exec = at_exec;
    attr_.exclude_user = event.modes == CountedEvent::Modes::kernel;
    attr_.exclude_kernel = event.modes == CountedEvent::Modes::user;
    attr_.exclude_hv = event.modes != CountedEvent::Modes::all;
    // perf sets this too, and Apple's cores require it.
    attr_.exclude_guest = 1;
  }

  // Returns 0, or the errno of the first place that failed.
  int open(const std::vector<ThreadActivity>& threads, const CpuSet& cores, std::size_t& room) {
    for (const ThreadActivity& thread : threads) {
      const int code = add_place(static_cast<int>(thread.tid), -1, room);
      // Older kernels refuse a thread that is exiting.
      if (code != 0 && code != ESRCH && !(is_denial(code) && has_ended(thread.pid, thread.tid))) return code;
    }
    for (const CpuId cpu : cores.list()) {
      if (const int code = add_place(-1, cpu, room); code != 0) return code;
    }
    return 0;
  }

  OfEvent opened;

 private:
  int add_place(int tid, int cpu, std::size_t& room) {
    int code = try_place(tid, cpu, room);
    if (!opened.places.empty()) return code;
    if (is_denial(code) && event_.modes == CountedEvent::Modes::all && !event_.in_kernel) {
      attr_.exclude_kernel = attr_.exclude_hv = 1;
      opened.outcome.user_only = !event_.is_clock();
      code = try_place(tid, cpu, room);
    }
    if (code == EINVAL || code == EOPNOTSUPP) {
      attr_.exclude_guest = 0;
      code = try_place(tid, cpu, room);
    }
    return code;
  }

  int try_place(int tid, int cpu, std::size_t& room) {
    int code = ENOENT;
    for (const std::vector<CounterPart>& way : ways_to_count(event_, pmus_, cpu)) {
      if (way.size() > room) return EMFILE;
      Place place{static_cast<std::uint32_t>(std::max(tid, 0)), {}};
      for (const CounterPart& part : way) {
        attr_.type = part.type;
        attr_.config = part.config;
        Descriptor counter = open_perf_event(attr_, tid, part.cpu);
        if (!counter && !is_lack(code = errno)) return code;
        // Where one kind of core lacks the event, the time there shows as not counted.
        if (counter) place.parts.push_back({std::move(counter), {}});
      }
      if (place.parts.empty()) continue;
      room -= place.parts.size();
      opened.places.push_back(std::move(place));
      return 0;
    }
    return code;
  }

  const CountedEvent& event_;
  const std::vector<CorePmu>& pmus_;
  perf_event_attr attr_{};
};

void Counters::open(const std::vector<CountedEvent>& events, const CpuSet& cores, Children children,
                    bool at_exec) {
  const std::optional<std::vector<CorePmu>> listed = find_core_pmus();
  const std::vector<CorePmu> pmus = listed.value_or(std::vector<CorePmu>());
  // A quarter of the descriptors is left for the source.
  std::size_t room = descriptor_budget() / 4 * 3;
  for (const CountedEvent& event : events) {
    OfEvent& kept = events_.emplace_back();
    if (!event.has_counter()) continue;
    Opener opener(event, pmus, children, at_exec);
    std::size_t left = room;
    const int code = opener.open(threads_, cores, left);
    const bool hardware = event.type != PERF_TYPE_SOFTWARE && event.type != PERF_TYPE_TRACEPOINT;
    EventReadings& outcome = kept.outcome;
    if (code == 0) {
      kept = std::move(opener.opened);
      room = left;
    } else if (is_lack(code) || (hardware && listed && pmus.empty() && is_denial(code))) {
      outcome.refusal = Refusal::not_supported;
    } else if (is_denial(code)) {
      outcome.refusal = Refusal::not_permitted;
      outcome.reason =
          explain_denial(code, !cores.empty(), event.in_kernel || event.modes == CountedEvent::Modes::kernel);
    } else {
      outcome.refusal = Refusal::failed;
      outcome.reason = code == EMFILE ? "Each thread needs an open file for each event: raise ulimit -n."
                                      : system_error("Cannot open the counter", code).message;
    }
  }
}

Counters Counters::of_cores(const std::vector<CountedEvent>& events) {
  Counters counters;
  counters.open(events, online_cpus(), Children::left_out, false);
  return counters;
}

Counters Counters::of_processes(const std::vector<CountedEvent>& events,
                                const std::vector<std::uint32_t>& pids, Children children) {
  // After this many retries the counters are used as they are.
  constexpr int kMostRetries = 3;
  // A thread that is born while we open the counters may or may not have inherited some, and there is no way
  // to tell. So start again if a new thread has appeared.
  for (int tries_left = children == Children::included ? kMostRetries : 0;; --tries_left) {
    Counters counters;
    counters.threads_ = threads_of(pids);
    counters.open(events, {}, children, false);
    const auto is_old = [&counters](const ThreadActivity& thread) {
      return std::ranges::find(counters.threads_, thread.tid, &ThreadActivity::tid) !=
             counters.threads_.end();
    };
    if (tries_left == 0 || std::ranges::all_of(threads_of(pids), is_old)) return counters;
  }
}

Counters Counters::of_command(const std::vector<CountedEvent>& events, std::uint32_t pid, Children children) {
  Counters counters;
  ThreadActivity& thread = counters.threads_.emplace_back();
  thread.pid = thread.tid = pid;
  counters.open(events, {}, children, true);
  return counters;
}

std::vector<EventReadings> Counters::take() {
  std::vector<EventReadings> all;
  for (OfEvent& event : events_) {
    EventReadings& readings = all.emplace_back(event.outcome);
    for (Place& place : event.places) {
      readings.places.push_back({place.tid, {}});
      for (Part& part : place.parts) {
        CounterReading now;
        if (read(part.counter.get(), &now, sizeof now) != sizeof now) {
          readings.refusal = Refusal::failed;
          readings.reason = "The kernel stopped the counter.";
          continue;
        }
        // The sum over inherited counters can go backwards while one of their threads exits.
        now = {std::max(now.count, part.last.count), std::max(now.enabled, part.last.enabled),
               std::max(now.running, part.last.running)};
        const CounterReading last = std::exchange(part.last, now);
        readings.places.back().parts.push_back(
            {now.count - last.count, now.enabled - last.enabled, now.running - last.running});
      }
    }
  }
  return all;
}

}  // namespace schedwhy
