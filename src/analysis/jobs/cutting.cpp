#include "analysis/jobs/cutting.hpp"

#include <cmath>

namespace schedwhy {
namespace {

// Any interrupt makes a gap of several such periods, so it says nothing of skipped sleeps.
constexpr Nanos kShortestPaced = 200 * kMicrosecond;

// When the thread had run for so long, supposing that it ran evenly between two known moments.
Moment when_running_reached(Nanos running, const std::vector<Moment>& known) {
  const auto to = std::ranges::partition_point(known, [=](const Moment& m) { return m.running() < running; });
  if (to == known.begin() || to == known.end()) return to == known.end() ? known.back() : *to;
  Moment moment = to[-1];
  const double share =
      static_cast<double>(running - moment.running()) / static_cast<double>(to->running() - moment.running());
  for (std::size_t i = 0; i < moment.so_far.times.size(); ++i) {
    const auto part =
        static_cast<Nanos>(share * static_cast<double>(to->so_far.times[i] - moment.so_far.times[i]));
    moment.so_far.times[i] += part;
    moment.time += part;
  }
  return moment;
}

// What a job of the rhythm is usually like.
struct Usual {
  Nanos work = 0;
  std::int64_t sleeps = 0;  // 0 if their number varies

  Usual(Sleeps all, const Picks& picks) {
    const auto work_of = [&](std::size_t i) {
      return all[picks[i + 1]].begin.running() - all[picks[i]].begin.running();
    };
    work = std::max<Nanos>(Typical::of(picks.size() - 1, work_of).median, 1);
    const Typical inside =
        Typical::of(picks.size() - 1, [&](std::size_t i) -> Nanos { return picks[i + 1] - picks[i] - 1; });
    sleeps = inside.spread == 0 ? inside.median : 0;
  }
};

// An overrun makes a paced loop skip its sleep. Each iteration that it then catches up on does the usual
// work.
void cut_overrun(Sleeps span, std::int64_t count, const Usual& usual, std::span<const Moment> landmarks,
                 std::vector<Job>& jobs) {
  const Moment& end = span.back().begin;
  std::vector<Moment> known;
  for (auto at = std::ranges::lower_bound(landmarks, span.front().wake, {}, &Moment::time);
       at != landmarks.end() && at->time <= end.time; ++at)
    known.push_back(*at);
  for (std::size_t i = 1; i < span.size(); ++i) {
    const Sleep& before = span[i - 1];
    const Nanos queued =
        std::clamp<Nanos>(before.start - before.wake, 0,
                          span[i].begin.so_far.in(State::queued)-before.begin.so_far.in(State::queued));
    known.insert(known.end(), {before.end(), before.end().after(State::queued, queued), span[i].begin});
  }
  std::ranges::sort(known, {}, &Moment::time);

  Opening opening = Opening::after(span.front());
  const Nanos each = std::min(usual.work, (end.running() - opening.release.running()) / count);
  for (std::int64_t left = count - 1; left >= 0; --left) {
    Nanos running = end.running() - left * each;
    if (left > 0 && usual.sleeps > 0 && std::ssize(span) - 2 == count * usual.sleeps) {
      // The sleeps inside them tell the jobs apart better than their work does.
      const Sleep* last_inside = &span[static_cast<std::size_t>((count - left) * usual.sleeps)];
      const Nanos next_sleep = last_inside[1].begin.running();
      running = std::max((last_inside->begin.running() + next_sleep) / 2, next_sleep - usual.work);
    }
    const Moment boundary = left == 0 ? end : when_running_reached(running, known);
    opening.estimated = true;
    jobs.push_back(opening.until(boundary));
    opening = Opening::at(boundary);
  }
}

// As Opening::after(from).until(to.begin), in place: a ping-pong has a job for every other switch.
void fill_between(const Sleep& from, const Sleep& to, Job& job) {
  job.release = from.wake;
  job.end = to.begin.time;
  job.start = from.start == 0 ? to.begin.time : from.start;
  const auto between = [&](State state) { return to.begin.so_far.in(state)-from.begin.so_far.in(state); };
  job.times = {{between(State::running), between(State::queued),
                between(State::sleeping) - (from.wake_seen ? from.length() : 0), between(State::blocked),
                between(State::stopped), between(State::unknown) - (from.wake_seen ? 0 : from.length())}};
  job.ran_before = from.begin.running();
  job.waited = true;
  job.release_seen = from.wake_seen;
}

}  // namespace

Job Opening::until(const Moment& end) const {
  Job job{release.time, start == 0 ? end.time : std::min(start, end.time), end.time, {}};
  for (std::size_t i = 0; i < job.times.times.size(); ++i)
    job.times.times[i] = end.so_far.times[i] - release.so_far.times[i];
  job.ran_before = release.running();
  job.outside = outside;
  job.estimated = estimated;
  job.waited = waited;
  job.release_seen = release_seen;
  return job;
}

Habit Habit::of(Sleeps inside, Nanos wait) {
  Habit habit{inside.size(), 0, wait};
  for (const Sleep& sleep : inside) habit.longest = std::max(habit.longest, sleep.length());
  return habit;
}

Job cut_last_job(const Opening& opening, Sleeps since, Habit habit, const Ending& ending) {
  std::size_t inside = 0;
  while (inside < std::min(habit.sleeps, since.size()) && since[inside].length() <= 2 * habit.longest)
    ++inside;
  Job job = opening.until(inside < since.size() ? since[inside].begin : ending.moment);
  job.estimated = job.last = true;
  if (inside == since.size()) job.fit = ending.exited ? Job::Fit::at_most : Job::Fit::at_least;
  // A sleep that outlasts the trace may as well be a deadlock in the middle of the job.
  if (inside < since.size() && !ending.exited && since[inside].wake == ending.moment.time && habit.wait > 0 &&
      since[inside].length() > 3 * habit.wait)
    job.fit = Job::Fit::at_least;
  return job;
}

void cut_lead_in(Sleeps sleeps, const Rhythm& rhythm, const Moment& origin, std::span<const Moment> landmarks,
                 std::vector<Job>& jobs) {
  const Picks& picks = rhythm.releases;
  const Usual usual(sleeps, picks);
  if (!rhythm.paced || usual.sleeps == 0) return;
  const Sleep& first_wait = sleeps[picks.front()];
  const Sleep& inside = sleeps[picks.front() + 1];
  const auto before = sleeps.first(picks.front());
  const auto unlike = std::find_if(before.rbegin(), before.rend(), [&](const Sleep& sleep) {
    return sleep.call != inside.call || (sleep.waker != inside.waker && sleep.wake_seen);
  });
  const std::int64_t ticks = (first_wait.wake - origin.time) / rhythm.period + 1;
  const std::int64_t count = std::min<std::int64_t>((unlike - before.rbegin()) / usual.sleeps, ticks);
  if (count < 2) return;
  const Sleeps rest =
      sleeps.first(picks.front() + 1).last(static_cast<std::size_t>(count * usual.sleeps) + 1);
  // Sleeps that come much faster than that are the program's start-up.
  if (first_wait.wake - rest.front().begin.time < (count - 1) * rhythm.period / 4) return;
  std::vector<Sleep> span{rest.data() == sleeps.data() ? Sleep{origin, origin.time, origin.time, {}}
                                                       : rest.data()[-1]};
  span.insert(span.end(), rest.begin(), rest.end());
  const std::size_t first = jobs.size();
  cut_overrun(span, count, usual, landmarks, jobs);
  jobs[first].fit = Job::Fit::at_most;
  jobs[first].waited = false;
}

void cut_by_rhythm(Sleeps sleeps, const Rhythm& rhythm, std::size_t first, std::span<const Moment> landmarks,
                   std::vector<Job>& jobs) {
  const Picks& picks = rhythm.releases;
  const Usual usual(sleeps, picks);
  const Nanos period = rhythm.period;
  const Nanos tolerance = std::min(period / 10, 3 * rhythm.spread + 150 * kMicrosecond);
  for (std::size_t i = std::ranges::lower_bound(picks, first) - picks.begin(); i + 1 < picks.size(); ++i) {
    const Sleep& from = sleeps[picks[i]];
    const Sleep& to = sleeps[picks[i + 1]];
    std::int64_t count = 1;
    if (const Nanos gap = to.wake - from.wake;
        rhythm.paced && period >= kShortestPaced && gap > period + period / 2) {
      const Nanos ticks = (gap + period / 2) / period;
      const Nanos ticks_while_busy = (to.begin.time - from.wake) / period;
      // By the sleeps too, so that a loop which drops its missed ticks is not cut where it shows that it did.
      const std::int64_t by_work = (to.begin.running() - from.begin.running() + usual.work / 2) / usual.work;
      const std::int64_t evident = usual.sleeps > 0 ? (picks[i + 1] - picks[i] - 1) / usual.sleeps : by_work;
      if (std::abs(gap - ticks * period) <= tolerance + ticks * rhythm.spread / 4 ||
          (usual.sleeps > 0 && evident == ticks_while_busy + 1))
        count = std::min(ticks_while_busy + 1, evident);
    }
    if (count > 1) {
      const std::size_t overrun = jobs.size();
      cut_overrun(sleeps.subspan(picks[i], picks[i + 1] - picks[i] + 1), count, usual, landmarks, jobs);
      // With no sleeps to count them, a loop that drops its missed ticks looks like one that catches up.
      if (usual.sleeps == 0) jobs[overrun].split_off = to.begin.time - jobs[overrun].end;
      continue;
    }
    fill_between(from, to, jobs.emplace_back());
  }
}

}  // namespace schedwhy
