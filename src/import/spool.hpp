#pragma once

#include <future>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "import/foreign_event.hpp"

namespace schedwhy::imports {

// Temporary storage for bytes. It uses memory for a small amount, and an unnamed file beyond that.
class Spool {
 public:
  // Returns the offset at which `read` will find the bytes.
  std::uint64_t add(std::string_view bytes);
  void read(std::uint64_t place, std::span<char> room);
  // The first error, with only the system's message. After an error, `read` gives zeros.
  const std::optional<Error>& failure() const { return failure_; }

 private:
  void write(std::string_view bytes);

  Descriptor file_;
  std::uint64_t written_ = 0;
  std::string tail_;
  std::optional<Error> failure_;
};

// An external merge sort. It takes events in any order, and returns them in time order, using little memory.
// Events with equal times keep their order.
class EventSorter {
 public:
  // The caller must set the whole event, which may still hold an earlier one.
  [[gnu::always_inline]] ForeignEvent& add() {
    if (free_ == room_end_) [[unlikely]]
      make_room();
    return *free_++;
  }

  // Waits until the background thread has stored its run. Call this before `failure`.
  void settle() {
    if (storing_.valid()) storing_.get();
  }
  // Returns the next few events, which stay valid until the next call, or none at the end. No event can be
  // added after the first call.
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
  void make_room();
  void end_run();
  void take_until(Run& run, Nanos limit);
  void load(Run& run);

  Spool spool_;
  std::vector<ForeignEvent> pending_;
  ForeignEvent* free_ = nullptr;  // While events are added, `pending_` is unused from here to `room_end_`.
  ForeignEvent* room_end_ = nullptr;
  std::vector<ForeignEvent> full_;
  std::vector<ForeignEvent> spare_;
  std::vector<Run> runs_;
  std::vector<std::uint32_t> heap_;  // of runs
  bool giving_ = false;
  // This is the last member, so that its thread is joined before the others are destroyed.
  std::future<void> storing_;
};

}  // namespace schedwhy::imports
