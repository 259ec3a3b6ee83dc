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
  std::string_view fields;  // "$" marks a text, and "?" one that some kernels lack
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
    {"ftrace", "print", Tracepoint::print, "$buf"},
    {"schedwhy", "schedwhy_note", Tracepoint::note, "$text"},
};

// What stands between `key` and the next `end`.
std::string_view format_value(std::string_view text, std::string_view key, char end) {
  const std::size_t at = text.find(key);
  return at == std::string_view::npos ? "" : trim(split_once(text.substr(at + key.size()), end).first);
}

// "char comm[16]" and "__data_loc char[] comm" both declare comm.
std::string_view declared_name(std::string_view declaration) {
  if (declaration.ends_with(']')) declaration = trim(declaration.substr(0, declaration.rfind('[')));
  return declaration.substr(declaration.find_last_of(" *") + 1);
}

bool starts_as_usual(std::string_view text) {
  const auto is_at = [text](std::string_view name, std::uint16_t offset, std::uint32_t size) {
    const TracepointField field = find_format_field(text, name);
    return field.offset == offset && field.size == size;
  };
  return is_at("common_type", 0, 2) && is_at("common_flags", 2, 1) && is_at("common_pid", 4, 4);
}

std::optional<TracepointLayout> layout_of(const KnownTracepoint& known, std::string_view text) {
  TracepointLayout layout{known.kind, TracepointRecord::kCommonSize, {}};
  std::size_t place = 0;
  for (std::string_view name : split(known.fields, ' ')) {
    const bool optional = name.starts_with('?');
    const bool is_text = name.find('$') != std::string_view::npos;
    const TracepointField field = find_format_field(text, name.substr(name.find_first_not_of("?$")));
    const bool is_number = field.place == FieldPlace::in_place && field.size <= 8;
    if (field.place == FieldPlace::absent ? !optional : !is_text && !is_number) return std::nullopt;
    if (std::uint64_t{field.size} + field.offset > UINT16_MAX) return std::nullopt;
    layout.fields[place++] = field;
    layout.least_size = std::max<std::uint16_t>(layout.least_size, field.offset + field.size);
  }
  return starts_as_usual(text) ? std::optional(layout) : std::nullopt;
}

// Only older kernels spell it as a plain number: REC->prev_state & 1024 ? "+" : ""
std::optional<std::uint32_t> printed_preempt_mark(std::string_view text) {
  const std::size_t end = text.find(" ? \"+\"");
  if (end == std::string_view::npos) return std::nullopt;
  const std::string_view word = text.substr(0, end).substr(text.rfind(' ', end - 1) + 1);
  return word.starts_with("0x") ? parse_number<std::uint32_t>(word.substr(2), 16)
                                : parse_number<std::uint32_t>(word);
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

TracepointField find_format_field(std::string_view text, std::string_view name) {
  for (const std::string_view line : split(text, '\n')) {
    const std::string_view declaration = format_value(line, "field:", ';');
    if (declared_name(declaration) != name) continue;
    const auto offset = parse_number<std::uint16_t>(format_value(line, "offset:", ';'));
    const auto size = parse_number<std::uint32_t>(format_value(line, "size:", ';'));
    if (!offset || !size) return {};
    if (*size == 4 && declaration.starts_with("__data_loc")) return {4, *offset, FieldPlace::data_loc};
    if (*size == 4 && declaration.starts_with("__rel_loc")) return {4, *offset, FieldPlace::rel_loc};
    return {*size, *offset, *size == 0 ? FieldPlace::to_the_end : FieldPlace::in_place};
  }
  return {};
}

std::string_view TracepointRecord::text(std::size_t field) const {
  const TracepointField& where = layout->fields[field];
  std::size_t start = where.offset;
  std::size_t length = where.place == FieldPlace::to_the_end ? bytes.size() - start : where.size;
  if (where.place == FieldPlace::data_loc || where.place == FieldPlace::rel_loc) {
    start = (word(field) & 0xffff) + (where.place == FieldPlace::rel_loc ? start + 4 : 0);
    length = word(field) >> 16;
  }
  return start + length > bytes.size() ? std::string_view() : before_zero(bytes.substr(start, length));
}

void TracepointFormats::add(std::string_view system, std::string_view text) {
  const std::string_view name = format_value(text, "name:", '\n');
  for (const KnownTracepoint& known : kKnownTracepoints) {
    if (known.name != name || known.system != system) continue;
    const auto id = parse_number<std::uint16_t>(format_value(text, "\nID:", '\n'));
    const std::optional<TracepointLayout> layout = layout_of(known, text);
    if (id && layout) {
      add(*id, *layout);
    } else if (std::ranges::find(refused_, known.name) == refused_.end()) {
      refused_.push_back(known.name);
    }
    if (known.kind == Tracepoint::context_switch) preempt_mark_ = printed_preempt_mark(text);
  }
}

void TracepointFormats::add(std::uint16_t id, const TracepointLayout& layout) {
  if (layouts_.size() == UINT8_MAX || find(id) != nullptr) return;
  places_.resize(std::max<std::size_t>(places_.size(), id + 1));
  layouts_.push_back(layout);
  places_[id] = static_cast<std::uint8_t>(layouts_.size());
}

}  // namespace schedwhy::imports
