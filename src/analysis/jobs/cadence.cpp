#include "analysis/jobs/cadence.hpp"

#include <cmath>

namespace schedwhy {

namespace {

// The narrowest range that holds two fifths of the gaps. A stall is followed by many short ones, which would
// pull a median's spread wide open.
Typical densest(const std::vector<Nanos>& gaps) {
  constexpr std::size_t kSample = 128;
  std::vector<Nanos> sample;
  for (std::size_t i = 0; i < gaps.size(); i += gaps.size() / kSample | 1) sample.push_back(gaps[i]);
  if (sample.size() < 10) return Typical::of(sample.size(), [&](std::size_t i) { return sample[i]; });
  std::ranges::sort(sample);
  const std::size_t width = 2 * sample.size() / 5;
  // Short gaps are close together for no other reason than being short.
  const auto relative = [&](std::size_t at) {
    return static_cast<double>(sample[at + width] - sample[at] + 1) / static_cast<double>(sample[at] + 1);
  };
  std::size_t best = 0;
  for (std::size_t at = 1; at + width < sample.size(); ++at)
    best = relative(at) <= relative(best) ? at : best;
  return {sample[best + width / 2], sample[best + width] - sample[best]};
}

}  // namespace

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
  const Typical usual = densest(recent_);
  const Nanos tolerance = 4 * usual.spread + usual.median / 50;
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
  // Nothing is timed so finely. Such a loop just goes as fast as it can.
  const bool unpaced = loop.boundaries == Boundaries::inferred && period < 50 * kMicrosecond;
  for (Job& job : jobs)
    job.deadline = deadline.value_or(unpaced ? 0 : never_waits ? period + period / 2 : period);
}

}  // namespace schedwhy
