#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

// The parser of the kernel's format files: events/SYSTEM/NAME/format and events/header_page in tracefs. The
// text is untrusted, since it can also come from another tool's file. libtraceevent is not used, because a
// damaged format file can crash it.

namespace schedwhy {

// Where a tracepoint's record keeps one value.
struct TracepointField {
  enum class Place : std::uint8_t {
    absent,      // This kernel lacks the field.
    in_place,    // The value is at `offset`.
    data_loc,    // The word at `offset` gives the value's length, and its distance from the record's start.
    rel_loc,     // The same, but the distance counts from the end of that word.
    to_the_end,  // The value runs from `offset` to the end of the record.
  };

  bool is_indirect() const { return place == Place::data_loc || place == Place::rel_loc; }

  // Returns the field's text, or an empty one if it lies outside the record. For an indirect field, `word` is
  // the word at `offset`, which the caller loads because it knows the byte order.
  std::string_view text_in(std::string_view record, std::uint32_t word) const;

  std::uint32_t size = 0;
  std::uint16_t offset = 0;
  Place place = Place::absent;
};

// Every record starts with its event's id, its context flags and the tid that was on the core.
constexpr std::size_t kTracepointCommonSize = 8;

// One format file. It refers to the text, and does not copy it.
class TracepointFormat {
 public:
  explicit TracepointFormat(std::string_view text) : text_(text) {}

  std::string_view name() const;
  std::optional<std::uint16_t> id() const;
  // A field whose line is missing or damaged is `absent`.
  TracepointField field(std::string_view name) const;
  // Whether the records start with the common fields at the offsets that our decoders assume.
  bool has_usual_common_fields() const;
  // For sched_switch: the bit of prev_state that is printed as "+". Only older kernels give it as a number.
  std::optional<std::uint32_t> preempt_mark() const;

 private:
  std::string_view text_;
};

// The layout of a page of the trace buffer, from events/header_page. A size that the file lacks is 0.
struct TracePageFormat {
  static TracePageFormat parse(std::string_view text);

  std::uint32_t word_size = 0;  // The size of the kernel's long.
  std::uint64_t page_size = 0;
};

}  // namespace schedwhy
