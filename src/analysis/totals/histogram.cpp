#include "analysis/totals/histogram.hpp"

#include <numeric>
#include <utility>

#include "analysis/index/coder.hpp"

namespace schedwhy {

Nanos Histogram::start_of(std::size_t bucket) {
  const std::size_t shift = std::max<std::size_t>(bucket >> kFineBits, 1) - 1;
  return static_cast<Nanos>(bucket - (shift << kFineBits)) << shift;
}

// Makes room for these buckets. It grows by a few doublings at a time, since growing copies all the buckets.
void Histogram::cover(std::size_t first, std::size_t last) {
  constexpr std::size_t kStep = 4 << kFineBits;
  first -= first % kStep;
  if (buckets_.empty()) first_bucket_ = first;
  if (first < first_bucket_)
    buckets_.insert(buckets_.begin(), std::exchange(first_bucket_, first) - first, 0);
  const std::size_t size = last - last % kStep + kStep - first_bucket_;
  if (last >= first_bucket_ && size > buckets_.size()) buckets_.resize(size);
}

void Histogram::give_up_exactness() {
  if (exact_.empty()) return;
  const auto [least, most] = std::ranges::minmax(exact_);
  cover(bucket_of(least), bucket_of(most));
  for (const Nanos value : std::exchange(exact_, {})) ++buckets_[bucket_of(value) - first_bucket_];
}

void Histogram::add_slowly(Nanos value) {
  // A histogram with this many values is likely to get more, so it allocates once for all the exact ones.
  constexpr std::size_t kFewValues = 8;
  if (exact_.size() == kFewValues) exact_.reserve(kExactValues + 1);
  exact_.push_back(value);
  if (!buckets_.empty() || exact_.size() > kExactValues) give_up_exactness();
}

void Histogram::merge(const Histogram& other) {
  for (const Nanos value : other.exact_) add(value);
  if (other.buckets_.empty()) return;
  give_up_exactness();
  cover(other.first_bucket_, other.first_bucket_ + other.buckets_.size() - 1);
  std::uint32_t* ours = &buckets_[other.first_bucket_ - first_bucket_];
  for (const std::uint32_t count : other.buckets_) *ours++ += count;
  count_ += other.count_;
  max_ = std::max(max_, other.max_);
}

std::optional<Nanos> Histogram::percentile(int percent) const {
  if (count_ == 0) return std::nullopt;
  std::int64_t rank = std::max<std::int64_t>((count_ * percent + 99) / 100, 1);
  if (buckets_.empty()) {
    std::vector<Nanos> sorted = exact_;
    std::ranges::sort(sorted);
    return sorted[static_cast<std::size_t>(rank - 1)];
  }
  for (std::size_t i = 0; i < buckets_.size(); ++i) {
    rank -= buckets_[i];
    if (rank <= 0)
      return std::min(max_, (start_of(first_bucket_ + i) + start_of(first_bucket_ + i + 1) - 1) / 2);
  }
  return max_;
}

std::vector<Histogram::Bar> Histogram::bars() const {
  std::vector<Bar> bars{{0, 1, 0}};
  const auto add_to_bar = [&bars](Nanos value, std::int64_t count) {
    const auto bar = static_cast<std::size_t>(std::bit_width(static_cast<std::uint64_t>(value)));
    while (bars.size() <= bar) bars.push_back({bars.back().to, 2 * bars.back().to, 0});
    bars[bar].count += count;
  };
  for (const Nanos value : exact_) add_to_bar(value, 1);
  for (std::size_t i = 0; i < buckets_.size(); ++i) {
    if (buckets_[i] != 0) add_to_bar(start_of(first_bucket_ + i), buckets_[i]);
  }
  bars.erase(bars.begin(), std::ranges::find_if(bars, [](const Bar& bar) { return bar.count > 0; }));
  return bars;
}

void Histogram::code(Coder& coder) {
  coder(buckets_, first_bucket_, max_, exact_);
  if (!coder.reads()) return;
  const std::size_t most = bucket_of(kEndOfTime);
  coder.expect(first_bucket_ < most && buckets_.size() < most - first_bucket_ &&
               (buckets_.empty() || exact_.empty()) && exact_.size() <= kExactValues);
  for (const Nanos value : exact_) coder.expect_time(value);
  count_ = std::accumulate(buckets_.begin(), buckets_.end(), std::int64_t{std::ssize(exact_)});
}

}  // namespace schedwhy
