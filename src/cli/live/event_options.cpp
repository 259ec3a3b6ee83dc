#include "cli/live/event_options.hpp"

#include <fmt/ranges.h>
#include <fnmatch.h>

#include "base/strings.hpp"
#include "cli/arguments.hpp"

namespace schedwhy::cli {
namespace {

struct RecordedEvent {
  const char* system;
  const char* name;
  bool Sight::* needs;
};

constexpr RecordedEvent kRecordedEvents[] = {
    {"sched", "sched_switch", &Sight::switches},         {"sched", "sched_waking", &Sight::wakeups},
    {"sched", "sched_wakeup", &Sight::wakeups},          {"sched", "sched_wakeup_new", &Sight::wakeups},
    {"sched", "sched_migrate_task", &Sight::migrations}, {"sched", "sched_process_fork", &Sight::switches},
    {"sched", "sched_process_exec", &Sight::switches},   {"sched", "sched_process_exit", &Sight::switches},
    {"irq", "irq_handler_entry", &Sight::interrupts},    {"irq", "irq_handler_exit", &Sight::interrupts},
    {"irq", "softirq_entry", &Sight::interrupts},        {"irq", "softirq_exit", &Sight::interrupts},
};

// One word of -e, and the events that it names.
struct EventRequest {
  bool names(std::string_view name) const {
    return std::ranges::any_of(events, [name](const RecordedEvent& event) { return event.name == name; });
  }

  std::string word;
  std::vector<RecordedEvent> events;
};

// perf takes SYSTEM:NAME. trace-cmd also takes either half alone. Both take wildcards.
bool names_event(const std::string& word, const RecordedEvent& event) {
  const auto matches = [](const std::string& pattern, const char* text) {
    return fnmatch(pattern.c_str(), text, 0) == 0;
  };
  const std::size_t joint = word.find_first_of(":/");
  if (joint == std::string::npos) return matches(word, event.system) || matches(word, event.name);
  return matches(word.substr(0, joint), event.system) && matches(word.substr(joint + 1), event.name);
}

Error unrecorded_event(const std::string& word) {
  std::vector<std::string> names;
  for (const RecordedEvent& event : kRecordedEvents)
    names.push_back(fmt::format("{}:{}", event.system, event.name));
  const std::string_view hint =
      word.find("sched_stat_") != std::string::npos
          ? "Running, waiting and sleeping times come from the switches, so leave it out."
          : "For samples of the CPU use -g, for counters 'schedwhy stat -e', and for a system call "
            "--mark-syscall.";
  return usage_error(fmt::format("-e: schedwhy does not record '{}'. It records {}. {}", word,
                                 fmt::join(names, ", "), hint));
}

Result<std::vector<EventRequest>> parse_event_requests(const std::vector<std::string>& lists) {
  std::vector<EventRequest> requests;
  for (const std::string& word : split_lists(lists)) {
    EventRequest& request = requests.emplace_back(EventRequest{std::string(trim(word)), {}});
    for (const RecordedEvent& event : kRecordedEvents) {
      if (names_event(request.word, event)) request.events.push_back(event);
    }
    if (request.events.empty()) return unrecorded_event(word);
  }
  if (requests.empty()) return usage_error("-e needs an event, such as sched:sched_switch.");
  return requests;
}

// A word with wildcards asks for whichever of its events there are.
Result<> require_events(const std::vector<EventRequest>& requests, const TraceInfo& info) {
  const auto is_seen = [&info](const RecordedEvent& event) { return info.sees.*event.needs; };
  for (const EventRequest& request : requests) {
    if (std::ranges::any_of(request.events, is_seen)) continue;
    return Error{fmt::format(
        "The {} source cannot see the events '{}'. The bpf and ftrace sources can, and need root.",
        info.source, request.word)};
  }
  return Ok{};
}

}  // namespace

Option EventOptions::option() {
  return {"-e,--event", "EVENT,...",
          "Events as perf and trace-cmd name them, like sched:sched_switch, 'sched:*' or sched. The "
          "scheduler's other events are still recorded. With no target, it records the whole system.",
          &lists};
}

Result<> EventOptions::apply_to(SessionOptions& options) const {
  if (lists.empty()) return Ok{};
  const std::vector<EventRequest> requests = TRY(parse_event_requests(lists));
  for (const EventRequest& request : requests) {
    for (const RecordedEvent& event : request.events)
      options.interrupts = options.interrupts || event.needs == &Sight::interrupts;
    // With -g, perf takes a stack at each event. So this asks for those of the switches.
    if (request.names("sched_switch") && options.stacks && options.stacks->off_core == Wanted::if_possible)
      options.stacks->off_core = Wanted::yes;
    if (request.names("sched_wakeup") && !request.names("sched_waking") && !options.quiet)
      say("A wake-up is recorded as sched_waking, which comes just before sched_wakeup and knows the waker.");
  }
  options.check_source = [requests, before = options.check_source](const TraceInfo& info) -> Result<> {
    if (before) TRY(before(info));
    return require_events(requests, info);
  };
  return Ok{};
}

}  // namespace schedwhy::cli
