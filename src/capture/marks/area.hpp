#pragma once

#include <sys/types.h>

#include <array>
#include <vector>

#include "capture/marks/layout.hpp"
#include "sys/process.hpp"

namespace schedwhy {

// The markers that one read of a process's area returned.
struct MarkBatch {
  std::vector<MarkReport> marks;
  std::uint64_t lost = 0;
};

// Whether the uid is the process's real, effective, saved or filesystem uid. Returns nullopt if the process
// is gone or hidden.
std::optional<bool> runs_as(std::uint32_t pid, uid_t uid);

// The shared memory into which a program writes its markers. The program can change any of it at any time. So
// slots are copied before they are checked, and no value in the area is trusted as an index or a size.
class MarkArea {
 public:
  // `file` may be any descriptor, even one with O_PATH. Returns nullopt unless it is an area that `pid` could
  // have made.
  static std::optional<MarkArea> open(Descriptor file, std::uint32_t pid);

  std::uint32_t pid() const { return pid_; }
  uid_t owner() const { return owner_; }
  std::uint64_t inode() const { return inode_; }
  // Returns the pid of the process that made the area, in that process's own namespace, or 0 until the area
  // is ready. It can differ from the holder's, since a child can hold its parent's area.
  std::uint32_t writer() const;
  // When the area was made, rounded down to a second.
  Nanos born() const;

  // Markers from before this time are neither reported nor counted as lost.
  void start_at(Nanos time) { start_ = last_look_ = time; }
  void skip_what_is_there();
  // Whether a lane has wrapped around, so that its first markers are overwritten.
  bool has_wrapped() const;

  // Asks the program to write markers for the next few seconds. Returns whether it was writing them already.
  bool renew_lease(Nanos now);
  // Lets the lease run out after a second, which gives any other recorder time to renew it.
  void end_lease(Nanos now);

  // Sets the point at which the next `read` stops, and returns the number of slots up to there.
  std::size_t look();
  // Reads at most `budget` slots. Markers beyond the budget count as lost.
  MarkBatch read(std::size_t budget);

  // Touches the pages of one lane that is in use, so that we take the page faults and the program does not.
  // Returns false if no such lane is left.
  bool page_in_a_lane();

  // Both give the state at the last `look`. Once either is true, there is nothing more to read.
  bool abandoned() const { return abandoned_; }
  bool corrupt() const { return corrupt_; }

 private:
  struct Lane {
    std::uint32_t next = 0;
    std::uint32_t end = 0;
    // The tickets of slots whose writers were interrupted halfway. They are read again later.
    std::vector<std::uint32_t> unfinished;
    bool paged_in = false;

    std::uint32_t readable() const { return std::min<std::uint32_t>(end - next, schedwhy_lane_slots_); }
  };

  MarkHeader& header() const { return *reinterpret_cast<MarkHeader*>(header_.get()); }
  std::uint32_t next_ticket(std::size_t lane) const;
  std::uint32_t own_second(Nanos time) const;
  void read_slots(std::size_t lane, std::uint32_t first, std::uint32_t count, MarkBatch& batch);

  Descriptor file_;
  Mapping header_;
  std::optional<WatchedProcess> process_;
  std::array<Lane, schedwhy_lanes_> lanes_;
  std::uint32_t pid_ = 0;
  uid_t owner_ = 0;
  std::uint64_t inode_ = 0;
  Nanos clock_ahead_ = 0;
  Nanos start_ = 0;
  Nanos last_look_ = 0;
  bool can_test_lock_ = false;
  bool abandoned_ = false;
  bool corrupt_ = false;
};

// Returns how far a time namespace puts the process's clock ahead of ours, or 0 if the process is gone.
Nanos clock_ahead_of_ours(std::uint32_t pid);

}  // namespace schedwhy
