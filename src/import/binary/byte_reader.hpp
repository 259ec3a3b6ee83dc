#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace schedwhy::imports {

class FileWindow;

// The byte order of the machine that wrote a file.
struct ByteOrder {
  static_assert(std::endian::native == std::endian::little);
  bool big_endian = false;

  template <class T>
  T load(const char* at) const {
    T value;
    std::memcpy(&value, at, sizeof value);
    if (!big_endian) [[likely]]
      return value;
    if constexpr (sizeof(T) == 2) return __builtin_bswap16(value);
    if constexpr (sizeof(T) == 4) return __builtin_bswap32(value);
    if constexpr (sizeof(T) == 8) return __builtin_bswap64(value);
    return value;
  }
};

inline std::string_view before_zero(std::string_view bytes) { return bytes.substr(0, bytes.find('\0')); }

// Reads untrusted bytes from front to back. Once it has been asked for more than there is, it gives zeros and
// empty texts, so that one check of `ok` serves many reads.
class ByteReader {
 public:
  ByteReader(std::string_view bytes, ByteOrder order)
      : memory_(bytes.data()), end_(bytes.size()), order_(order) {}
  // Reads from `offset` to the end of the file. A returned text is valid until the window is read again.
  ByteReader(FileWindow& file, std::uint64_t offset, ByteOrder order);

  bool ok() const { return ok_; }
  void fail() {
    ok_ = false;
    position_ = end_;
  }
  ByteOrder order() const { return order_; }
  void set_order(ByteOrder order) { order_ = order; }
  std::uint64_t position() const { return position_; }
  std::uint64_t left() const { return end_ - position_; }

  void skip(std::uint64_t size) {
    if (size > left()) return fail();
    position_ += size;
  }
  std::string_view take(std::uint64_t size) {
    skip(size);
    if (!ok_) return {};
    if (file_ != nullptr) return last_from_file(size);
    return {memory_ + (position_ - size), static_cast<std::size_t>(size)};
  }
  // `count` elements of `size` bytes each.
  std::string_view take(std::uint64_t count, std::uint32_t size) {
    if (count > UINT32_MAX) fail();
    return take(count * size);
  }
  std::string_view rest() { return take(left()); }
  // Reads a short text and the zero that ends it. The result does not include the zero.
  std::string_view c_string();

  std::uint8_t u8() { return number<std::uint8_t>(); }
  std::uint16_t u16() { return number<std::uint16_t>(); }
  std::uint32_t u32() { return number<std::uint32_t>(); }
  std::uint64_t u64() { return number<std::uint64_t>(); }

 private:
  template <class T>
  T number() {
    const std::string_view bytes = take(sizeof(T));
    return ok_ ? order_.load<T>(bytes.data()) : 0;
  }
  std::string_view last_from_file(std::uint64_t size);

  const char* memory_ = nullptr;
  FileWindow* file_ = nullptr;
  std::uint64_t position_ = 0;
  std::uint64_t end_ = 0;
  ByteOrder order_;
  bool ok_ = true;
};

}  // namespace schedwhy::imports
