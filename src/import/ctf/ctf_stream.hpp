#pragma once

#include <set>
#include <unordered_map>

#include "import/binary/tracepoints.hpp"
#include "import/ctf/babeltrace.hpp"

namespace schedwhy::imports {

// Takes the messages of one stream: usually one core's events in one channel.
class CtfStream {
 public:
  struct LeftOut {
    std::int64_t without_place = 0;  // Events that have no time or no core.
    std::int64_t samples = 0;
  };

  CtfStream(const Babeltrace& bt, ForeignTrace& trace, LeftOut& left_out)
      : bt_(bt), trace_(trace), left_out_(left_out) {}

  void take(const bt_message* message);
  // Call this if the end of the stream is missing.
  void break_off();

 private:
  struct EventType {
    std::string name;
    Tracepoint kind = Tracepoint::other;
    std::vector<std::string> fields = {};
    bool has_own_core = false;
    bool is_sample = false;
  };

  void begin(const bt_stream* stream);
  void begin_packet(const bt_packet* packet);
  void meet_core(std::uint32_t cpu);
  void lose_on_every_core(std::optional<std::uint64_t> count);
  std::optional<std::uint64_t> own_core_of(const bt_event* event) const;
  void take_event(const bt_event* event, Nanos time);
  void take_marker(const EventType& type, const bt_event* event, CommonFields common, bool has_core);
  const EventType& type_of(const bt_event* event);
  std::optional<std::uint64_t> number(const bt_field* structure, const char* name) const;
  std::string_view text(const bt_field* structure, const char* name) const;

  const Babeltrace& bt_;
  ForeignTrace& trace_;
  LeftOut& left_out_;
  std::unordered_map<const bt_event_class*, EventType> types_;
  std::uint64_t frequency_ = 0;       // 0 for a stream without times
  std::optional<std::uint32_t> cpu_;  // The core of the current packet.
  std::set<std::uint32_t> cores_;     // The cores that the stream has had events of.
  // A loss before the next packet, with its count if that is known.
  std::optional<std::optional<std::uint64_t>> loss_;
  bool by_lttng_ = false;
  bool of_programs_ = false;
  bool has_scheduler_ = false;
};

}  // namespace schedwhy::imports
