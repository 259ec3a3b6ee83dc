#pragma once

#include <array>
#include <memory>
#include <vector>

#include "decode/event_builder.hpp"

namespace schedwhy::imports {

// A value for each tid, found without hashing.
template <class T>
class TidTable {
 public:
  [[gnu::always_inline]] T& operator[](Tid tid) {
    std::unique_ptr<Page>& page = pages_[tid % EventBuilder::kTidLimit / kPageSize];
    if (!page) [[unlikely]]
      allocate(page);
    return (*page)[tid % kPageSize];
  }

  // Visits every tid in an allocated page, so it includes unused tids with default values.
  template <class Visit>
  void each(Visit visit) {
    for (std::size_t index = 0; index < pages_.size(); ++index) {
      for (std::size_t at = 0; pages_[index] && at < kPageSize; ++at)
        visit(static_cast<Tid>(index * kPageSize + at), (*pages_[index])[at]);
    }
  }

 private:
  static constexpr std::size_t kPageSize = 512;
  using Page = std::array<T, kPageSize>;

  [[gnu::noinline]] static void allocate(std::unique_ptr<Page>& page) { page = std::make_unique<Page>(); }

  std::vector<std::unique_ptr<Page>> pages_ =
      std::vector<std::unique_ptr<Page>>(EventBuilder::kTidLimit / kPageSize);
};

}  // namespace schedwhy::imports
