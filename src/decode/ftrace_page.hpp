#pragma once

#include <cstring>
#include <optional>
#include <span>

#include "base/time.hpp"

namespace schedwhy {

using FtraceBytes = std::span<const std::byte>;

// The kernel aligns records to only four bytes, so wider values must be copied out.
template <class T>
T load_unaligned(const std::byte* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

// Walks the records of one page of a kernel's trace buffer.
template <bool kBigEndian>
class BasicFtracePage {
 public:
  BasicFtracePage() = default;
  // `word_size` is that of the kernel's long: 4 or 8.
  BasicFtracePage(FtraceBytes page, std::size_t word_size) {
    const std::size_t header = sizeof time_ + word_size;
    damaged_ = page.size() < header;
    if (damaged_) return;
    time_ = load_unaligned<std::uint64_t>(page.data());
    if constexpr (kBigEndian) time_ = __builtin_bswap64(time_);
    const std::size_t low_half = kBigEndian ? word_size - 4 : 0;
    const std::uint32_t commit = word_at(page.data() + sizeof time_ + low_half);
    const std::size_t length = commit & kLow27Bits;
    damaged_ = length > page.size() - header;
    if (damaged_) return;
    rest_ = page.subspan(header, length);
    follows_loss_ = (commit & kLossFlag) != 0;
    if (follows_loss_ && (commit & kLossCountFlag) != 0 && page.size() - header - length >= word_size)
      lost_ = word_at(rest_.data() + length + low_half);
  }

  // Whether events were overwritten just before this page. The kernel gives their count only if the page has
  // room for it.
  bool follows_loss() const { return follows_loss_; }
  std::optional<std::uint32_t> lost() const { return lost_; }
  // Whether the walk stopped at bytes that no kernel writes.
  bool damaged() const { return damaged_; }

  // Moves to the next event, if there is one.
  [[gnu::always_inline]] bool next() {
    while (rest_.size() >= 4) {
      const std::uint32_t header = word_at(rest_.data());
      const std::uint32_t type = kBigEndian ? header >> 27 : header & 31;
      const std::uint32_t delta = kBigEndian ? header & kLow27Bits : header >> 5;
      if (type != kLongRecord && type < kPadding) [[likely]]
        return take(4, 4 * type, delta);
      if (type == kPadding && delta == 0) return finish(false);  // the rest of the page is unused
      if (rest_.size() < 8) break;
      const std::uint32_t word = word_at(rest_.data() + 4);
      if (type == kLongRecord || type == kPadding) {
        if (word < 4 || word > kLow27Bits || !take(8, (word - 1) & ~3U, delta)) return finish(true);
        if (type == kLongRecord) return true;
      } else {
        const std::uint64_t value = std::uint64_t{word} << 27 | delta;
        time_ = type == kTimeExtend ? time_ + value : (time_ >> 59 << 59) | value;
        rest_ = rest_.subspan(8);
      }
    }
    return finish(!rest_.empty());
  }

  // Before the first `next`, the time that the page starts from.
  Nanos time() const { return static_cast<Nanos>(time_); }
  FtraceBytes record() const { return record_; }

 private:
  static constexpr std::uint32_t kLow27Bits = (1U << 27) - 1;
  static constexpr std::uint32_t kLossFlag = 1U << 31;
  static constexpr std::uint32_t kLossCountFlag = 1U << 30;
  // Types 1 to 28 are the record's length in words, and 31 is an absolute time.
  static constexpr std::uint32_t kLongRecord = 0;
  static constexpr std::uint32_t kPadding = 29;
  static constexpr std::uint32_t kTimeExtend = 30;

  static std::uint32_t word_at(const std::byte* at) {
    const auto word = load_unaligned<std::uint32_t>(at);
    return kBigEndian ? __builtin_bswap32(word) : word;
  }

  bool take(std::size_t header, std::size_t length, std::uint32_t delta) {
    time_ += delta;
    if (header + length > rest_.size() || time_ >= std::uint64_t{kEndOfTime}) [[unlikely]]
      return finish(true);
    record_ = rest_.subspan(header, length);
    rest_ = rest_.subspan(header + length);
    return true;
  }

  bool finish(bool damaged) {
    damaged_ |= damaged;
    rest_ = {};
    return false;
  }

  FtraceBytes rest_;
  FtraceBytes record_;
  std::uint64_t time_ = 0;
  std::optional<std::uint32_t> lost_;
  bool follows_loss_ = false;
  bool damaged_ = false;
};

using FtracePage = BasicFtracePage<false>;

}  // namespace schedwhy
