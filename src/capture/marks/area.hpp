#pragma once

#include <sys/types.h>

#include <array>
#include <vector>

#include "capture/marks/layout.hpp"
#include "sys/process.hpp"

namespace schedwhy {

// What one look at a process has brought in.
struct MarkHarvest {
  std::vector<MarkReport> marks;
  std::uint64_t lost = 0;
};

// Whether the process has this uid in any role. Nothing if it is gone or hidden.
std::optional<bool> runs_as(std::uint32_t pid, uid_t uid);

// The memory in which a program leaves its markers. The program can change any of it at any time, so slots
// are copied out before they are looked at, and nothing in it is an index or a size.
class MarkArea {
 public:
  // `file` may be any descriptor, O_PATH too. Nothing unless it is an area that `pid` could have made.
  static std::optional<MarkArea> open(Descriptor file, std::uint32_t pid);

  std::uint32_t pid() const { return pid_; }
  uid_t owner() const { return owner_; }
  std::uint64_t inode() const { return inode_; }
  // The maker's pid in its own namespace, or 0 until the area is ready. A child can hold its parent's area.
  std::uint32_t maker() const;
  // To the second, rounded down.
  Nanos born() const;

  // Markers from before this time are not ours to tell, or to count as lost.
  void start_at(Nanos time) { start_ = last_look_ = time; }
  void skip_what_is_there();
  // Whether a lane has gone round, so that its first markers are gone.
  bool has_wrapped() const;

  // Asks the program for markers, for some seconds. Returns whether it was making them already.
  bool renew_lease(Nanos now);
  // Leaves another recorder the time to renew it.
  void end_lease(Nanos now);

  // Fixes how far the next `read` goes, and returns the number of slots that it would need.
  std::size_t look();
  // Reads at most `budget` slots. What does not fit is lost.
  MarkHarvest read(std::size_t budget);

  // Takes the page faults of one lane that is in use, to spare the program. False if there is none left.
  bool page_in_a_lane();

  // Both as of the last look. After either, there is nothing more to read.
  bool abandoned() const { return abandoned_; }
  bool corrupt() const { return corrupt_; }

 private:
  struct Lane {
    std::uint32_t next = 0;
    std::uint32_t end = 0;
    std::vector<std::uint32_t> unfinished;  // tickets whose threads were interrupted in the middle
    bool paged_in = false;

    std::uint32_t readable() const { return std::min<std::uint32_t>(end - next, schedwhy_lane_slots_); }
  };

  MarkHeader& header() const { return *reinterpret_cast<MarkHeader*>(header_.get()); }
  std::uint32_t next_ticket(std::size_t lane) const;
  std::uint32_t own_second(Nanos time) const;
  void read_slots(std::size_t lane, std::uint32_t first, std::uint32_t count, MarkHarvest& harvest);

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

// How far a time namespace puts the process's clock ahead of ours; 0 if it is gone.
Nanos clock_ahead_of_ours(std::uint32_t pid);

}  // namespace schedwhy
