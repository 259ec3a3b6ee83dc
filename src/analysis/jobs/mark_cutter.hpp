#pragma once

#include "analysis/jobs/cutting.hpp"
#include "analysis/jobs/loop_stalls.hpp"
#include "analysis/jobs/usual_wait.hpp"

namespace schedwhy {

// Cuts a thread's time into jobs at its start and end marks. A wait is known only by comparison with those of
// the iterations around it, so jobs come a block at a time, unless `flush` asks for them.
class MarkCutter {
 public:
  // `origin` is the first evidence of the thread. `starts_up`: it was born, or ran exec, in the trace.
  MarkCutter(const Moment& origin, bool starts_up) : origin_(origin), starts_up_(starts_up) {}

  // `since` are the sleeps after the mark before, or those before the first.
  void on_mark(bool is_start, const Moment& mark, Sleeps since, std::vector<Job>& jobs);
  // For a live capture: cuts what has come so far, unless a little more evidence is worth waiting for.
  void flush(Nanos now, std::vector<Job>& jobs);
  // How the time since the last mark looks if the evidence ends here. `since` are the sleeps in it.
  LoopTail tail(Sleeps since, const Ending& ending) const;
  LoopTail finish(Sleeps since, const Ending& ending, std::vector<Job>& jobs);

  Nanos last_mark() const { return last_mark_ ? last_mark_->time : origin_.time; }

 private:
  // One block of intervals is the evidence for one UsualWait.
  struct Block {
    std::vector<MarkInterval> intervals;
    std::size_t waits = 0;  // intervals that can hold one
    std::size_t sleeps = 0;
    std::size_t cut = 0;  // intervals that have become jobs
    std::optional<UsualWait> usual = {};
  };

  void close_block(std::vector<Job>& jobs);
  void cut_all(std::vector<Job>& jobs);
  void cut(Block& block, std::initializer_list<const std::optional<UsualWait>*> nearby,
           std::vector<Job>& jobs);
  void cut(const MarkInterval& interval, const std::optional<ReleaseWait>& wait, std::vector<Job>& jobs);
  void cut_lead_in(const UsualWait& usual, const MarkInterval* second, std::vector<Job>& jobs);
  std::optional<Job> last_job(Sleeps since, const Ending& ending) const;

  Moment origin_;
  bool starts_up_;
  std::optional<Moment> last_mark_;
  bool last_is_start_ = false;
  std::array<Nanos, 2> last_of_kind_{};  // the last end mark and the last start mark
  bool marks_both_ = false;              // the last whole job had a start and an end
  std::optional<MarkInterval> lead_in_;  // up to the first mark, until it is cut

  std::optional<UsualWait> oldest_;  // of the block before these two
  Block older_;
  Block newer_;

  std::optional<Opening> open_;  // the job that the last start mark began
  Habit habit_;
};

}  // namespace schedwhy
