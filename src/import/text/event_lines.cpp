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
    if (take(text, "-1")) return CommonFields::kUnknownTid;
    const std::optional<std::uint64_t> id = take_number(text);
    return id ? std::optional<Tid>(std::min<std::uint64_t>(*id, CommonFields::kUnknownTid)) : std::nullopt;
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

// Takes a line that was printed without its core. Migrations and interrupts mean nothing then, and are
// ignored.
bool EventLines::take_coreless(Tracepoint kind, std::string_view text, CommonFields& common) {
  using enum Tracepoint;
  trace_.info.sees.lacks_cores = true;
  if (kind == context_switch) {
    const std::optional<SwitchFields> fields = parser_.context_switch(text);
    if (fields) common.cpu = made_up_.of_switch(fields->prev.tid, fields->next.tid);
    return fields && take_switch(text, common);
  }
  common.cpu = made_up_.of_thread(common.current);
  if (kind == print) return take_marker("print", text, common);
  const bool is_about_cores = kind == migrate || interrupt_kind_of(kind) != WakerKind::unknown;
  return take_fields(is_about_cores ? other : kind, text, common);
}

bool EventLines::take_tracepoint(const LineHead& head, CommonFields& common) {
  constexpr std::size_t kMostInstances = 256;

  const Tracepoint kind = kind_of(head.event);
  if (head.cpu == LineHead::kAbsent) return take_coreless(kind, head.payload, common);
  if (kind == Tracepoint::print) return take_marker(head.event, head.payload, common);
  const auto instance =
      static_cast<std::uint32_t>(std::ranges::find(instances_, head.instance) - instances_.begin());
  if (instance == instances_.size() && instance < kMostInstances) instances_.emplace_back(head.instance);
  // Different ftrace instances may have recorded different cores, so the instance is chosen for each core.
  const std::size_t kind_on_core =
      static_cast<std::size_t>(kind) + kTracepointKinds * (common.cpu % kMaxCpus);
  const bool is_ours = kind != Tracepoint::other && trace_.takes_from(kind_on_core, instance);
  if (!is_ours && kind != Tracepoint::other) {
    trace_.warn("several instances of ftrace have " + std::string(head.event) +
                ". On each core, those of the first are read.");
  }
  return take_fields(is_ours ? kind : Tracepoint::other, head.payload, common);
}

bool EventLines::take_switch(std::string_view text, const CommonFields& common) {
  const std::optional<SwitchFields> fields = parser_.context_switch(text);
  if (!fields || fields->state.empty()) return false;
  std::string_view state = fields->state;
  const std::optional<std::uint64_t> number = take(state, "0x") ? take_hex(state) : take_number(state);
  const std::uint32_t code =
      number ? StateCodes::of_number(*number) : trace_.states.of_letters(state, fields->by_plugin);
  trace_.context_switch(common, task_of(fields->prev), code, task_of(fields->next));
  return true;
}

bool EventLines::take_fields(Tracepoint kind, std::string_view text, const CommonFields& common) {
  using enum Tracepoint;
  const auto with = [](const auto& fields, auto use) {
    if (fields) use(*fields);
    return fields.has_value();
  };
  const auto wake = [&](Kind as) {
    return with(parser_.wake(text), [&](const MoveFields& woken) {
      trace_.wake(as, common, task_of(woken.task), trace_.info.sees.lacks_cores ? common.cpu : woken.to);
    });
  };
  const auto interrupt = [&](std::string_view key) {
    return with(parser_.leading_number(text, key), [&](std::uint64_t number) {
      add_interrupt(trace_, common, kind, number,
                    kind == irq_entry ? after(text, " name=").value_or("") : "");
    });
  };
  switch (kind) {
    case context_switch: return take_switch(text, common);
    case waking: return wake(Kind::waking);
    case wakeup: return wake(Kind::wakeup);
    case wake_new: return wake(Kind::wake_new);
    case migrate:
      return with(parser_.migrate(text), [&](const MoveFields& move) {
        trace_.migrate(common, task_of(move.task), move.from, move.to);
      });
    case fork:
      return with(parser_.fork(text),
                  [&](const ForkFields& birth) { trace_.birth(common, task_of(birth.child), birth.parent); });
    case new_task:
      return with(parser_.new_task(text), [&](const NewTaskFields& birth) {
        trace_.birth_by_clone(common, task_of(birth.task), birth.clone_flags);
      });
    case exec:
      return with(parser_.exec(text),
                  [&](const ExecFields& call) { trace_.exec(common, call.tid, call.former_tid, call.path); });
    case rename:
      return with(parser_.rename(text), [&](const RenameFields& named) {
        trace_.rename(common, {named.tid.value_or(0), named.name});
      });
    case exit:
      return with(parser_.exit(text), [&](const TaskFields& task) { trace_.exit(common, task_of(task)); });
    case blocked_reason:
      return with(parser_.blocked_reason(text),
                  [&](const BlockedFields& why) { trace_.iowait(common, why.tid, why.iowait); });
    case iowait:
      text = text.substr(std::min(text.rfind(" pid="), text.size()));
      return with(parser_.leading_number(text, " pid="), [&](std::uint64_t tid) {
        trace_.iowait(common, std::min<std::uint64_t>(tid, UINT32_MAX), true);
      });
    case frequency: {
      const std::optional<std::uint64_t> kilohertz = parser_.leading_number(text, "state=");
      return with(kilohertz ? parser_.leading_number(text, " cpu_id=") : std::nullopt,
                  [&](std::uint64_t cpu) { trace_.frequency(common, cpu, kilohertz.value_or(0)); });
    }
    case irq_entry:
    case irq_exit: return interrupt("irq=");
    case softirq_entry:
    case softirq_exit: return interrupt("vec=");
    case timer_entry:
    case timer_exit: add_interrupt(trace_, common, kind, 0); return true;
    case note:
      take(text, "text=");
      trace_.note(common, text);
      return true;
    default: trace_.other_event(common); return true;
  }
}

// trace-cmd puts the function that wrote the text, or its address, in front.
bool EventLines::take_marker(std::string_view event, std::string_view text, const CommonFields& common) {
  if (event.ends_with("print")) {
    const std::optional<std::string_view> rest = after(text, text.starts_with("ip=") ? " buf=" : ": ");
    if (rest) text = *rest;
  }
  // Skip the clock markers that systrace adds, whose times are on another clock.
  if (!text.starts_with("trace_event_clock_sync:")) trace_.marker(common, text);
  return true;
}

bool EventLines::take_task_record(const LineHead& head, const CommonFields& common) {
  std::string_view text = head.payload;
  if (head.event.ends_with("COMM")) {
    const std::size_t colon = text.rfind(':');
    std::string_view name = after(text.substr(0, colon), ": ").value_or("");
    text.remove_prefix(colon + 1);
    const auto ids = take_ids(text);
    if (ids && head.time == 0) trace_.list_thread(ids->second, ids->first, name);
    if (ids && head.time != 0) trace_.rename(common, {ids->second, name});
    return ids.has_value();
  }
  const auto own = take(text, "(") ? take_ids(text) : std::nullopt;
  const auto parent = own && take(text, "):(") ? take_ids(text) : std::nullopt;
  if (!parent || head.time == 0) return parent.has_value();
  if (head.event.ends_with("FORK")) trace_.birth(common, {own->second}, parent->second, own->first);
  if (head.event.ends_with("EXIT")) trace_.exit(common, {own->second}, true);
  return true;
}

bool EventLines::take_perf_record(const LineHead& head, CommonFields common) {
  std::string_view event = head.event;
  std::string_view text = head.payload;
  take(event, "PERF_RECORD_");
  common.ids = Ids::local;
  if (take(event, "SWITCH")) {
    const bool leaves = take(text, "OUT");
    const bool preempted = take(text, " preempt");
    if (!leaves && !take(text, "IN")) return false;
    if (event.empty()) trace_.own_switch(common, leaves, preempted);
    if (event.empty() || !leaves) return true;
    text = after(text, "pid/tid:").value_or("");
    const auto next = take_ids(text);
    if (next) trace_.set_process(common.time, next->second, next->first);
    if (next) trace_.switch_record(common, common.current, preempted, next->second);
    return next.has_value();
  }
  if (common.cpu == UINT32_MAX) common.cpu = 0;
  if (event == "COMM" || event == "FORK" || event == "EXIT") return take_task_record(head, common);
  if (event == "LOST") {
    text = after(text, "lost ").value_or("");
    trace_.lose(common.cpu, take_number(text));
    trace_.other_event(common);
  }
  return true;
}

}  // namespace schedwhy::imports::text
