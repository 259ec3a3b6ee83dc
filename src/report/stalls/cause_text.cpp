#include "report/stalls/cause_text.hpp"

#include <fmt/format.h>

#include "event/interrupts.hpp"
#include "event/names.hpp"
#include "query/stalls/real_time_limit.hpp"
#include "render/figures.hpp"
#include "report/mention.hpp"
#include "report/stalls/namesakes.hpp"
#include "report/stalls/place_text.hpp"
#include "report/stalls/speed_text.hpp"

namespace schedwhy {
namespace {

// " waited for audio (tid 12)", with what is known of that wait.
std::string waited_for(const Place* waiter, ThreadId waker, const std::string& other) {
  if (waiter == nullptr) return " waited for " + other;
  const std::string code = in_code(*waiter);
  if (waiter->call == "sched_yield")
    return fmt::format(" yielded its core{}, presumably to wait for {}", code, other);
  if (is_lock(waiter->object.kind)) {
    const char* relation = waiter->timed_out == false ? "and was woken by" : "behind";
    if (waiter->peer == waker) relation = held_by(*waiter);
    return fmt::format(" waited for {}{}, {} {}", object_phrase(waiter->object), code, relation, other);
  }
  // The thread that ended a wait for a child is that child, or has sent a signal.
  Place shown = *waiter;
  if (shown.object.kind == ObjectKind::child && !shown.call.starts_with("futex")) shown.object = {};
  const std::string where = on_object_in_code(shown);
  return fmt::format(" waited{}{} for {}", where, where.empty() ? "" : ",", other);
}

// Drops the threads between the waiter for a lock and its holder. They only waited for it too.
void skip_to_holders(const Cause& cause, ThreadId stalled, std::vector<ThreadId>& chain) {
  const std::size_t after_cut = cause.via_cut ? 1 : 0;
  for (std::size_t i = 0; i + after_cut < chain.size(); ++i) {
    const Place* waiter = cause.place_of(i == 0 ? stalled : chain[i - 1]);
    if (waiter == nullptr || !waiter->peer || !is_lock(waiter->object.kind)) continue;
    const auto first = chain.begin() + static_cast<std::ptrdiff_t>(i);
    const auto last = chain.end() - static_cast<std::ptrdiff_t>(after_cut);
    if (const auto holder = std::find(first, last, *waiter->peer); holder != last) chain.erase(first, holder);
  }
}

// "render", or "render waited for audio (tid 12), which".
std::string subject(const TraceOutline& trace, const Stall& stall, const Cause& cause) {
  const ThreadId stalled = stall.thread;
  constexpr std::size_t kMostNamed = 4;
  std::vector<ThreadId> chain = cause.via;
  if (cause.kind == CauseKind::other_work || cause.via_cut) chain.push_back(cause.subject);
  skip_to_holders(cause, stalled, chain);
  std::string text = distinct_name(trace, stall, stall.thread);
  for (std::size_t i = 0; i < chain.size(); ++i) {
    if (i + 1 == kMostNamed && chain.size() > kMostNamed) {
      return text + fmt::format(" waited, through {}{} more threads, for {}, which",
                                cause.via_cut ? "over " : "", chain.size() - kMostNamed,
                                mention_beside(trace, chain.back(), stalled));
    }
    const bool after_cut = cause.via_cut && i + 1 == chain.size();
    const std::string other = mention_beside(trace, chain[i], stalled);
    text += after_cut ? " waited, directly or through others, for " + other
                      : waited_for(cause.place_of(i == 0 ? stalled : chain[i - 1]), chain[i], other);
    text += ", which";
  }
  return text;
}

std::string interrupt_label(const TraceOutline& trace, Waker which) {
  if (which.kind == WakerKind::timer) return "a timer";
  if (which.id == kUnknownInterrupt) return which.kind == WakerKind::softirq ? "a softirq" : "an interrupt";
  if (which.kind != WakerKind::interrupt) return "the " + label(trace.threads, which);
  const std::string_view name = interrupt_name(trace.info, which.id);
  return label(trace.threads, which) + (name.empty() ? "" : " (" + std::string(name) + ")");
}

std::string in_kind_of_call(WaitCall call) {
  if (call == WaitCall::none) return " outside any system call";
  return !says_what_is_awaited(call) || name_of(call).empty() ? ""
                                                              : fmt::format(" in a {} call", name_of(call));
}

// Where the cause's subject was, as far as that is known.
std::string whereabouts(const Cause& cause) {
  const Place* place = cause.place_of(cause.subject);
  if (place != nullptr && (!on_object(*place).empty() || !place->own_frames().empty()))
    return on_object_in_code(*place);
  const std::string call = in_kind_of_call(cause.interval.call);
  const std::string span = place != nullptr ? in_code(*place) : "";
  return call + (call.empty() || span.empty() ? "" : ",") + span;
}

// A wait for a core has no site, but it can lie in a span.
std::string inside_span(const Cause& cause) {
  const Place* place = cause.place_of(cause.subject);
  return place == nullptr || place->span.empty() ? "" : ", inside the span " + place->span;
}

std::string ended_by(const TraceOutline& trace, Waker waker) {
  if (waker.kind == WakerKind::unknown) return {};
  return ", until " +
         (waker.kind == WakerKind::task ? mention(trace.threads[waker.id]) : interrupt_label(trace, waker)) +
         " woke it";
}

std::string describe_interrupts(const TraceOutline& trace, const Cause& cause) {
  constexpr std::size_t kMostNamed = 3;
  const std::span shares(cause.interrupts);
  std::array<std::vector<std::string>, 2> parts;
  for (const auto& share : shares.first(std::min(shares.size(), kMostNamed)))
    parts[share.awaited ? 1 : 0].push_back(interrupt_label(trace, share.which) + " for " +
                                           format_duration(share.time));
  std::vector<std::string> clauses;
  if (!parts[0].empty())
    clauses.push_back(
        fmt::format("lost core {} to interrupts: {}", cause.interval.cpu, fmt::join(parts[0], ", ")));
  if (!parts[1].empty()) clauses.push_back(fmt::format("waited for {}", fmt::join(parts[1], ", and for ")));
  return fmt::format("{}", fmt::join(clauses, "; it "));
}

std::string describe_real_time_limit(const TraceInfo& info, const std::string& limit) {
  const std::string used_up = "real-time threads had used up their share";
  switch (real_time_limiter(info)) {
    case RealTimeLimiter::rt_runtime: return used_up + limit + " (kernel.sched_rt_runtime_us)";
    case RealTimeLimiter::fair_server:
      return used_up + ", and the kernel's fair server gave the core to normal threads";
    case RealTimeLimiter::either:
      return used_up +
             ". This kernel's fair server keeps a share for normal threads, whatever "
             "kernel.sched_rt_runtime_us says. That limit applies too only with CONFIG_RT_GROUP_SCHED";
    default: return used_up;
  }
}

std::string describe_throttle(const TraceOutline& trace, const Cause& cause) {
  const std::string limit = cause.limit == 0 ? ""
                                             : fmt::format(" of {} in each {}", format_duration(cause.limit),
                                                           format_duration(cause.limit_period));
  switch (cause.throttle) {
    case ThrottleKind::real_time:
      return fmt::format("was throttled on core {}: {}", cause.interval.cpu,
                         describe_real_time_limit(trace.info, limit));
    case ThrottleKind::deadline:
      return trace.info.imported || !trace.info.sees.wakeups
                 ? "had used up its SCHED_DEADLINE runtime for the period, or had yielded the rest: this "
                   "trace cannot tell which"
                 : "was throttled: it had used up its SCHED_DEADLINE runtime for the period";
    default:
      return fmt::format("was throttled: {} had used up its CPU quota{}{}",
                         cause.cgroup.empty() ? "its cgroup" : "cgroup " + cause.cgroup, limit,
                         cause.inferred ? " (inferred from samples of cpu.stat)" : "");
  }
}

// Names a holder that the chain does not go on to.
std::string with_peer(const TraceOutline& trace, const Cause& cause) {
  const Place* place = cause.place_of(cause.subject);
  if (place == nullptr || !place->peer || place->object.kind == ObjectKind::unknown) return {};
  const bool is_held = is_lock(place->object.kind) || place->object.kind == ObjectKind::futex;
  return (is_held ? ", held by " : ", for ") + mention(trace.threads[*place->peer]);
}

std::string describe_unknown(const TraceOutline& trace, const Cause& cause) {
  const ThreadInterval& interval = cause.interval;
  if (interval.state == State::stopped) return "was stopped by a signal or a debugger";
  if (interval.state == State::queued)
    return fmt::format("was runnable while core {} was idle, for a reason that the trace does not show",
                       interval.cpu);
  if (interval.state != State::unknown &&
      (interval.waker.kind == WakerKind::task || interval.waker.kind == WakerKind::timer))
    return fmt::format("was {}{}{}. The trace does not show what kept it waiting", name_of(interval.state),
                       whereabouts(cause) + with_peer(trace, cause), ended_by(trace, interval.waker));
  if (interval.state != State::unknown)
    return fmt::format("was {}{}, and the trace {}", name_of(interval.state),
                       whereabouts(cause) + with_peer(trace, cause),
                       interval.open ? "ends before its wake-up" : "does not show what woke it");
  switch (interval.detail) {
    case Detail::lost_events:
      return fmt::format("cannot be followed here, since the recording lost {}{}",
                         trace.counts.uncounted_losses > 0 ? "at least " : "",
                         format_quantity(trace.counts.lost_events, "event"));
    case Detail::damaged: return "cannot be followed here, since this part of the file is damaged";
    case Detail::gap:
    case Detail::unsettled: return "cannot be followed here, since the kernel left out a switch or a wake-up";
    case Detail::off_core:
      if (trace.info.imported)
        return "was off its core, and the file does not show for how long it was runnable";
      if (const std::string where = whereabouts(cause) + with_peer(trace, cause); !where.empty())
        return interval.open
                   ? fmt::format("waited{}, and the trace ends before it runs again", where)
                   : fmt::format("waited{}. The {} source does not see who ended that; bpf and ftrace do",
                                 where, trace.info.source);
      return fmt::format(
          "was off its core, asleep or just woken. The {} source sees no wake-ups; bpf and ftrace do",
          trace.info.source);
    case Detail::hidden:
      return trace.info.sees.other_threads
                 ? fmt::format("was queued for core {}, but the kernel left out who ran there", interval.cpu)
                 : "ran a program that the recorder may not watch";
    default: return "is not in the trace for this time";
  }
}

std::string describe_timer(const Cause& cause) {
  const Place* place = cause.place_of(cause.subject);
  const bool is_plain_sleep = place != nullptr && place->object == WaitObject{ObjectKind::timer};
  const std::string where = is_plain_sleep ? in_code(*place) : whereabouts(cause);
  const char* comma = where.find(',') != std::string::npos ? "," : "";
  if (place != nullptr && place->timed_out == true && !is_plain_sleep)
    return fmt::format("waited{}{} until it timed out", where, comma);
  return fmt::format("slept{}{} until a timer woke it", where, comma);
}

std::string describe_spin(const TraceOutline& trace, const Cause& cause) {
  const Place* place = cause.place_of(cause.subject);
  const std::string code = place != nullptr ? in_code(*place) : "";
  if (cause.interval.state == State::running)
    return fmt::format("spun{}{} and made no progress (inferred from samples)", code,
                       code.empty() ? "" : ",");
  return fmt::format("had yielded its core{}{}", code,
                     cause.by ? ", and " + mention(trace.threads[*cause.by]) + " ran there" : "");
}

std::string at_priority(Priority priority) {
  return priority.level == Priority::kUnknown ? "" : " at " + describe_with_policy(priority);
}

std::string predicate(const TraceOutline& trace, const Cause& cause) {
  const ThreadInterval& interval = cause.interval;
  const CpuId cpu = cause.interval.cpu;
  const Place* place = cause.place_of(cause.subject);
  const ObjectKind object = place != nullptr ? place->object.kind : ObjectKind::unknown;
  // The kernel slows a thread down with timed sleeps, and counts some of those as waits for I/O.
  if (object == ObjectKind::memory && (cause.kind == CauseKind::timer || cause.kind == CauseKind::io))
    return "was held up" + whereabouts(cause);
  switch (cause.kind) {
    case CauseKind::own_work:
      return (is_never_idle(object) ? "ran in the kernel," : "ran its own code") + whereabouts(cause);
    case CauseKind::other_work: return "was running" + whereabouts(cause);
    case CauseKind::core_taken:
      return fmt::format(
          "was queued for core {}{}, while {} ran there", cpu,
          at_priority(cause.priority) + inside_span(cause),
          cause.by ? mention_beside(trace, *cause.by, cause.subject, describe_with_policy(cause.by_priority))
                   : "something that the " + trace.info.source + " source cannot see");
    case CauseKind::throttled: return describe_throttle(trace, cause);
    case CauseKind::interrupt:
      return describe_interrupts(trace, cause) +
             (is_runnable(interval.state) || interval.site == kNoSite ? "" : "," + whereabouts(cause));
    case CauseKind::spin: return describe_spin(trace, cause);
    case CauseKind::deadlock:
      return waited_for(cause.place_of(cause.subject), cause.by.value_or(0),
                        cause.by ? mention(trace.threads[*cause.by]) : "")
                 .substr(1) +
             ". That is a deadlock, unless a timeout ends it";
    case CauseKind::io:
      return "waited for I/O" + whereabouts(cause) + ended_by(trace, interval.waker) +
             (cause.inferred ? " (inferred from that name)" : "");
    case CauseKind::timer: return describe_timer(cause);
    case CauseKind::network:
      return "waited for the network" + whereabouts(cause) + ended_by(trace, interval.waker) +
             (cause.inferred ? " (inferred from that name)" : "");
    case CauseKind::wakeup_delay:
      return fmt::format("was runnable, and core {} was free but had not yet switched to it", cpu);
    case CauseKind::slow_core:
      return fmt::format("ran that much longer because of {} (inferred from the speeds)",
                         slow_core_phrase(*cause.condition<SlowCore>()));
    case CauseKind::steal:
      return fmt::format("lost core {} to the hypervisor (inferred from samples of stolen time)", cpu);
    default: return describe_unknown(trace, cause);
  }
}

}  // namespace

std::string_view name_of(CauseKind kind) {
  constexpr std::array kNames{"own_work", "other_work", "core_taken", "throttled",    "interrupt",
                              "io",       "timer",      "network",    "wakeup_delay", "steal",
                              "unknown",  "spin",       "deadlock",   "slow_core"};
  return kNames[static_cast<std::size_t>(kind)];
}

std::string cause_text(const TraceOutline& trace, const Stall& stall, const Cause& cause) {
  if (cause.merged == 0) return subject(trace, stall, cause) + " " + predicate(trace, cause) + ".";
  return fmt::format("{} had {} of the kind {}{}.", distinct_name(trace, stall, stall.thread),
                     format_quantity(cause.merged, "more small cause"), name_of(cause.kind),
                     cause.via_cut ? ", in threads that it waited for" : "");
}

std::string threads_of_group(const TraceOutline& trace, const CauseGroup& group) {
  const std::string count = format_quantity(static_cast<std::int64_t>(group.threads.threads), "thread");
  return group.is_one_program ? count + " of " + display_name(trace.threads[group.threads.named_after])
                              : count;
}

std::string summed_cause_text(const TraceOutline& trace, const Stall& stall, const CauseGroup& group,
                              const Cause& longest) {
  // A remainder of under a twentieth is not worth a sentence.
  constexpr Nanos kShareOfRemainder = 20;
  const std::string text = cause_text(trace, stall, longest);
  if (kShareOfRemainder * (group.duration - longest.duration) < group.duration) return text;
  const std::string part = format_duration(longest.duration);
  if (group.threads.threads > 1)
    return fmt::format("{} This sums {}, and that one accounts for {}.", text, threads_of_group(trace, group),
                       part);
  return fmt::format("{} This sums {} chains of wakers, and that one accounts for {}.", text,
                     format_count(static_cast<std::int64_t>(group.causes)), part);
}

}  // namespace schedwhy
