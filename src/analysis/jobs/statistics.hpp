#pragma once

#include <algorithm>
#include <vector>

#include "base/fraction.hpp"
#include "base/time.hpp"

namespace schedwhy {

// An estimate looks at about this many values, so that its cost does not grow with the trace.
constexpr std::size_t kSampleSize = 128;

// Returns the step that takes such a sample from `count` values. It is odd, since an even step would see only
// one side of values that alternate.
inline std::size_t sampling_step(std::size_t count) { return count / kSampleSize | 1; }

// Reorders the values. There must be at least one.
inline Nanos quantile(std::vector<Nanos>& values, int percent) {
  const auto at = values.begin() + static_cast<std::ptrdiff_t>((values.size() - 1) * percent / 100);
  std::nth_element(values.begin(), at, values.end());
  return *at;
}

// The median of some times, and their interquartile range. A few stalls change neither.
struct Typical {
  Nanos median = 0;
  Nanos spread = 0;

  // Estimates both from a sample of `value(i)`, for i below `count`.
  template <class Value>
  static Typical of(std::size_t count, Value value) {
    const std::size_t step = sampling_step(count);
    std::vector<Nanos> sample;
    sample.reserve(count / step + 1);
    for (std::size_t i = 0; i < count; i += step) sample.push_back(value(i));
    if (sample.empty()) return {};
    // The median parts the values, so each quartile is sought in only half of them.
    const auto place = [&](std::size_t percent) {
      return sample.begin() + static_cast<std::ptrdiff_t>((sample.size() - 1) * percent / 100);
    };
    const Nanos median = quantile(sample, 50);
    std::nth_element(sample.begin(), place(25), place(50));
    const Nanos lower = *place(25);
    std::nth_element(place(50), place(75), sample.end());
    return {median, *place(75) - lower};
  }
};

// A limit that grows with a time: a share of that time, plus a fixed amount.
struct Tolerance {
  Fraction share;
  Nanos fixed = 0;

  constexpr Nanos of(Nanos time) const { return share.of(time) + fixed; }
};

}  // namespace schedwhy
