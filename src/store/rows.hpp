#pragma once

#include <protozero/varint.hpp>

#include "store/message.hpp"

// A list of structs as one message, in which each field holds that field of all rows. A number is stored as
// its difference from the row before, so the threads of one process take next to no room.

namespace schedwhy::store {
namespace rows {

// One member of each element of an array.
template <class T>
struct Column {
  using Byte = std::conditional_t<std::is_const_v<T>, const char, char>;

  T& operator[](std::size_t row) const {
    return *reinterpret_cast<T*>(reinterpret_cast<Byte*>(first) + row * stride);
  }
  template <class Member>
  Column<Member> of(Member& member_of_first) const {
    return {&member_of_first, stride, size};
  }

  T* first;
  std::size_t stride;
  std::size_t size;
};

template <class T>
constexpr bool kIsOptional = std::is_same_v<T, std::optional<std::int64_t>>;
template <class T>
constexpr bool kIsStruct =
    !wire::kIsNumber<T> && !kIsOptional<T> && !std::is_same_v<T, std::string> && !std::is_same_v<T, CpuSet>;

class Packer {
 public:
  template <class T>
  void put(const T& value) {
    if constexpr (wire::kIsNumber<T>) {
      const auto number = static_cast<std::uint64_t>(value);
      put_varint(
          protozero::encode_zigzag64(static_cast<std::int64_t>(number - std::exchange(last_, number))));
    } else if constexpr (kIsOptional<T>) {
      put_varint(value ? 1 : 0);
      if (value) put(*value);
    } else if constexpr (std::is_same_v<T, CpuSet>) {
      put(value.bitmap());
    } else {
      put_varint(value.size());
      bytes += value;
    }
  }

  std::string bytes;

 private:
  void put_varint(std::uint64_t value) { protozero::add_varint_to_buffer(&bytes, value); }

  std::uint64_t last_ = 0;
};

class Unpacker {
 public:
  explicit Unpacker(protozero::data_view bytes) : at_(bytes.data()), end_(at_ + bytes.size()) {}

  template <class T>
  [[gnu::always_inline]] void get(T& value) {
    if constexpr (wire::kIsNumber<T>) {
      value = static_cast<T>(last_ += static_cast<std::uint64_t>(protozero::decode_zigzag64(varint())));
    } else if constexpr (kIsOptional<T>) {
      if (varint() != 0) get(value.emplace());
    } else if constexpr (std::is_same_v<T, CpuSet>) {
      if (const std::string_view bitmap = text(); bitmap != value.bitmap())
        value = CpuSet::from_bitmap(bitmap);
    } else {
      if (const std::string_view bytes = text(); bytes != value) value = bytes;
    }
  }

 private:
  // Most differences take one byte. The others work on a copy, so that `at_` can stay in a register.
  [[gnu::always_inline]] std::uint64_t varint() {
    if (at_ != end_ && (*at_ & 0x80) == 0) [[likely]]
      return static_cast<std::uint8_t>(*at_++);
    const char* at = at_;
    const std::uint64_t value = protozero::decode_varint(&at, end_);
    at_ = at;
    return value;
  }
  [[gnu::always_inline]] std::string_view text() {
    const std::uint64_t size = varint();
    if (size > static_cast<std::size_t>(end_ - at_)) throw protozero::end_of_buffer_exception();
    return {std::exchange(at_, at_ + size), static_cast<std::size_t>(size)};
  }

  const char* at_;
  const char* end_;
  std::uint64_t last_ = 0;
};

template <class T>
std::string encode(Column<const T> column) {
  Packer packer;
  if constexpr (kIsStruct<T>) {
    protozero::pbf_writer out(packer.bytes);
    Fields<T>::each(*column.first, [&](std::uint32_t tag, const auto& member) {
      out.add_bytes(tag, encode(column.of(member)));
    });
  } else {
    for (std::size_t row = 0; row < column.size; ++row) packer.put(column[row]);
  }
  return std::move(packer.bytes);
}

template <class T>
void decode_or_throw(protozero::data_view bytes, Column<T> column) {
  if constexpr (kIsStruct<T>) {
    for (protozero::pbf_reader in(bytes); in.next();) {
      const std::uint32_t wanted = in.tag();
      if (in.wire_type() != protozero::pbf_wire_type::length_delimited)
        throw protozero::unknown_pbf_wire_type_exception();
      const protozero::data_view inner = in.get_view();
      Fields<T>::each(*column.first, [&](std::uint32_t tag, auto& member) {
        if (tag == wanted) decode_or_throw(inner, column.of(member));
      });
    }
  } else {
    Unpacker unpacker(bytes);
    for (std::size_t row = 0; row < column.size; ++row) unpacker.get(column[row]);
  }
}

}  // namespace rows

// Returns the number of rows, followed by their message.
template <class Row>
std::string encode_rows(const std::vector<Row>& items) {
  std::string bytes;
  protozero::add_varint_to_buffer(&bytes, items.size());
  if (!items.empty()) bytes += rows::encode(rows::Column<const Row>{items.data(), sizeof(Row), items.size()});
  return bytes;
}

template <class Row>
[[nodiscard]] bool decode_rows(std::string_view bytes, std::vector<Row>& items) {
  try {
    const char* at = bytes.data();
    const char* end = at + bytes.size();
    const std::uint64_t count = protozero::decode_varint(&at, end);
    if (count > std::min(wire::kMaxRepeats, bytes.size())) return false;
    items.clear();
    items.resize(static_cast<std::size_t>(count));
    if (count > 0) {
      rows::decode_or_throw({at, static_cast<std::size_t>(end - at)},
                            rows::Column<Row>{items.data(), sizeof(Row), items.size()});
    }
    return true;
  } catch (const protozero::exception&) {
    return false;
  }
}

}  // namespace schedwhy::store
