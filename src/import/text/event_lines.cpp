#include "import/text/event_lines.hpp"

#include "base/strings.hpp"
#include "import/binary/tracepoints.hpp"
#include "import/text/scanner.hpp"

namespace schedwhy::imports::text {
namespace {

using Kind = ForeignTrace::Kind;

Task task_of(const TaskFields& fields) { return {fields.tid, fields.comm, fields.priority}; }

// "12/34" or "12:34". perf prints -1 for one that is gone.
std::optional<std::pair<Tid, Tid>> take_ids(std::string_view& text) {
  const auto take_id = [&text]() -> std::optional<Tid> {
    take_blanks(text);
    if (take(text, "-1")) return Spot::kUnknownTid;
    const std::optional<std::uint64_t> id = take_number(text);
    return id ? std::optional<Tid>(std::min<std::uint64_t>(*id, Spot::kUnknownTid)) : std::nullopt;
  };
  const std::optional<Tid> pid = take_id();
  const std::optional<Tid> tid = pid && (take(text, "/") || take(text, ":")) ? take_id() : std::nullopt;
  return tid ? std::optional(std::pair(*pid, *tid)) : std::nullopt;
}

}  // namespace

Tracepoint EventLines::kind_of(std::string_view event) {
  constexpr std::size_t kMostRemembered = 16;
  for (const auto& [name, kind] : kinds_) {
    if (name == event) return kind;
  }
  const std::string_view name = event.substr(event.rfind(':') + 1);
  const Tracepoint kind =
      name == "tracing_mark_write" || name == "0" ? Tracepoint::print : tracepoint_named(name);
  if (kinds_.size() < kMostRemembered) kinds_.emplace_back(event, kind);
  return kind;
}

bool EventLines::changes_states(std::string_view event) {
  using enum Tracepoint;
  const Tracepoint kind = kind_of(event);
  return kind == context_switch || kind == waking || kind == wakeup || kind == wake_new || kind == migrate;
}

// Events that are about cores alone mean nothing here.
bool EventLines::take_coreless(Tracepoint kind, std::string_view text, Spot& spot) {
  using enum Tracepoint;
  trace_.info.sees.lacks_cores = true;
  if (kind == context_switch) {
    const std::optional<SwitchFields> fields = parser_.context_switch(text);
    if (fields) spot.cpu = made_up_.of_switch(fields->prev.tid, fields->next.tid);
    return fields && take_switch(text, spot);
  }
  spot.cpu = made_up_.of_thread(spot.current);
  if (kind == print) return take_marker("print", text, spot);
  const bool is_about_cores = kind == migrate || interrupt_kind_of(kind) != WakerKind::unknown;
  return take_fields(is_about_cores ? other : kind, text, spot);
}

bool EventLines::take_tracepoint(const LineHead& head, Spot& spot) {
  constexpr std::size_t kMostInstances = 256;

  const Tracepoint kind = kind_of(head.event);
  if (head.cpu == LineHead::kAbsent) return take_coreless(kind, head.payload, spot);
  if (kind == Tracepoint::print) return take_marker(head.event, head.payload, spot);
  const auto instance =
      static_cast<std::uint32_t>(std::ranges::find(instances_, head.instance) - instances_.begin());
  if (instance == instances_.size() && instance < kMostInstances) instances_.emplace_back(head.instance);
  // Instances may have shared out the cores between them.
  const std::size_t kind_on_core = static_cast<std::size_t>(kind) + kTracepointKinds * (spot.cpu % kMaxCpus);
  const bool is_ours = kind != Tracepoint::other && trace_.takes_from(kind_on_core, instance);
  if (!is_ours && kind != Tracepoint::other) {
    trace_.warn("several instances of ftrace have " + std::string(head.event) +
                ". On each core, those of the first are read.");
  }
  return take_fields(is_ours ? kind : Tracepoint::other, head.payload, spot);
}

bool EventLines::take_switch(std::string_view text, const Spot& spot) {
  const std::optional<SwitchFields> fields = parser_.context_switch(text);
  if (!fields || fields->state.empty()) return false;
  std::string_view state = fields->state;
  const std::optional<std::uint64_t> number = take(state, "0x") ? take_hex(state) : take_number(state);
  const std::uint32_t code =
      number ? StateCodes::of_number(*number) : trace_.states.of_letters(state, fields->by_plugin);
  trace_.context_switch(spot, task_of(fields->prev), code, task_of(fields->next));
  return true;
}

bool EventLines::take_fields(Tracepoint kind, std::string_view text, const Spot& spot) {
  using enum Tracepoint;
  const auto with = [](const auto& fields, auto use) {
    if (fields) use(*fields);
    return fields.has_value();
  };
  const auto wake = [&](Kind as) {
    return with(parser_.wake(text), [&](const MoveFields& woken) {
      trace_.wake(as, spot, task_of(woken.task), trace_.info.sees.lacks_cores ? spot.cpu : woken.to);
    });
  };
  const auto interrupt = [&](std::string_view key) {
    return with(parser_.leading_number(text, key), [&](std::uint64_t number) {
      add_interrupt(trace_, spot, kind, number, kind == irq_entry ? after(text, " name=").value_or("") : "");
    });
  };
  switch (kind) {
    case context_switch: return take_switch(text, spot);
    case waking: return wake(Kind::waking);
    case wakeup: return wake(Kind::wakeup);
    case wake_new: return wake(Kind::wake_new);
    case migrate:
      return with(parser_.migrate(text), [&](const MoveFields& move) {
        trace_.migrate(spot, task_of(move.task), move.from, move.to);
      });
    case fork:
      return with(parser_.fork(text),
                  [&](const ForkFields& birth) { trace_.birth(spot, task_of(birth.child), birth.parent); });
    case new_task:
      return with(parser_.new_task(text), [&](const NewTaskFields& birth) {
        trace_.birth_by_clone(spot, task_of(birth.task), birth.clone_flags);
      });
    case exec:
      return with(parser_.exec(text),
                  [&](const ExecFields& call) { trace_.exec(spot, call.tid, call.former_tid, call.path); });
    case rename:
      return with(parser_.rename(text), [&](const RenameFields& named) {
        trace_.rename(spot, {named.tid.value_or(0), named.name});
      });
    case exit:
      return with(parser_.exit(text), [&](const TaskFields& task) { trace_.exit(spot, task_of(task)); });
    case blocked_reason:
      return with(parser_.blocked_reason(text),
                  [&](const BlockedFields& why) { trace_.iowait(spot, why.tid, why.iowait); });
    case iowait:
      text = text.substr(std::min(text.rfind(" pid="), text.size()));
      return with(parser_.leading_number(text, " pid="), [&](std::uint64_t tid) {
        trace_.iowait(spot, std::min<std::uint64_t>(tid, UINT32_MAX), true);
      });
    case irq_entry:
    case irq_exit: return interrupt("irq=");
    case softirq_entry:
    case softirq_exit: return interrupt("vec=");
    case timer_entry:
    case timer_exit: add_interrupt(trace_, spot, kind, 0); return true;
    case note:
      take(text, "text=");
      trace_.note(spot, text);
      return true;
    default: trace_.other_event(spot); return true;
  }
}

// trace-cmd puts the function that wrote the text, or its address, in front.
bool EventLines::take_marker(std::string_view event, std::string_view text, const Spot& spot) {
  if (event.ends_with("print")) {
    const std::optional<std::string_view> rest = after(text, text.starts_with("ip=") ? " buf=" : ": ");
    if (rest) text = *rest;
  }
  // systrace adds these, on another clock.
  if (!text.starts_with("trace_event_clock_sync:")) trace_.marker(spot, text);
  return true;
}

bool EventLines::take_task_record(const LineHead& head, const Spot& spot) {
  std::string_view text = head.payload;
  if (head.event.ends_with("COMM")) {
    const std::size_t colon = text.rfind(':');
    std::string_view name = after(text.substr(0, colon), ": ").value_or("");
    text.remove_prefix(colon + 1);
    const auto ids = take_ids(text);
    if (ids && head.time == 0) trace_.list_thread(ids->second, ids->first, name);
    if (ids && head.time != 0) trace_.rename(spot, {ids->second, name});
    return ids.has_value();
  }
  const auto own = take(text, "(") ? take_ids(text) : std::nullopt;
  const auto parent = own && take(text, "):(") ? take_ids(text) : std::nullopt;
  if (!parent || head.time == 0) return parent.has_value();
  if (head.event.ends_with("FORK")) trace_.birth(spot, {own->second}, parent->second, own->first);
  if (head.event.ends_with("EXIT")) trace_.exit(spot, {own->second}, true);
  return true;
}

bool EventLines::take_perf_record(const LineHead& head, Spot spot) {
  std::string_view event = head.event;
  std::string_view text = head.payload;
  take(event, "PERF_RECORD_");
  spot.ids = Ids::local;
  if (take(event, "SWITCH")) {
    const bool leaves = take(text, "OUT");
    const bool preempted = take(text, " preempt");
    if (!leaves && !take(text, "IN")) return false;
    if (event.empty()) trace_.own_switch(spot, leaves, preempted);
    if (event.empty() || !leaves) return true;
    text = after(text, "pid/tid:").value_or("");
    const auto next = take_ids(text);
    if (next) trace_.set_process(spot.time, next->second, next->first);
    if (next) trace_.switch_record(spot, spot.current, preempted, next->second);
    return next.has_value();
  }
  if (spot.cpu == UINT32_MAX) spot.cpu = 0;
  if (event == "COMM" || event == "FORK" || event == "EXIT") return take_task_record(head, spot);
  if (event == "LOST") {
    text = after(text, "lost ").value_or("");
    trace_.lose(spot.cpu, take_number(text));
    trace_.other_event(spot);
  }
  return true;
}

}  // namespace schedwhy::imports::text
