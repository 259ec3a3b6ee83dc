#include "analysis/explain/cause_text.hpp"

#include <fmt/format.h>

#include "analysis/culprits.hpp"
#include "analysis/explain/attribution.hpp"
#include "analysis/recording_advice.hpp"
#include "analysis/thread_fields.hpp"
#include "event/names.hpp"
#include "event/timer_interrupts.hpp"
#include "render/figures.hpp"

namespace schedwhy {
namespace {

using Sum = CauseTable::Sum;

// "render", or "render waited for audio (tid 12), which".
std::string subject(const TraceOutline& trace, ThreadId stalled, const Cause& cause, const Sum& sum) {
  constexpr std::size_t kMostNamed = 4;
  std::vector<ThreadId> chain = cause.via;
  if (cause.kind == CauseKind::other_work || cause.via_cut) chain.push_back(sum.evidence.subject);
  std::string text = display_name(trace.threads[stalled]);
  for (std::size_t i = 0; i < chain.size(); ++i) {
    if (i + 1 == kMostNamed && chain.size() > kMostNamed) {
      return text + fmt::format(" waited, through {}{} more threads, for {}, which",
                                cause.via_cut ? "over " : "", chain.size() - kMostNamed,
                                mention(trace.threads[chain.back()]));
    }
    const bool after_cut = cause.via_cut && i + 1 == chain.size();
    text += (after_cut ? " waited, directly or through others, for " : " waited for ") +
            mention(trace.threads[chain[i]]) + ", which";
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

std::string in_call(WaitCall call) {
  if (call == WaitCall::none) return " in a page fault";
  return call <= WaitCall::sleep || name_of(call).empty() ? "" : fmt::format(" in a {} call", name_of(call));
}

std::string ended_by(const TraceOutline& trace, Waker waker) {
  if (waker.kind == WakerKind::unknown) return {};
  return ", until " +
         (waker.kind == WakerKind::task ? mention(trace.threads[waker.id]) : interrupt_label(trace, waker)) +
         " woke it";
}

std::string describe_interrupts(const TraceOutline& trace, const Sum& sum) {
  constexpr std::size_t kMostNamed = 3;
  const std::span shares(sum.interrupts);
  std::array<std::vector<std::string>, 2> parts;
  for (const auto& share : shares.first(std::min(shares.size(), kMostNamed)))
    parts[share.awaited ? 1 : 0].push_back(interrupt_label(trace, share.which) + " for " +
                                           format_duration(share.time));
  std::vector<std::string> clauses;
  if (!parts[0].empty())
    clauses.push_back(
        fmt::format("lost core {} to interrupts: {}", sum.evidence.cpu, fmt::join(parts[0], ", ")));
  if (!parts[1].empty()) clauses.push_back(fmt::format("waited for {}", fmt::join(parts[1], ", and for ")));
  return fmt::format("{}", fmt::join(clauses, "; it "));
}

ThrottleKind throttle_kind(const Sum& sum) {
  if (sum.evidence.spell.detail != Detail::throttled) return ThrottleKind::quota;
  if (sum.evidence.throttle) return *sum.evidence.throttle;
  return sum.evidence.spell.priority.is_real_time() ? ThrottleKind::real_time : ThrottleKind::quota;
}

std::string describe_throttle(const TraceOutline& trace, const Cause& cause, const Sum& sum) {
  const std::string limit = cause.limit == 0 ? ""
                                             : fmt::format(" of {} in each {}", format_duration(cause.limit),
                                                           format_duration(cause.limit_period));
  switch (throttle_kind(sum)) {
    case ThrottleKind::real_time:
      return fmt::format(
          "was throttled on core {}: real-time threads had used up their share{} "
          "(kernel.sched_rt_runtime_us)",
          sum.evidence.cpu, limit);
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

std::string describe_unknown(const TraceOutline& trace, const CauseTable::Evidence& evidence) {
  const Spell& spell = evidence.spell;
  if (spell.state == State::stopped) return "was stopped by a signal or a debugger";
  if (spell.state == State::queued)
    return fmt::format("was runnable while core {} was idle, for a reason that the trace does not show",
                       evidence.cpu);
  if (spell.state != State::unknown)
    return fmt::format("was {}{}, and the trace {}", name_of(spell.state), in_call(spell.call),
                       spell.open ? "ends before its wake-up" : "does not show what woke it");
  switch (spell.detail) {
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
      return fmt::format(
          "was off its core, asleep or just woken. The {} source sees no wake-ups; bpf and ftrace do",
          trace.info.source);
    case Detail::hidden:
      return trace.info.sees.other_threads
                 ? fmt::format("was queued for core {}, but the kernel left out who ran there", evidence.cpu)
                 : "ran a program that the recorder may not watch";
    default: return "is not in the trace for this time";
  }
}

std::string at_priority(Priority priority) {
  return priority.level == Priority::kUnknown ? "" : " at " + describe_with_policy(priority);
}

std::string predicate(const TraceOutline& trace, const Cause& cause, const Sum& sum) {
  const Spell& spell = sum.evidence.spell;
  const CpuId cpu = sum.evidence.cpu;
  switch (cause.kind) {
    case CauseKind::own_work: return "ran its own code";
    case CauseKind::other_work: return "was running";
    case CauseKind::core_taken:
      return fmt::format("was queued for core {}{}, while {} ran there", cpu, at_priority(cause.priority),
                         cause.by ? mention(trace.threads[*cause.by], describe_with_policy(cause.by_priority))
                                  : "something that the " + trace.info.source + " source cannot see");
    case CauseKind::throttled: return describe_throttle(trace, cause, sum);
    case CauseKind::interrupt: return describe_interrupts(trace, sum);
    case CauseKind::io:
      return "waited for I/O" + in_call(spell.call) + ended_by(trace, spell.waker) +
             (cause.inferred ? " (inferred from that name)" : "");
    case CauseKind::timer: return "slept" + in_call(spell.call) + " until a timer woke it";
    case CauseKind::network:
      return "waited for the network" + in_call(spell.call) + ended_by(trace, spell.waker) +
             (cause.inferred ? " (inferred from that name)" : "");
    case CauseKind::wakeup_delay:
      return fmt::format("was runnable, and core {} was free but had not yet switched to it", cpu);
    case CauseKind::steal:
      return fmt::format("lost core {} to the hypervisor (inferred from samples of stolen time)", cpu);
    default: return describe_unknown(trace, sum.evidence);
  }
}

bool holds(const Cause& cause, ConditionKind kind) {
  return std::ranges::find(cause.conditions, kind, &Condition::kind) != cause.conditions.end();
}

std::string advise_on_taken_core(const TraceOutline& trace, const Cause& cause, const ThreadInfo& held) {
  const std::string name = display_name(held);
  if (!cause.by)
    return "The trace does not show who took the core. " + advise_full_recording(trace.info) + ".";
  if (trace.threads[*cause.by].recorder)
    return "The recording itself caused this one. Give the recorder another core (taskset), or with -g lower "
           "-F.";
  const std::string rival = display_name(trace.threads[*cause.by]);
  if (holds(cause, ConditionKind::inversion))
    return fmt::format(
        "Use a lock with priority inheritance (PTHREAD_PRIO_INHERIT), or raise {}'s priority above {}'s.",
        name, rival);
  if (const auto affinity = std::ranges::find(cause.conditions, ConditionKind::affinity, &Condition::kind);
      affinity != cause.conditions.end())
    return fmt::format("Let {} use core {} too, or move {} to it (taskset, or the cpuset).", name,
                       affinity->cpu.value_or(0), rival);
  if (cause.by_priority.is_real_time())
    return fmt::format(
        "{} is real-time, so it keeps the core for as long as it likes: move it, or give {} a higher "
        "real-time priority (chrt).",
        rival, name);
  if (holds(cause, ConditionKind::oversubscribed))
    return fmt::format("Run fewer threads at once, or put {} ahead of them (nice, or chrt).", name);
  if (holds(cause, ConditionKind::idle_core))
    return fmt::format(
        "The kernel was slow to use the idle core: pin {} and {} to different cores (taskset).", name, rival);
  return fmt::format("Put {} ahead of {} (nice, or chrt), or keep them on different cores (taskset).", name,
                     rival);
}

std::string advise_on_interrupt(const TraceInfo& info, const Sum& sum, const std::string& name) {
  if (sum.evidence.spell.state > State::queued) {
    const Waker waker = sum.evidence.spell.waker;
    if (waker.kind != WakerKind::interrupt) return {};
    if (waker.id != kUnknownInterrupt) return "Look at the device behind that interrupt.";
    const std::string events = advise_interrupt_events(info);
    return events.empty() ? "" : "That interrupt may be a timer or a device. " + events;
  }
  const Waker chief = std::ranges::max(sum.interrupts, {}, &CauseTable::InterruptShare::time).which;
  // Each core has a timer of its own, which cannot be sent elsewhere.
  if (chief.kind == WakerKind::timer ||
      (chief.kind == WakerKind::interrupt && is_timer_interrupt(interrupt_name(info, chief.id))))
    return fmt::format("Look for frequent timers on that core, or move {}.", name);
  return fmt::format("Send that interrupt to another core (/proc/irq/N/smp_affinity_list), or move {}.",
                     name);
}

}  // namespace

std::string describe_cause(const TraceOutline& trace, ThreadId stalled, const Cause& cause, const Sum& sum) {
  return subject(trace, stalled, cause, sum) + " " + predicate(trace, cause, sum) + ".";
}

std::string advise_on(const TraceOutline& trace, ThreadId stalled, const Cause& cause, const Sum& sum) {
  const ThreadInfo& held = trace.threads[sum.evidence.subject];
  const std::string name = display_name(held);
  switch (cause.kind) {
    case CauseKind::own_work:
      return fmt::format("Profile {}: the time went to its own code, or to the kernel on its behalf.", name);
    case CauseKind::other_work:
      return fmt::format("Shorten what {} does before it lets {} go on, such as work under a lock.", name,
                         display_name(trace.threads[stalled]));
    case CauseKind::core_taken: return advise_on_taken_core(trace, cause, held);
    case CauseKind::throttled:
      if (throttle_kind(sum) == ThrottleKind::quota)
        return "Raise the cgroup's CPU quota (cpu.max, or the container's CPU limit), or run fewer threads "
               "in it.";
      return throttle_kind(sum) == ThrottleKind::deadline
                 ? fmt::format("Give {} a longer runtime (chrt --sched-runtime).", name)
                 : "Let the real-time threads on that core sleep now and then, or spread them over more "
                   "cores.";
    case CauseKind::interrupt: return advise_on_interrupt(trace.info, sum, name);
    case CauseKind::io: return fmt::format("Move the I/O out of {}, or make it asynchronous.", name);
    case CauseKind::timer:
      return fmt::format("If {} was not meant to sleep here, look for a sleep or a timeout in it.", name);
    case CauseKind::network:
      return fmt::format("Look at the peer and the path to it, or do not let {} block on the socket.", name);
    case CauseKind::wakeup_delay:
      return "Keep the core out of deep idle states (/dev/cpu_dma_latency). In a virtual machine, the host "
             "decides how soon it wakes.";
    case CauseKind::steal: return "The host is overbooked: use dedicated cores, or another host.";
    default:
      if (sum.evidence.spell.detail == Detail::lost_events) return advise_larger_buffer(trace.info) + ".";
      if (trace.info.sees.wakeups) return {};
      return trace.info.imported ? advise_full_recording(trace.info)
                                 : "Record with sudo, to see wake-ups and who caused them.";
  }
}

}  // namespace schedwhy
