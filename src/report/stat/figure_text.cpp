#include "report/stat/figure_text.hpp"

#include <array>

namespace schedwhy {
namespace {

DerivedText rate_text(double per_second) {
  for (const auto& [size, unit] : {std::pair{1e9, "G/sec"}, {1e6, "M/sec"}, {1e3, "K/sec"}}) {
    if (per_second >= size) return {per_second / size, 3, unit};
  }
  return {per_second, 3, "/sec"};
}

}  // namespace

std::string_view status_name(Figure::Status status) {
  constexpr std::array kNames{"counted",     "scaled",        "lower bound",  "incomplete",
                              "not counted", "not permitted", "not supported"};
  return kNames[static_cast<std::size_t>(status)];
}

std::string caveat_text(const Caveat& caveat) {
  constexpr const char* kRemoved =
      "A target ran a program that is setuid, has capabilities or cannot be read, so the kernel took its "
      "perf "
      "events away.";
  const auto ended_unread = [](const std::string& what) {
    return "A " + what +
           " ended between two readings of /proc, and its counts went with it. Use sudo, or allow perf "
           "events: "
           "see schedwhy doctor.";
  };
  switch (caveat.kind) {
    case Caveat::Kind::none: break;
    case Caveat::Kind::refused: return caveat.refusal;
    case Caveat::Kind::multiplexed: return "Estimated from the share of the time that it had a counter.";
    case Caveat::Kind::never_scheduled:
      return "The hardware never had a counter free for it: count fewer events, or for longer.";
    case Caveat::Kind::counters_removed: return kRemoved;
    case Caveat::Kind::source_removed: return std::string(kRemoved) + " Try --source proc.";
    case Caveat::Kind::thread_started_later:
      return "With --per-thread, a thread that starts later has no counters.";
    case Caveat::Kind::child_not_waited_for:
      return "A child of the command outlived it, or was not waited for.";
    case Caveat::Kind::no_source: return "No source of scheduling events works here.";
    case Caveat::Kind::events_lost: return "Scheduling events were lost: raise --buffer-size.";
    case Caveat::Kind::gaps:
      return "The kernel left out some events, so " + format_duration(caveat.unknown_time) +
             " of the threads' time is unknown.";
    case Caveat::Kind::wakeups_unseen:
      return "Without sudo, an interval has only the waits after a preemption.";
    case Caveat::Kind::last_wakeups_unseen:
      return "Without sudo, a thread that ends takes its last waits after a wake-up along.";
    case Caveat::Kind::thread_ended_unread: return ended_unread("thread");
    case Caveat::Kind::process_ended_unread: return ended_unread("process");
    case Caveat::Kind::cores_sampled: return "The cores are sampled, so a short visit can be missing.";
    case Caveat::Kind::needs_sched_info: return "/proc has it only with CONFIG_SCHED_INFO.";
    case Caveat::Kind::needs_sched_debug: return "/proc has it only with CONFIG_SCHED_DEBUG.";
  }
  return {};
}

std::optional<DerivedText> DerivedText::of(const std::optional<Derived>& derived) {
  if (!derived) return std::nullopt;
  const double value = derived->value;
  const auto percent = [value](std::string unit) { return DerivedText{value, 2, std::move(unit), true}; };
  switch (derived->kind) {
    case Derived::Kind::cpus_utilized: return DerivedText{value, 3, "CPUs utilized"};
    case Derived::Kind::gigahertz: return DerivedText{value, 3, "GHz"};
    case Derived::Kind::per_second: break;
    case Derived::Kind::instructions_per_cycle: return DerivedText{value, 2, "insn per cycle"};
    case Derived::Kind::of_runnable_time: return percent("of runnable time");
    case Derived::Kind::of_switches: return percent("of switches");
    case Derived::Kind::of_branches: return percent("of all branches");
    case Derived::Kind::of_cache_references: return percent("of all cache refs");
    case Derived::Kind::of_cache_accesses: return percent("of all " + derived->cache + " accesses");
    case Derived::Kind::frontend_idle: return percent("frontend cycles idle");
    case Derived::Kind::backend_idle: return percent("backend cycles idle");
  }
  return rate_text(value);
}

}  // namespace schedwhy
