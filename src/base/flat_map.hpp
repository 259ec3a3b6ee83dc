#pragma once

#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

namespace schedwhy {

// A map for the loops that see every event. A search of std::unordered_map takes a division and two cache
// misses, which is as much as all else that such a loop does. The key 0 is not allowed.
template <class Value>
class FlatMap {
 public:
  // Returns null if the key is missing.
  [[gnu::always_inline]] const Value* find(std::uint64_t key) const {
    const Slot& slot = slots_[place_of(key)];
    return slot.key == 0 ? nullptr : &slot.value;
  }

  Value& operator[](std::uint64_t key) {
    // Half of the slots stay empty, so that a search soon ends.
    if (2 * size_ >= slots_.size()) grow();
    Slot& slot = slots_[place_of(key)];
    size_ += std::exchange(slot.key, key) == 0 ? 1 : 0;
    return slot.value;
  }

 private:
  struct Slot {
    std::uint64_t key = 0;
    Value value = {};
  };
  // A small map is kept nearly empty, because each collision is a branch that is hard to predict.
  static constexpr std::size_t kLeastSlots = 2048;

  [[gnu::always_inline]] std::size_t place_of(std::uint64_t key) const {
    constexpr std::uint64_t kSpread = 0x9e37'79b9'7f4a'7c15;
    auto place = static_cast<std::size_t>((key ^ key >> 32) * kSpread >> shift_);
    while (slots_[place].key != key && slots_[place].key != 0) place = (place + 1) & (slots_.size() - 1);
    return place;
  }

  void grow() {
    std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(2 * slots_.size()));
    --shift_;
    for (Slot& slot : old) {
      if (slot.key != 0) slots_[place_of(slot.key)] = std::move(slot);
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(kLeastSlots);
  int shift_ = 64 - std::countr_zero(kLeastSlots);
  std::size_t size_ = 0;
};

}  // namespace schedwhy
