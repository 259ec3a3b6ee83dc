// The numbers are those of Perfetto's protos/perfetto/trace/ftrace.

#include "import/perfetto/bundle.hpp"

#include "import/binary/tracepoints.hpp"

namespace schedwhy::imports {
namespace {

struct KnownMessage {
  std::uint32_t tag;
  Tracepoint kind;
  std::array<std::uint8_t, 7> fields;  // the tag of each, in the order that `Tracepoint` gives
};

constexpr std::uint32_t kGeneric = 327;
constexpr KnownMessage kKnownMessages[] = {
    {4, Tracepoint::context_switch, {1, 2, 3, 4, 5, 6, 7}},
    {20, Tracepoint::waking, {1, 2, 3, 5}},
    {17, Tracepoint::wakeup, {1, 2, 3, 5}},
    {3, Tracepoint::print, {2}},
    {114, Tracepoint::wake_new, {1, 2, 3, 5}},
    {491, Tracepoint::migrate, {1, 2, 4, 5}},
    {18, Tracepoint::blocked_reason, {1, 3}},
    {235, Tracepoint::new_task, {2, 1, 3}},
    {236, Tracepoint::rename, {3, 1}},
    {237, Tracepoint::exec, {1, 2, 3}},
    {238, Tracepoint::exit, {1, 2}},
    {239, Tracepoint::fork, {3, 4, 2}},
    {11, Tracepoint::frequency, {1, 2}},
    {24, Tracepoint::softirq_entry, {1}},
    {25, Tracepoint::softirq_exit, {1}},
    {36, Tracepoint::irq_entry, {1, 2}},
    {37, Tracepoint::irq_exit, {1}},
    {553, Tracepoint::timer_entry, {}},
    {554, Tracepoint::timer_exit, {}},
    {557, Tracepoint::timer_entry, {}},
    {558, Tracepoint::timer_exit, {}},
    {559, Tracepoint::timer_entry, {}},
    {560, Tracepoint::timer_exit, {}},
};

DecodedFields decode(pbf_reader message, const KnownMessage& known) {
  DecodedFields fields;
  while (message.next()) {
    const auto place =
        static_cast<std::size_t>(std::ranges::find(known.fields, message.tag()) - known.fields.begin());
    if (place < known.fields.size() && message.tag_and_type() == number_field(message.tag())) {
      fields.numbers[place] = message.get_uint64();
    } else if (place < known.fields.size() && message.tag_and_type() == bytes_field(message.tag())) {
      fields.texts[place] = text_of(message);
    } else {
      message.skip();
    }
  }
  return fields;
}

// Decodes a GenericFtraceEvent. Perfetto uses that for an event that has no message of its own, and stores
// the names of the event and its fields.
Tracepoint decode_generic(pbf_reader message, DecodedFields& fields) {
  pbf_reader title = message;
  const Tracepoint kind = title.next(1, protozero::pbf_wire_type::length_delimited)
                              ? tracepoint_named(text_of(title))
                              : Tracepoint::other;
  const std::vector<std::string_view> names = field_names(kind);
  while (!names.empty() && message.next(2, protozero::pbf_wire_type::length_delimited)) {
    const DecodedFields field = decode(message.get_message(), {0, kind, {1, 3, 4, 5}});
    const auto place = static_cast<std::size_t>(std::ranges::find(names, field.text(0)) - names.begin());
    if (place == names.size()) continue;
    fields.texts[place] = field.text(1);
    fields.numbers[place] = field.has(2) ? field.numbers[2] : field.numbers[3];
  }
  return kind;
}

void read_event(pbf_reader event, std::uint32_t cpu, ForeignTrace& trace) {
  CommonFields common{0, cpu, 0};
  Tracepoint kind = Tracepoint::other;
  DecodedFields fields;
  while (event.next()) {
    const std::uint32_t key = event.tag_and_type();
    const auto* known = key == bytes_field(event.tag())
                            ? std::ranges::find(kKnownMessages, event.tag(), &KnownMessage::tag)
                            : std::end(kKnownMessages);
    if (key == number_field(1)) {
      common.time = event.get_int64();
    } else if (key == number_field(2)) {
      common.current = event.get_uint32();
    } else if (key == number_field(5)) {
      common.context = context_of_flags(event.get_uint64());
    } else if (key == bytes_field(kGeneric)) {
      kind = decode_generic(event.get_message(), fields);
    } else if (known != std::end(kKnownMessages)) {
      kind = known->kind;
      fields = decode(event.get_message(), *known);
    } else {
      event.skip();
    }
  }
  add_tracepoint(trace, common, kind, fields);
}

// Perfetto's compact_sched: switches and wakings as parallel arrays. They do not say which thread was on the
// core.
class CompactEvents {
 public:
  void take(pbf_reader message) {
    while (message.next()) {
      const std::uint32_t tag = message.tag();
      if (message.tag_and_type() == bytes_field(kNames)) {
        names_.push_back(text_of(message));
      } else if (tag < columns_.size() && message.tag_and_type() == bytes_field(tag)) {
        for (const std::uint64_t value : message.get_packed_uint64()) columns_[tag].push_back(value);
      } else if (tag < columns_.size() && message.tag_and_type() == number_field(tag)) {
        columns_[tag].push_back(message.get_uint64());
      } else {
        message.skip();
      }
    }
  }

  Nanos first_time() const {
    return static_cast<Nanos>(std::min(at(kSwitchTime, 0, kEndOfTime), at(kWakingTime, 0, kEndOfTime)));
  }

  void add_to(ForeignTrace& trace, std::uint32_t cpu) const {
    std::uint64_t time = 0;
    for (std::size_t row = 0; row < columns_[kSwitchTime].size(); ++row) {
      time += at(kSwitchTime, row);
      trace.context_switch({static_cast<Nanos>(time), cpu}, {CommonFields::kUnknownTid},
                           StateCodes::of_number(at(kPrevState, row)),
                           {word(kNextTid, row), name(kNextName, row),
                            kernel_priority(static_cast<std::int32_t>(word(kNextPriority, row)))});
    }
    time = 0;
    for (std::size_t row = 0; row < columns_[kWakingTime].size(); ++row) {
      time += at(kWakingTime, row);
      const Context context =
          row < columns_[kFlags].size() ? context_of_flags(at(kFlags, row)) : Context::unknown;
      trace.wake(ForeignTrace::Kind::waking,
                 {static_cast<Nanos>(time), cpu, CommonFields::kUnknownTid, context},
                 {word(kWokenTid, row), name(kWokenName, row)}, word(kTargetCpu, row));
    }
  }

 private:
  enum Column : std::uint8_t {
    kSwitchTime = 1,
    kPrevState,
    kNextTid,
    kNextPriority,
    kNames,
    kNextName,
    kWakingTime,
    kWokenTid,
    kTargetCpu,
    kWokenPriority,
    kWokenName,
    kFlags,
  };

  // If the array is too short, this returns an impossible value, so that the event is left out and counted.
  std::uint64_t at(Column column, std::size_t row, std::uint64_t otherwise = UINT32_MAX - 1) const {
    return row < columns_[column].size() ? columns_[column][row] : otherwise;
  }
  std::uint32_t word(Column column, std::size_t row) const {
    return static_cast<std::uint32_t>(at(column, row));
  }
  std::string_view name(Column column, std::size_t row) const {
    return word(column, row) < names_.size() ? names_[word(column, row)] : "";
  }

  std::array<std::vector<std::uint64_t>, kFlags + 1> columns_;
  std::vector<std::string_view> names_;
};

}  // namespace

void read_bundle(pbf_reader bundle, ForeignTrace& trace) {
  constexpr std::array kClocks{"boot", "unknown", "global", "local", "mono_raw"};
  std::uint32_t cpu = 0;
  bool follows_loss = false;
  CompactEvents compact;
  for (pbf_reader fields = bundle; fields.next();) {
    switch (fields.tag_and_type()) {
      case number_field(1): cpu = fields.get_uint32(); break;
      case number_field(3): follows_loss = fields.get_uint64() != 0; break;
      case bytes_field(4): compact.take(fields.get_message()); break;
      case number_field(5):
        trace.info.clock = kClocks[std::min<std::size_t>(fields.get_uint32(), kClocks.size() - 1)];
        break;
      default: fields.skip();
    }
  }
  if (follows_loss) trace.lose(cpu, std::nullopt);
  // The bundle has three sorted lists: switches, wakings and other events. A loss ends at the earliest event
  // of any of them.
  Nanos first = compact.first_time();
  if (pbf_reader events = bundle; events.next(2, kMessage)) {
    if (pbf_reader event = events.get_message(); event.next(1, protozero::pbf_wire_type::varint))
      first = std::min(first, event.get_int64());
  }
  if (first != kEndOfTime) trace.other_event({first, cpu});
  while (bundle.next(2, kMessage)) read_event(bundle.get_message(), cpu, trace);
  compact.add_to(trace, cpu);
}

}  // namespace schedwhy::imports
