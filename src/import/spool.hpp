#pragma once

#include <future>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "import/foreign_event.hpp"

namespace schedwhy::imports {

// Bytes that are put aside: in memory while they are few, then in a nameless file.
class Spool {
 public:
  // Returns their place.
  std::uint64_t add(std::string_view bytes);
  void read(std::uint64_t place, std::span<char> room);
  // With the system's words alone. After a failure, what is read is zeros.
  const std::optional<Error>& failure() const { return failure_; }

 private:
  void write(std::string_view bytes);

  Descriptor file_;
  std::uint64_t written_ = 0;
  std::string tail_;
  std::optional<Error> failure_;
};

// Takes events in any order and gives them back by time, in little memory. Ties keep their order.
class EventSorter {
 public:
  ForeignEvent& add() {
    if (pending_.size() == kRunLength) [[unlikely]]
      end_run();
    return pending_.emplace_back();
  }

  // Waits for what is being put aside on another core. `failure` needs that first.
  void settle() {
    if (storing_.valid()) storing_.get();
  }
  // The next few, which last until the next call. Empty at the end. Nothing can be added any more.
  std::span<const ForeignEvent> next();
  const std::optional<Error>& failure() const { return spool_.failure(); }

 private:
  static constexpr std::size_t kRunLength = 1 << 15;

  struct Run {
    Nanos time = 0;  // of its next event
    std::uint64_t place = 0;
    std::size_t unread = 0;
    std::vector<ForeignEvent> loaded = {};
    std::size_t used = 0;
  };

  void sort(std::vector<ForeignEvent>& events);
  void end_run();
  void load(Run& run);

  Spool spool_;
  std::vector<ForeignEvent> pending_;
  std::vector<ForeignEvent> full_;
  std::vector<ForeignEvent> spare_;
  std::vector<Run> runs_;
  std::vector<std::uint32_t> heap_;  // of runs
  bool giving_ = false;
  std::future<void> storing_;  // last, so that it is waited for before the rest is destroyed
};

}  // namespace schedwhy::imports
