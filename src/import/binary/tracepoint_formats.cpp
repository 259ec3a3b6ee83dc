#include "import/binary/tracepoint_formats.hpp"

#include <algorithm>

#include "base/strings.hpp"

namespace schedwhy::imports {
namespace {

using FieldPlace = TracepointField::Place;

struct KnownTracepoint {
  std::string_view system;
  std::string_view name;
  Tracepoint kind;
  std::string_view fields;  // "$" marks a text field, and "?" a field that some kernels lack.
};

constexpr std::string_view kWakeFields = "?$comm pid ?prio ?target_cpu";
constexpr KnownTracepoint kKnownTracepoints[] = {
    {"sched", "sched_switch", Tracepoint::context_switch,
     "$prev_comm prev_pid prev_prio prev_state $next_comm next_pid next_prio"},
    {"sched", "sched_waking", Tracepoint::waking, kWakeFields},
    {"sched", "sched_wakeup", Tracepoint::wakeup, kWakeFields},
    {"sched", "sched_wakeup_new", Tracepoint::wake_new, kWakeFields},
    {"sched", "sched_migrate_task", Tracepoint::migrate, "?$comm pid orig_cpu dest_cpu"},
    {"sched", "sched_process_fork", Tracepoint::fork, "$child_comm child_pid parent_pid"},
    {"sched", "sched_process_exec", Tracepoint::exec, "$filename pid old_pid"},
    {"sched", "sched_process_exit", Tracepoint::exit, "$comm pid"},
    {"sched", "sched_blocked_reason", Tracepoint::blocked_reason, "pid io_wait"},
    {"sched", "sched_stat_iowait", Tracepoint::iowait, "pid"},
    {"task", "task_newtask", Tracepoint::new_task, "$comm pid clone_flags"},
    {"task", "task_rename", Tracepoint::rename, "$newcomm ?pid"},  // Linux 6.14 to 6.19 lack the pid
    {"irq", "irq_handler_entry", Tracepoint::irq_entry, "irq ?$name"},
    {"irq", "irq_handler_exit", Tracepoint::irq_exit, "irq"},
    {"irq", "softirq_entry", Tracepoint::softirq_entry, "vec"},
    {"irq", "softirq_exit", Tracepoint::softirq_exit, "vec"},
    {"timer", "hrtimer_expire_entry", Tracepoint::timer_entry, ""},
    {"timer", "hrtimer_expire_exit", Tracepoint::timer_exit, ""},
    {"timer", "timer_expire_entry", Tracepoint::timer_entry, ""},
    {"timer", "timer_expire_exit", Tracepoint::timer_exit, ""},
    {"irq_vectors", "local_timer_entry", Tracepoint::timer_entry, ""},
    {"irq_vectors", "local_timer_exit", Tracepoint::timer_exit, ""},
    {"power", "cpu_frequency", Tracepoint::frequency, "state cpu_id"},
    {"ftrace", "print", Tracepoint::print, "$buf"},
    {"schedwhy", "schedwhy_note", Tracepoint::note, "$text"},
};

std::optional<TracepointLayout> layout_of(const KnownTracepoint& known, const TracepointFormat& format) {
  TracepointLayout layout{known.kind, kTracepointCommonSize, {}};
  std::size_t place = 0;
  for (std::string_view name : split(known.fields, ' ')) {
    const bool optional = name.starts_with('?');
    const bool is_text = name.find('$') != std::string_view::npos;
    const TracepointField field = format.field(name.substr(name.find_first_not_of("?$")));
    const bool is_number = field.place == FieldPlace::in_place && field.size <= 8;
    if (field.place == FieldPlace::absent ? !optional : !is_text && !is_number) return std::nullopt;
    if (std::uint64_t{field.size} + field.offset > UINT16_MAX) return std::nullopt;
    layout.fields[place++] = field;
    layout.least_size = std::max<std::uint16_t>(layout.least_size, field.offset + field.size);
  }
  return format.has_usual_common_fields() ? std::optional(layout) : std::nullopt;
}

}  // namespace

Tracepoint tracepoint_named(std::string_view name) {
  const auto* known = std::ranges::find(kKnownTracepoints, name, &KnownTracepoint::name);
  return known == std::end(kKnownTracepoints) ? Tracepoint::other : known->kind;
}

std::vector<std::string_view> field_names(Tracepoint kind) {
  const auto* known = std::ranges::find(kKnownTracepoints, kind, &KnownTracepoint::kind);
  std::vector<std::string_view> names = split(known == std::end(kKnownTracepoints) ? "" : known->fields, ' ');
  for (std::string_view& name : names) name.remove_prefix(name.find_first_not_of("?$"));
  return names;
}

std::string_view TracepointRecord::any_text(std::size_t field) const {
  const TracepointField& where = layout->fields[field];
  return where.text_in(bytes, where.is_indirect() ? word(field) : 0);
}

void TracepointFormats::add(std::string_view system, std::string_view text) {
  const TracepointFormat format(text);
  const std::string_view name = format.name();
  for (const KnownTracepoint& known : kKnownTracepoints) {
    if (known.name != name || known.system != system) continue;
    const std::optional<std::uint16_t> id = format.id();
    const std::optional<TracepointLayout> layout = layout_of(known, format);
    if (id && layout) {
      add(*id, *layout);
    } else if (std::ranges::find(refused_, known.name) == refused_.end()) {
      refused_.push_back(known.name);
    }
    if (known.kind == Tracepoint::context_switch) preempt_mark_ = format.preempt_mark();
  }
}

void TracepointFormats::add(std::uint16_t id, const TracepointLayout& layout) {
  if (layouts_.size() == UINT8_MAX || find(id) != nullptr) return;
  places_.resize(std::max<std::size_t>(places_.size(), id + 1));
  layouts_.push_back(layout);
  places_[id] = static_cast<std::uint8_t>(layouts_.size());
}

}  // namespace schedwhy::imports
