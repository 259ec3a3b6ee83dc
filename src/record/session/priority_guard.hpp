#pragma once

#include <pthread.h>

#include <memory>
#include <thread>

#include "base/cpu_set.hpp"
#include "base/result.hpp"
#include "record/session/given_scheduling.hpp"
#include "sys/helper_list.hpp"

namespace schedwhy {

// Keeps the recorder at the lowest priority for as long as it keeps up. Its backlog waits in the kernel's
// buffers meanwhile. A thread that is starved cannot raise itself, so the guard has a real-time thread, which
// wakes only when a poll is overdue. Without the right to one, the priority is never lowered.
//
// It governs the calling thread and the listed helpers. The functions are called in the order of their
// declaration, and the destructor puts everything back.
class PriorityGuard {
 public:
  // A deputy governs the main thread of its `parent` too. Others pass 0.
  static Result<std::unique_ptr<PriorityGuard>> start(pid_t parent);
  PriorityGuard(const PriorityGuard&) = delete;
  ~PriorityGuard();

  // For work before the first poll, which runs at the priority that we were given. It is raised if the work
  // takes longer than this.
  void prepare_within(Nanos time);
  void begin_polling(Nanos period);
  // For a capture that samples or counts. It has no buffers to wait in, so a late poll spoils its figures.
  void keep_raised();
  // `backlog` is the share of the fullest buffer that the poll found in use.
  void note_poll(Nanos started, Nanos period, double backlog);
  // Keeps the recorder off these cores, if it has others.
  void avoid(const CpuSet& cores);
  // The work that is left has no deadline, but someone waits for it.
  void end_polling();

 private:
  // All but the last work in short steps.
  enum class Level : std::uint8_t { low, given, raised, real_time, hurried };

  // It lends the guard's priority to a holder that is starved.
  class InheritingMutex {
   public:
    InheritingMutex();
    InheritingMutex(const InheritingMutex&) = delete;
    ~InheritingMutex() { pthread_mutex_destroy(&mutex_); }
    void lock() { pthread_mutex_lock(&mutex_); }
    void unlock() { pthread_mutex_unlock(&mutex_); }

   private:
    pthread_mutex_t mutex_{};
  };

  explicit PriorityGuard(pid_t parent);

  void watch();
  // The caller of each of these holds the lock.
  void on_overdue(Nanos now);
  void set_deadline(Nanos time, Level then);
  void set_level(Level level);
  void set_cores(const cpu_set_t& cores);
  void follow_new_helpers();
  Scheduling scheduling_for(Helper::Kind kind) const;
  template <class Visit>
  void for_each_governed(Visit visit) const;

  const GivenScheduling& given_ = GivenScheduling::get();
  const pid_t loop_;
  const pid_t parent_;
  Descriptor timer_;
  std::thread thread_;
  InheritingMutex mutex_;
  Helpers helpers_{};
  cpu_set_t cores_ = given_.cores;
  Level level_ = Level::given;
  Level lowest_ = Level::given;
  Nanos deadline_ = kEndOfTime;
  Level overdue_level_ = Level::raised;  // the level that the deadline brings
  Nanos period_ = 0;                     // of the polls, or 0 before them
  Nanos raised_until_ = 0;
  Nanos hurried_until_ = 0;
  Nanos unconfined_until_ = 0;
  Nanos last_hurry_ = 0;  // when an overdue poll last brought that level
  bool must_end_ = false;
};

}  // namespace schedwhy
