#pragma once

#include <protozero/pbf_reader.hpp>

#include <string_view>

// All of these throw what protozero does.

namespace schedwhy::imports {

using protozero::pbf_reader;
constexpr auto kMessage = protozero::pbf_wire_type::length_delimited;
constexpr auto kNumber = protozero::pbf_wire_type::varint;

// protozero trusts its caller to know each field's type, so `switch` goes over both.
constexpr std::uint32_t number_field(std::uint32_t tag) { return tag << 3; }
constexpr std::uint32_t bytes_field(std::uint32_t tag) { return tag << 3 | 2; }

inline std::string_view text_of(pbf_reader& message) {
  const protozero::data_view view = message.get_view();
  return {view.data(), view.size()};
}

// The first field with that tag. One that is absent is empty, or 0.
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
