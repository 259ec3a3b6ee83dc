#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/time.hpp"

namespace schedwhy {

class Coder;

// A distribution of durations in bounded memory. It is exact for the first few values. After that it has 32
// buckets for each doubling, which keeps a percentile within 1.6%. The result does not depend on the order of
// adding and merging.
class Histogram {
 public:
  static constexpr std::size_t kExactValues = 128;

  struct Bar {
    Nanos from = 0;
    Nanos to = 0;
    std::int64_t count = 0;
  };

  [[gnu::always_inline]] void add(Nanos value) {
    ++count_;
    max_ = std::max(max_, value);
    const std::size_t at = bucket_of(value) - first_bucket_;
    if (at < buckets_.size()) [[likely]] {
      ++buckets_[at];
    } else {
      add_slowly(value);
    }
  }
  void merge(const Histogram& other);

  std::int64_t count() const { return count_; }
  Nanos max() const { return max_; }
  // Returns the smallest value that is not exceeded by `percent` of all values.
  std::optional<Nanos> percentile(int percent) const;
  // Returns one bar for each doubling, from the first that is used to the last.
  std::vector<Bar> bars() const;

  void code(Coder& coder);

 private:
  static constexpr int kFineBits = 5;  // each doubling has 2^5 buckets

  static std::size_t bucket_of(Nanos value) {
    const auto bits = static_cast<std::uint64_t>(value);
    const int shift = static_cast<int>(std::bit_width(bits | 1U << kFineBits)) - kFineBits - 1;
    return (static_cast<std::size_t>(shift) << kFineBits) + static_cast<std::size_t>(bits >> shift);
  }
  static Nanos start_of(std::size_t bucket);

  void add_slowly(Nanos value);
  void cover(std::size_t first, std::size_t last);
  void give_up_exactness();

  std::vector<std::uint32_t> buckets_;
  std::size_t first_bucket_ = 0;
  std::int64_t count_ = 0;
  Nanos max_ = 0;
  std::vector<Nanos> exact_;  // all values, while there are no buckets
};

}  // namespace schedwhy
