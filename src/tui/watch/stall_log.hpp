#pragma once

#include <array>
#include <memory>
#include <optional>

#include "query/stalls/stall.hpp"
#include "tui/widgets.hpp"

namespace schedwhy::tui {

// What counts as a stall, besides a missed deadline.
struct StallLimit {
  Nanos queued = 5 * kMillisecond;  // more than the usual tick, which any busy core makes a thread wait

  Nanos blocked() const { return std::max(queued, 10 * kMillisecond); }
  // Kernel threads block in the ordinary course of their work.
  bool broken_by(State state, Nanos length, const ThreadInfo& thread) const {
    return state == State::queued ? length >= queued
                                  : state == State::blocked && length >= blocked() && !thread.kernel;
  }
};

struct StallText {
  std::string cause;  // a few words, with untrusted names
  std::vector<Paragraph> text;
};

struct FeedItem {
  enum class Kind : std::uint8_t { queued, blocked, missed };

  ThreadId id = 0;
  ThreadInfo thread;  // a copy, since the item may outlive the id
  TimeRange range;
  Kind kind = Kind::queued;
  bool ended = true;
  std::optional<JobContext> job = {};
  std::optional<StallText> explanation = {};
  Nanos explained_at = 0;  // how far the trace had come

  bool same_as(const FeedItem& other) const {
    return id == other.id && range.start == other.range.start && kind == other.kind;
  }
};
using FeedItems = std::vector<std::shared_ptr<FeedItem>>;

// The latest and the longest stalls, in bounded memory. Those of other threads never crowd out the targets'.
class StallLog {
 public:
  void add(FeedItem item);
  // Replaces the stalls that have not ended yet.
  void set_ongoing(std::vector<FeedItem> items);

  // Whether a stall of this thread began in the range.
  bool has_within(ThreadId id, TimeRange range, bool target) const;
  // In no order.
  FeedItems items() const;
  // How many are no longer held.
  std::int64_t dropped(bool targets_only) const { return dropped_[1] + (targets_only ? 0 : dropped_[0]); }
  // Grows whenever a stall begins or ends.
  std::uint64_t version() const { return version_; }

 private:
  std::array<FeedItems, 2> ended_;  // by whether the thread is a target
  std::array<std::int64_t, 2> dropped_{};
  FeedItems ongoing_;  // by id
  std::uint64_t version_ = 0;
};

}  // namespace schedwhy::tui
