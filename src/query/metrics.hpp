#pragma once

#include <array>
#include <map>
#include <unordered_map>

#include "analysis/jobs/live_jobs.hpp"

namespace schedwhy {

// Running totals of the selected threads by process name or cgroup, for a monitoring system.
class GroupMetrics : public Observer {
 public:
  enum class By : std::uint8_t { process, cgroup };
  struct Options {
    By by = By::process;
    std::size_t most_groups = 100;  // kOverflow included
    JobOptions jobs = {};
  };

  static constexpr std::string_view kOverflow = "(other)";
  // A group must be idle for this long before it is dropped, since that resets its counters.
  static constexpr Nanos kUnusedAfter = 900 * kSecond;
  // The upper bounds of the histogram of waits. Dashboards depend on them, so they must not change.
  static constexpr std::array<Nanos, 12> kBounds{10 * kMicrosecond,  100 * kMicrosecond,  500 * kMicrosecond,
                                                 kMillisecond,       2500 * kMicrosecond, 5 * kMillisecond,
                                                 10 * kMillisecond,  25 * kMillisecond,   50 * kMillisecond,
                                                 100 * kMillisecond, 250 * kMillisecond,  kSecond};

  struct Jobs {
    std::int64_t count = 0;
    std::int64_t missed = 0;
  };
  struct Group {
    void merge(const Group& other);

    std::array<std::int64_t, kBounds.size() + 1>
        waits{};  // each wait counts under the lowest bound that holds it
    // In seconds, since the sum of many threads can outgrow 64 bits of nanoseconds.
    double queued = 0;
    double throttled = 0;
    Jobs marked;
    Jobs inferred;
    Nanos longest_open_wait = 0;
    Nanos last_used = 0;
  };
  using Groups = std::map<std::string, Group, std::less<>>;  // by name, which is untrusted bytes

  // The answer at one moment. It is valid until the next batch.
  struct Reading {
    By by = By::process;
    const Groups* groups = nullptr;
    std::int64_t gaps = 0;
  };

  GroupMetrics(const TraceOutline& trace, const Selection& selection, const Options& options);
  GroupMetrics(const GroupMetrics&) = delete;

  void follow(const std::vector<ThreadState>& threads, const std::vector<CoreState>& cores);
  void pass_time(Nanos now) { jobs_.pass_time(now); }
  void finish(Nanos end) { jobs_.finish(end); }

  void on_event(const Event& event, const Batch& batch);
  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause);
  void on_gap(const Event& event) { gaps_ += selection_.window.contains(event.time) ? 1 : 0; }

  // The totals up to the last watermark. If the groups have overflowed, those that have long been idle are
  // dropped to make room.
  Reading read();

 private:
  struct Member {
    std::string name;         // of the group that it would make
    std::uint32_t leads = 0;  // the process, if it is the main thread
  };

  void describe(ThreadId id, const ThreadInfo& thread);
  void count_jobs(const Loop& loop, std::span<const Job> jobs);
  Group& group_of(ThreadId id);

  const TraceOutline& trace_;
  const Selection& selection_;
  Options options_;
  const std::vector<ThreadState>* threads_ = nullptr;
  std::vector<Member> members_;                          // by id
  std::unordered_map<std::uint32_t, ThreadId> leaders_;  // by process
  LiveJobs jobs_;
  Groups groups_;
  bool overflowed_ = false;
  std::int64_t gaps_ = 0;
};

// The name of a thread's group. By process, it is that of the main thread.
std::string_view group_name(const ThreadInfo& thread, GroupMetrics::By by);

}  // namespace schedwhy
