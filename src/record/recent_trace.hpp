#pragma once

#include <deque>
#include <memory>

#include "store/trace_writer.hpp"

namespace schedwhy {

// A chunk with a full checkpoint, and the chunks up to the next such one. A trace can start only at a full
// checkpoint, so whole segments are dropped.
struct RecentSegment {
  Nanos start = 0;
  std::size_t bytes = 0;
  std::vector<std::shared_ptr<const std::string>> blocks;
  std::vector<SiteId> sites;  // that its events and checkpoints use, in rising order
};

// The recent past of a capture as it was at one moment. It shares only encoded blocks with the RecentTrace,
// which may go on meanwhile, so another thread can write it.
class RecentWindow {
 public:
  TimeRange range() const { return {info_.start, end_}; }
  // Writes a complete trace. An error holds only the system's message, and does not name the file.
  Result<> write_to(int fd) const;

 private:
  friend class RecentTrace;

  void start_at_first_segment();
  std::vector<SiteId> sites() const;

  TraceInfo info_;
  Nanos end_ = 0;
  std::vector<RecentSegment> segments_;
  std::shared_ptr<const std::string> site_blocks_;
};

// Keeps the most recent part of a capture as encoded chunks, and drops what is older.
class RecentTrace {
 public:
  struct Limits {
    Nanos span = 10 * kSecond;     // it holds at least this much, and at most about an eighth more
    std::size_t bytes = 64 << 20;  // if the span needs more memory than this, it holds less
  };

  // A window should wait this long at most for the names of its sites.
  static constexpr Nanos kLongestWaitForNames = 3 * kSecond;

  // The shortest CaptureOptions::reuse_ids_after with which no id stands for two threads in one window.
  static Nanos id_reuse_delay(Nanos span) { return span + span / 4 + kSecond; }

  RecentTrace(const TraceInfo& info, Limits limits);
  RecentTrace(const RecentTrace&) = delete;

  void add(const Batch& batch);
  // Call it before the last batches of a capture, as for a TraceWriter.
  void set_end(Nanos end);

  // The window ends at the last watermark.
  RecentWindow window();
  // The two parts of `window`, for a caller that waits in between for the names of the sites. The second may
  // shorten the window, to make room for them.
  RecentWindow window_without_sites();
  void add_sites(RecentWindow& window) const;
  Result<> write_to(int fd) { return window().write_to(fd); }

  std::size_t bytes() const { return bytes_; }

 private:
  void keep(std::string_view block, const store::Chunk& chunk);
  bool must_drop_oldest(Nanos now) const;

  TraceInfo info_;
  Limits limits_;
  TraceWriter writer_;
  std::deque<RecentSegment> segments_;
  std::shared_ptr<const StackTable> stacks_;  // Only the capture's thread may read it.
  std::size_t bytes_ = 0;
  Nanos end_ = kEndOfTime;
};

}  // namespace schedwhy
