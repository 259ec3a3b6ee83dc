#if __has_include(<babeltrace2/babeltrace.h>)

#include "import/ctf/ctf_stream.hpp"

namespace schedwhy::imports {
namespace {

// LTTng has the kernel's events under names of its own.
Tracepoint kind_named(std::string_view name) {
  name.remove_prefix(name.rfind(':') + 1);
  for (const std::string_view prefix : {"irq_softirq", "timer_hrtimer", "x86_irq_vectors_local"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.rfind('_') + 1);
  }
  return tracepoint_named(name);
}

std::uint32_t possible_core(std::uint64_t number) {
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(number, kMaxCpus));
}

}  // namespace

std::optional<std::uint64_t> CtfStream::number(const bt_field* structure, const char* name) const {
  const bt_field* field =
      structure != nullptr ? bt_.field_structure_borrow_member_field_by_name_const(structure, name) : nullptr;
  if (field == nullptr) return std::nullopt;
  const bt_field_class_type type = bt_.field_get_class_type(field);
  if (bt_field_class_type_is(type, BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER) != 0)
    return bt_.field_integer_unsigned_get_value(field);
  if (bt_field_class_type_is(type, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER) != 0)
    return bt_.field_integer_signed_get_value(field);
  return std::nullopt;
}

std::string_view CtfStream::text(const bt_field* structure, const char* name) const {
  const bt_field* field =
      structure != nullptr ? bt_.field_structure_borrow_member_field_by_name_const(structure, name) : nullptr;
  return field != nullptr && bt_.field_get_class_type(field) == BT_FIELD_CLASS_TYPE_STRING
             ? bt_.field_string_get_value(field)
             : "";
}

void CtfStream::take(const bt_message* message) {
  switch (bt_.message_get_type(message)) {
    case BT_MESSAGE_TYPE_STREAM_BEGINNING:
      return begin(bt_.message_stream_beginning_borrow_stream_const(message));
    case BT_MESSAGE_TYPE_PACKET_BEGINNING:
      return begin_packet(bt_.message_packet_beginning_borrow_packet_const(message));
    case BT_MESSAGE_TYPE_DISCARDED_PACKETS: loss_.emplace(); return;
    case BT_MESSAGE_TYPE_DISCARDED_EVENTS: {
      std::uint64_t count = 0;
      const bool counted =
          bt_.message_discarded_events_get_count(message, &count) == BT_PROPERTY_AVAILABILITY_AVAILABLE;
      loss_.emplace(counted ? std::optional(count) : std::nullopt);
      return;
    }
    case BT_MESSAGE_TYPE_EVENT: {
      if (frequency_ == 0) {
        ++left_out_.without_place;
        return;
      }
      const std::uint64_t ticks =
          bt_.clock_snapshot_get_value(bt_.message_event_borrow_default_clock_snapshot_const(message));
      const std::uint64_t time = ticks / frequency_ * kSecond + ticks % frequency_ * kSecond / frequency_;
      return take_event(bt_.message_event_borrow_event_const(message), static_cast<Nanos>(time));
    }
    default: return;
  }
}

void CtfStream::begin(const bt_stream* stream) {
  const auto setting = [&](const char* name) -> std::string {
    const bt_value* value =
        bt_.trace_borrow_environment_entry_value_by_name_const(bt_.stream_borrow_trace_const(stream), name);
    return value != nullptr && bt_.value_get_type(value) == BT_VALUE_TYPE_STRING ? bt_.value_string_get(value)
                                                                                 : "";
  };
  by_lttng_ = setting("tracer_name") != "perf";
  of_programs_ = setting("domain") == "ust";
  const bt_clock_class* clock =
      bt_.stream_class_borrow_default_clock_class_const(bt_.stream_borrow_class_const(stream));
  if (clock != nullptr) frequency_ = bt_.clock_class_get_frequency(clock);
  if (of_programs_ || clock == nullptr) return;

  TraceInfo& info = trace_.info;
  info.host = setting(by_lttng_ ? "hostname" : "host");
  info.kernel = setting(by_lttng_ ? "kernel_release" : "release");
  info.architecture = setting("machine");
  const char* name = bt_.clock_class_get_name(clock);
  info.clock = name != nullptr && by_lttng_ ? name : "unknown";
  trace_.states.by_lttng = by_lttng_;
  trace_.may_be_per_task = !by_lttng_;
  // perf's converter leaves out its records of losses.
  info.sees.lacks_losses |= !by_lttng_;
  std::int64_t seconds = 0;
  std::uint64_t ticks = 0;
  bt_.clock_class_get_offset(clock, &seconds, &ticks);
  if (seconds > 0 && seconds < kEndOfTime / kSecond - 1 && ticks < frequency_)
    trace_.wall_clock_offset = seconds * kSecond + static_cast<Nanos>(ticks * kSecond / frequency_ % kSecond);
}

void CtfStream::begin_packet(const bt_packet* packet) {
  const bool is_first = cores_.empty();
  if (const auto cpu = number(bt_.packet_borrow_context_field_const(packet), "cpu_id")) {
    cpu_ = possible_core(*cpu);
    meet_core(*cpu_);
  }
  const auto loss = std::exchange(loss_, std::nullopt);
  if (loss && of_programs_) trace_.warn("lttng-ust lost events, so some markers are missing.");
  if (loss && !of_programs_ && (has_scheduler_ || is_first)) lose_on_every_core(*loss);
}

void CtfStream::meet_core(std::uint32_t cpu) {
  if (cores_.insert(cpu).second) trace_.rewind(cpu);
}

// A stream with several cores does not say which of them lost events.
void CtfStream::lose_on_every_core(std::optional<std::uint64_t> count) {
  if (cores_.empty()) {
    trace_.wrapped = true;
    trace_.overwritten += count.value_or(0);
  }
  for (const std::uint32_t cpu : cores_) trace_.lose(cpu, std::exchange(count, 0));
}

void CtfStream::break_off() {
  trace_.complete = false;
  if (!of_programs_ && !cores_.empty()) lose_on_every_core(std::nullopt);
}

// Where one stream has all cores, perf names the core among the fields and LTTng in the event's context.
std::optional<std::uint64_t> CtfStream::own_core_of(const bt_event* event) const {
  if (const auto cpu = number(bt_.event_borrow_payload_field_const(event), "perf_cpu")) return cpu;
  return number(bt_.event_borrow_common_context_field_const(event), "cpu_id");
}

const CtfStream::EventType& CtfStream::type_of(const bt_event* event) {
  const bt_event_class* event_class = bt_.event_borrow_class_const(event);
  if (const auto known = types_.find(event_class); known != types_.end()) return known->second;
  const char* name = bt_.event_class_get_name(event_class);
  EventType type{name != nullptr ? name : ""};
  if (!of_programs_) type.kind = kind_named(type.name);
  for (const std::string_view field : field_names(type.kind)) {
    std::string& own = type.fields.emplace_back(field);
    if (by_lttng_ && own.ends_with("pid")) own[own.size() - 3] = 't';
  }
  type.has_own_core = own_core_of(event).has_value();
  const bt_field* payload = bt_.event_borrow_payload_field_const(event);
  type.is_sample = !by_lttng_ && number(payload, "perf_ip") && !number(payload, "common_type") &&
                   type.kind == Tracepoint::other;
  has_scheduler_ |= type.kind == Tracepoint::context_switch || type.kind == Tracepoint::waking ||
                    type.kind == Tracepoint::wakeup;
  return types_[event_class] = std::move(type);
}

void CtfStream::take_event(const bt_event* event, Nanos time) {
  const EventType& type = type_of(event);
  const bt_field* payload = bt_.event_borrow_payload_field_const(event);
  const auto id = [&](const char* name) { return static_cast<Tid>(number(payload, name).value_or(0)); };
  CommonFields common{
      time, type.has_own_core ? possible_core(own_core_of(event).value_or(kMaxCpus)) : cpu_.value_or(0)};
  const bool has_core = type.has_own_core || cpu_;
  if (type.has_own_core) meet_core(common.cpu);
  if (of_programs_ || type.name == "lttng_logger") return take_marker(type, event, common, has_core);
  // perf gives the time 0 to its lists of the threads and mappings that already existed.
  if (time == 0 && type.kind == Tracepoint::other && !by_lttng_) return;
  left_out_.samples += type.is_sample ? 1 : 0;
  if (!has_core) {
    left_out_.without_place += type.kind != Tracepoint::other ? 1 : 0;
    return;
  }
  if (type.name == "lttng_statedump_process_state")
    trace_.list_thread(id("tid"), id("pid"), text(payload, "name"));
  if (!by_lttng_ && type.kind != Tracepoint::other) {
    common.current = static_cast<Tid>(number(payload, "common_pid").value_or(CommonFields::kUnknownTid));
    if (const auto flags = number(payload, "common_flags")) common.context = context_of_flags(*flags);
    if (const auto local = number(payload, "perf_tid"); local && common.current != CommonFields::kUnknownTid)
      trace_.pid_namespace.pair(time, static_cast<Tid>(*local), common.current);
    trace_.set_process(time, id("perf_tid"), id("perf_pid"));
  }
  DecodedFields fields;
  for (std::size_t place = 0; place < type.fields.size(); ++place) {
    const std::string& name = type.fields[place];
    std::optional<std::uint64_t>& value = fields.numbers[place] = number(payload, name.c_str());
    if (!value) fields.texts[place] = text(payload, name.c_str());
    if (value && by_lttng_ && name.ends_with("prio")) *value += 100;
  }
  if (by_lttng_ && type.kind == Tracepoint::fork)
    return trace_.birth(common, {fields.word(1), fields.text(0)}, fields.word(2), id("child_pid"));
  add_tracepoint(trace_, common, type.kind, fields);
}

void CtfStream::take_marker(const EventType& type, const bt_event* event, CommonFields common,
                            bool has_core) {
  if (type.name.starts_with("lttng_ust_statedump:") || type.name.starts_with("lttng_ust_lib:")) return;
  // Without the vtid context, the writer is the thread that the kernel's events put on the core.
  common.current = static_cast<Tid>(
      number(bt_.event_borrow_common_context_field_const(event), "vtid").value_or(common.current));
  if (!has_core && common.current == CommonFields::kUnknownTid) {
    ++left_out_.without_place;
    return;
  }
  if (has_core) common.ids = Ids::local_current;
  const std::string_view message =
      type.name.starts_with("lttng_") ? text(bt_.event_borrow_payload_field_const(event), "msg") : "";
  trace_.marker(common, message.empty() ? type.name : message);
}

}  // namespace schedwhy::imports

#endif
