#pragma once

#include "analysis/jobs/inference.hpp"

// The rules that turn sleeps into jobs.

namespace schedwhy {

// Where a job begins.
struct Opening {
  Moment release;
  Nanos start = 0;
  bool waited = false;
  bool release_seen = true;
  bool estimated = false;
  Nanos outside = 0;  // see Job

  static Opening after(const Sleep& sleep) { return {sleep.end(), sleep.start, true, sleep.wake_seen}; }
  static Opening at(const Moment& moment) { return {moment, moment.time}; }
  Job until(const Moment& end) const;
};

// The sleeps inside a job, as a guide to a neighbour that lacks a boundary.
struct Habit {
  std::size_t sleeps = 0;
  Nanos longest = 0;
  Nanos wait = 0;  // the sleep that followed it, if that is known

  static Habit of(Sleeps inside, Nanos wait = 0);
};

// Where the evidence of a thread ends.
struct Ending {
  Moment moment;
  bool exited = false;
};

// A job that no boundary follows. `since` are all the sleeps after its opening.
Job cut_last_job(const Opening& opening, Sleeps since, Habit habit, const Ending& ending);

// A paced loop that starts behind has no wait until it has caught up. The sleeps inside its jobs count them.
void cut_lead_in(Sleeps sleeps, const Rhythm& rhythm, const Moment& origin, std::span<const Moment> landmarks,
                 std::vector<Job>& jobs);

// The jobs that lie between the rhythm's waits, from the one after `sleeps[first]`. `landmarks` are more
// moments, in order, which help to place a boundary that has no sleep.
void cut_by_rhythm(Sleeps sleeps, const Rhythm& rhythm, std::size_t first, std::span<const Moment> landmarks,
                   std::vector<Job>& jobs);

}  // namespace schedwhy
