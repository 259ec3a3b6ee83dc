#pragma once

#include <protozero/exception.hpp>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "base/cpu_set.hpp"

// Structs as protobuf messages, so that a reader skips the fields it does not know. A struct's numbered
// fields are listed once, in a specialisation of Fields, and serve both directions.

namespace schedwhy::store {

template <class Message>
struct Fields;

template <class Message>
std::string encode(const Message& message);
template <class Message>
void decode_or_throw(std::string_view bytes, Message& message);

namespace wire {

template <class T>
constexpr bool kIsNumber = std::is_integral_v<T> || std::is_enum_v<T>;

// This stops a small forged message from allocating gigabytes of empty elements.
constexpr std::size_t kMaxRepeats = std::size_t{1} << 22;

template <class T>
void check_room(const std::vector<T>& values) {
  if (values.size() >= kMaxRepeats) throw protozero::invalid_length_exception();
}

template <class T>
void put(protozero::pbf_writer& out, std::uint32_t tag, const T& value) {
  if constexpr (kIsNumber<T>) {
    out.add_uint64(tag, static_cast<std::uint64_t>(value));
  } else if constexpr (std::is_convertible_v<T, std::string_view>) {
    out.add_bytes(tag, value.data(), value.size());
  } else if constexpr (std::is_same_v<T, CpuSet>) {
    out.add_bytes(tag, value.bitmap());
  } else {
    out.add_bytes(tag, encode(value));
  }
}

template <class T>
void put(protozero::pbf_writer& out, std::uint32_t tag, const std::optional<T>& value) {
  if (value) put(out, tag, *value);
}

template <class T>
void put(protozero::pbf_writer& out, std::uint32_t tag, const std::vector<T>& values) {
  for (const T& value : values) put(out, tag, value);
}

template <class T>
void get(protozero::pbf_reader& in, T& value) {
  using protozero::pbf_wire_type;
  if (in.wire_type() != (kIsNumber<T> ? pbf_wire_type::varint : pbf_wire_type::length_delimited)) {
    throw protozero::unknown_pbf_wire_type_exception();
  }
  if constexpr (kIsNumber<T>) {
    value = static_cast<T>(in.get_uint64());
  } else {
    const protozero::data_view view = in.get_view();
    const std::string_view bytes(view.data(), view.size());
    if constexpr (std::is_convertible_v<T, std::string_view>) {
      value = bytes;
    } else if constexpr (std::is_same_v<T, CpuSet>) {
      value = CpuSet::from_bitmap(bytes);
    } else {
      decode_or_throw(bytes, value);
    }
  }
}

template <class T>
void get(protozero::pbf_reader& in, std::optional<T>& value) {
  get(in, value.emplace());
}

template <class T>
void get(protozero::pbf_reader& in, std::vector<T>& values) {
  check_room(values);
  get(in, values.emplace_back());
}

}  // namespace wire

template <class Message>
std::string encode(const Message& message) {
  std::string bytes;
  protozero::pbf_writer out(bytes);
  Fields<Message>::each(message, [&](std::uint32_t tag, const auto& field) { wire::put(out, tag, field); });
  return bytes;
}

template <class Message>
void decode_or_throw(std::string_view bytes, Message& message) {
  protozero::pbf_reader in(bytes.data(), bytes.size());
  while (in.next()) {
    const std::uint32_t wanted = in.tag();
    bool known = false;
    Fields<Message>::each(message, [&](std::uint32_t tag, auto& field) __attribute__((always_inline)) {
      if (tag != wanted) return;
      wire::get(in, field);
      known = true;
    });
    if (!known) in.skip();
  }
}

// Fields of type string_view point into `bytes`.
template <class Message>
[[nodiscard]] bool decode(std::string_view bytes, Message& message) {
  try {
    decode_or_throw(bytes, message);
    return true;
  } catch (const protozero::exception&) {
    return false;
  }
}

}  // namespace schedwhy::store
