#include "analysis/jobs/cadence.hpp"

#include <cmath>

namespace schedwhy {

void Cadence::add(std::span<Job> jobs, std::optional<Nanos> deadline, Loop& loop) {
  constexpr std::size_t kRemembered = 64;
  if (recent_.size() > kRemembered) recent_.erase(recent_.begin(), recent_.end() - kRemembered);
  const std::size_t old = recent_.size();
  for (const Job& job : jobs) {
    waits_ += job.waited ? 1 : 0;
    if (last_release_) recent_.push_back(job.release - *last_release_);
    const bool release_is_a_guess = !job.waited && !job.whole();
    last_release_ = release_is_a_guess ? std::nullopt : std::optional(job.release);
  }
  loop.jobs += std::ssize(jobs);

  // The mean is more exact than the median, once pauses and overruns are left out.
  const Typical usual = Typical::of(recent_.size(), [this](std::size_t i) { return recent_[i]; });
  const Nanos tolerance = 3 * usual.spread + usual.median / 50;
  double sum = 0;
  double count = 0;
  double offsets = 0;
  double squares = 0;
  for (const Nanos gap : std::span(recent_).subspan(old)) {
    const auto offset = static_cast<double>(gap - usual.median);
    offsets += offset;
    squares += offset * offset;
    if (std::abs(gap - usual.median) > tolerance) continue;
    sum += static_cast<double>(gap);
    ++count;
  }
  usual_sum_ += sum;
  usual_count_ += count;
  if (const auto added = static_cast<double>(recent_.size() - old); added > 0) {
    const double shift = static_cast<double>(usual.median) + offsets / added - mean_;
    squares_ += squares - offsets * offsets / added + shift * shift * count_ * added / (count_ + added);
    count_ += added;
    mean_ += shift * added / count_;
    loop.jitter = std::llround(std::sqrt(std::max(squares_, 0.0) / count_));
  }
  if (usual_count_ > 0) loop.period = std::llround(usual_sum_ / usual_count_);

  // A loop that has changed its rate is held to the new one.
  const Nanos period = std::abs(usual.median - loop.period) > tolerance ? usual.median : loop.period;
  // Where jobs follow each other with no wait, half of them take longer than the period.
  const bool never_waits = 2 * waits_ < loop.jobs;
  for (Job& job : jobs) job.deadline = deadline.value_or(never_waits ? period + period / 2 : period);
}

}  // namespace schedwhy
