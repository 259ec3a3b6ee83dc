#pragma once

#include <protozero/pbf_reader.hpp>

#include <string_view>

// Helpers for reading protobuf messages. They throw protozero's exceptions on damaged input.

namespace schedwhy::imports {

using protozero::pbf_reader;
constexpr auto kMessage = protozero::pbf_wire_type::length_delimited;
constexpr auto kNumber = protozero::pbf_wire_type::varint;

// protozero does not check a field's wire type. These make `case` labels that match both the tag and the
// type.
constexpr std::uint32_t number_field(std::uint32_t tag) { return tag << 3; }
constexpr std::uint32_t bytes_field(std::uint32_t tag) { return tag << 3 | 2; }

inline std::string_view text_of(pbf_reader& message) {
  const protozero::data_view view = message.get_view();
  return {view.data(), view.size()};
}

// These return the first field with the tag. A missing field reads as empty, or as 0.
inline std::string_view text_in(pbf_reader message, std::uint32_t tag) {
  return message.next(tag, kMessage) ? text_of(message) : "";
}
inline std::uint64_t number_in(pbf_reader message, std::uint32_t tag) {
  return message.next(tag, kNumber) ? message.get_uint64() : 0;
}
inline pbf_reader message_in(pbf_reader message, std::uint32_t tag) {
  return message.next(tag, kMessage) ? message.get_message() : pbf_reader();
}

}  // namespace schedwhy::imports
