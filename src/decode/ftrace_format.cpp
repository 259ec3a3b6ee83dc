#include "decode/ftrace_format.hpp"

extern "C" {
#include <traceevent/event-parse.h>
}

#include <algorithm>
#include <mutex>

#include "base/c_handle.hpp"

namespace schedwhy {
namespace {

enum class Type : std::uint8_t { number, optional_number, text, comm_in_place };

struct WantedField {
  const char* name;
  FtraceField* field;
  Type type = Type::number;
};

struct WantedEvent {
  std::string name;
  FtraceKind kind;
  std::vector<WantedField> fields;
  bool optional = false;
};

// sched_wakeup is left out: it would add half again to the cost of a switch, and the tracker does without.
std::vector<WantedEvent> wanted_events(FtraceFormat& to, FtraceFormat::Extras extras) {
  using enum FtraceKind;
  auto& change = to.context_switch;
  const auto wake_fields = [](auto& wake) -> std::vector<WantedField> {
    return {{"pid", &wake.pid}, {"prio", &wake.prio}, {"target_cpu", &wake.target_cpu}};
  };
  // clang-format off
  std::vector<WantedEvent> events{
      {"sched/sched_switch", context_switch,
       {{"prev_comm", &change.prev_comm, Type::comm_in_place}, {"prev_pid", &change.prev_pid},
        {"prev_prio", &change.prev_prio}, {"prev_state", &change.prev_state},
        {"next_comm", &change.next_comm, Type::comm_in_place}, {"next_pid", &change.next_pid},
        {"next_prio", &change.next_prio}}},
      {"sched/sched_waking", waking, wake_fields(to.waking)},
      {"sched/sched_wakeup_new", wake_new, wake_fields(to.wake_new)},
      {"sched/sched_migrate_task", migrate,
       {{"pid", &to.migrate.pid}, {"orig_cpu", &to.migrate.orig_cpu}, {"dest_cpu", &to.migrate.dest_cpu}}},
      {"sched/sched_process_exec", exec,
       {{"pid", &to.exec.pid}, {"old_pid", &to.exec.old_pid}, {"filename", &to.exec.filename, Type::text}}},
      {"sched/sched_process_exit", exit, {{"pid", &to.exit.pid}, {"comm", &to.exit.comm, Type::text}}},
      {"task/task_newtask", new_task,
       {{"pid", &to.new_task.pid}, {"comm", &to.new_task.comm, Type::text},
        {"clone_flags", &to.new_task.clone_flags}}},
      {"task/task_rename", rename,
       {{"pid", &to.rename.pid, Type::optional_number}, {"newcomm", &to.rename.newcomm, Type::text}}},
      {"timer/hrtimer_expire_entry", timer_entry, {}, true},
      {"timer/hrtimer_expire_exit", timer_exit, {}, true},
      {"timer/timer_expire_entry", timer_entry, {}, true},
      {"timer/timer_expire_exit", timer_exit, {}, true},
      {"irq/irq_handler_entry", irq_entry, {{"irq", &to.irq_number}}, true},
      {"irq/softirq_entry", softirq_entry, {{"vec", &to.softirq_vector}}, true},
      {"irq/irq_handler_exit", irq_exit, {}, true},
  };
  // clang-format on
  if (extras.interrupt_ends) {
    events.push_back({"irq/softirq_exit", softirq_exit, {}, true});
    // On x86 the timer's interrupt does not pass through irq_handler_entry.
    events.push_back({"irq_vectors/local_timer_entry", timer_entry, {}, true});
    events.push_back({"irq_vectors/local_timer_exit", timer_exit, {}, true});
  }
  if (extras.iowait) events.push_back({"sched/sched_stat_iowait", iowait, {{"pid", &to.iowait_pid}}, true});
  return events;
}

Error unknown_layout(const std::string& what) {
  return {"This kernel lays out " + what + " in a way that is not known here: choose another --source.",
          EPROTO};
}

std::optional<FtraceField> resolve(const tep_format_field* theirs, Type type) {
  if (theirs == nullptr) return type == Type::optional_number ? std::optional(FtraceField()) : std::nullopt;
  if (theirs->offset < 0 || theirs->offset > 1024 || theirs->size < 4 || theirs->size > 1024)
    return std::nullopt;
  FtraceField field{static_cast<std::uint16_t>(theirs->offset), static_cast<std::uint16_t>(theirs->size)};
  if ((theirs->flags & TEP_FIELD_IS_DYNAMIC) != 0) {
    if (type != Type::text) return std::nullopt;
    const bool relative = (theirs->flags & TEP_FIELD_IS_RELATIVE) != 0;
    field.place = relative ? FtraceField::Place::rel_loc : FtraceField::Place::data_loc;
  }
  if (type == Type::comm_in_place && field.size < 16) return std::nullopt;
  return field;
}

bool has_usual_start(tep_event* event) {
  const auto is_at = [event](const char* name, int offset, int size) {
    const tep_format_field* field = tep_find_common_field(event, name);
    return field != nullptr && field->offset == offset && field->size == size;
  };
  return is_at("common_type", 0, 2) && is_at("common_flags", 2, 1) && is_at("common_pid", 4, 4);
}

Result<> add_event(tep_handle* parser, const WantedEvent& wanted, std::string text, FtraceFormat& format) {
  // How to print the event is of no use here, and is the part that a library older than the kernel fails on.
  text = text.substr(0, text.find("\nprint fmt:")) + "\nprint fmt: \"\"\n";
  tep_event* event = nullptr;
  if (tep_parse_format(parser, &event, text.data(), text.size(), "") != 0 || event == nullptr ||
      event->id < 0 || event->id > UINT16_MAX || !has_usual_start(event))
    return unknown_layout("its trace event " + wanted.name);

  std::uint16_t least_size = FtraceFormat::kCommonSize;
  for (const auto& [name, field, type] : wanted.fields) {
    const std::optional<FtraceField> resolved = resolve(tep_find_field(event, name), type);
    if (!resolved) return unknown_layout(std::string(name) + " of its trace event " + wanted.name);
    *field = *resolved;
    least_size = std::max<std::uint16_t>(least_size, field->offset + field->size);
  }
  format.by_id.resize(std::max<std::size_t>(format.by_id.size(), event->id + 1));
  format.by_id[event->id] = {wanted.kind, least_size};
  format.events.push_back(wanted.name);
  return Ok{};
}

}  // namespace

std::string_view FtraceField::text(FtraceBytes record) const {
  std::size_t start = offset;
  std::size_t length = size;
  if (place != Place::in_place) {
    start = (word(record) & 0xffff) + (place == Place::rel_loc ? offset + 4 : 0);
    length = word(record) >> 16;
  }
  if (start + length > record.size()) return {};
  const std::string_view bytes(reinterpret_cast<const char*>(record.data()) + start, length);
  return bytes.substr(0, bytes.find('\0'));
}

bool FtraceFormat::has(FtraceKind kind) const {
  return std::ranges::find(by_id, kind, &Event::kind) != by_id.end();
}

Result<FtraceFormat> FtraceFormat::parse(const ReadFile& read_file, Extras extras) {
  static std::mutex tokenizer;  // libtraceevent has one for the whole process
  const std::lock_guard lock(tokenizer);
  const CHandle<tep_handle, tep_free> parser(tep_alloc());
  if (!parser) return system_error("Cannot parse the trace formats", ENOMEM);

  FtraceFormat format;
  std::string header = read_file("header_page").value_or("");
  if (!header.empty() && tep_parse_header_page(parser.get(), header.data(), header.size(), 0) == 0) {
    format.word_size = tep_get_header_page_size(parser.get());
    format.page_size = tep_get_sub_buffer_size(parser.get());
  }
  if ((format.word_size != 4 && format.word_size != 8) || format.page_size < 1024 ||
      format.page_size > 1 << 27)
    return unknown_layout("its trace buffer");

  for (const WantedEvent& wanted : wanted_events(format, extras)) {
    if (std::optional<std::string> text = read_file(wanted.name + "/format")) {
      TRY(add_event(parser.get(), wanted, std::move(*text), format));
    } else if (!wanted.optional) {
      return Error{"This kernel lacks the trace event " + wanted.name +
                       ": use Linux 4.3 or later with CONFIG_EVENT_TRACING, or choose another --source.",
                   ENOENT};
    }
  }
  return format;
}

}  // namespace schedwhy
