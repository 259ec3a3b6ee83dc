#pragma once

#include <babeltrace2/babeltrace.h>

#include "base/result.hpp"

// clang-format off
#define SCHEDWHY_BABELTRACE_FUNCTIONS(EACH) \
  EACH(clock_class_get_frequency) EACH(clock_class_get_name) EACH(clock_class_get_offset) \
  EACH(clock_snapshot_get_value) EACH(component_sink_borrow_input_port_by_index_const) \
  EACH(component_source_borrow_output_port_by_index_const) EACH(component_source_get_output_port_count) \
  EACH(current_thread_take_error) EACH(error_borrow_cause_by_index) EACH(error_cause_get_message) \
  EACH(error_get_cause_count) EACH(error_release) EACH(event_borrow_class_const) \
  EACH(event_borrow_common_context_field_const) EACH(event_borrow_payload_field_const) \
  EACH(event_class_get_name) EACH(field_get_class_type) EACH(field_integer_signed_get_value) \
  EACH(field_integer_unsigned_get_value) EACH(field_string_get_value) \
  EACH(field_structure_borrow_member_field_by_name_const) EACH(graph_add_simple_sink_component) \
  EACH(graph_add_source_component) EACH(graph_connect_ports) EACH(graph_create) EACH(graph_put_ref) \
  EACH(graph_run) EACH(message_discarded_events_get_count) \
  EACH(message_event_borrow_default_clock_snapshot_const) EACH(message_event_borrow_event_const) \
  EACH(message_get_type) EACH(message_iterator_next) EACH(message_packet_beginning_borrow_packet_const) \
  EACH(message_put_ref) EACH(message_stream_beginning_borrow_stream_const) \
  EACH(packet_borrow_context_field_const) EACH(plugin_borrow_source_component_class_by_name_const) \
  EACH(plugin_find) EACH(stream_borrow_class_const) EACH(stream_borrow_trace_const) \
  EACH(stream_class_borrow_default_clock_class_const) \
  EACH(trace_borrow_environment_entry_value_by_name_const) EACH(value_array_append_string_element) \
  EACH(value_get_type) EACH(value_map_create) EACH(value_map_insert_empty_array_entry) EACH(value_put_ref) \
  EACH(value_string_get) EACH(version_get_major) EACH(version_get_minor)
// clang-format on

namespace schedwhy::imports {

// libbabeltrace2, loaded when a CTF trace is met. Linking it would slow the start of every command.
struct Babeltrace {
  static Result<Babeltrace> load();

  bool reads_version_2() const { return version_get_major() > 2 || version_get_minor() >= 1; }
  // Returns the root cause of the calling thread's last error, and clears the error.
  std::string take_error() const;

// NOLINTNEXTLINE(bugprone-macro-parentheses): a name
#define SCHEDWHY_DECLARE(name) decltype(&bt_##name) name = nullptr;
  SCHEDWHY_BABELTRACE_FUNCTIONS(SCHEDWHY_DECLARE)
#undef SCHEDWHY_DECLARE
  const bt_component_class_source* ctf_files = nullptr;
};

}  // namespace schedwhy::imports
