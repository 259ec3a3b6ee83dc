#pragma once

#include <compare>
#include <concepts>
#include <cstdint>

namespace schedwhy {

// A share in integers, for thresholds such as "a fifth of the period". It has no rounding errors, so every
// machine gets the same answer.
class Fraction {
 public:
  constexpr Fraction(std::integral auto part, std::integral auto whole)
      : part_(static_cast<std::int64_t>(part)), whole_(static_cast<std::int64_t>(whole)) {}

  // Returns this share of `amount`, rounded towards zero.
  template <std::integral T>
  constexpr T of(T amount) const {
    return amount * static_cast<T>(part_) / static_cast<T>(whole_);
  }

  // Nothing is divided, so a whole of 0 is allowed here.
  constexpr std::weak_ordering operator<=>(const Fraction& other) const {
    return part_ * other.whole_ <=> other.part_ * whole_;
  }

 private:
  std::int64_t part_;
  std::int64_t whole_;
};

}  // namespace schedwhy
