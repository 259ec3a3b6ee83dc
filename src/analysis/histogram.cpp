#include "analysis/histogram.hpp"

#include <utility>

namespace schedwhy {

Nanos Histogram::start_of(std::size_t bucket) {
  const std::size_t shift = std::max<std::size_t>(bucket >> kFineBits, 1) - 1;
  return static_cast<Nanos>(bucket - (shift << kFineBits)) << shift;
}

void Histogram::add_to_bucket(std::size_t bucket, std::uint32_t count) {
  if (buckets_.empty()) first_bucket_ = bucket;
  if (bucket < first_bucket_)
    buckets_.insert(buckets_.begin(), std::exchange(first_bucket_, bucket) - bucket, 0);
  if (bucket - first_bucket_ >= buckets_.size()) buckets_.resize(bucket - first_bucket_ + 1);
  buckets_[bucket - first_bucket_] += count;
}

void Histogram::give_up_exactness() {
  for (const Nanos value : std::exchange(exact_, {})) add_to_bucket(bucket_of(value), 1);
}

void Histogram::add_slowly(Nanos value) {
  if (!buckets_.empty()) return add_to_bucket(bucket_of(value), 1);
  exact_.push_back(value);
  if (exact_.size() > kExactValues) give_up_exactness();
}

void Histogram::merge(const Histogram& other) {
  for (const Nanos value : other.exact_) add(value);
  if (other.buckets_.empty()) return;
  give_up_exactness();
  for (std::size_t i = 0; i < other.buckets_.size(); ++i)
    add_to_bucket(other.first_bucket_ + i, other.buckets_[i]);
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
  for (std::size_t i = 0; i < buckets_.size(); ++i) add_to_bar(start_of(first_bucket_ + i), buckets_[i]);
  bars.erase(bars.begin(), std::ranges::find_if(bars, [](const Bar& bar) { return bar.count > 0; }));
  return bars;
}

}  // namespace schedwhy
