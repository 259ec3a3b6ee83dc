#include "pipeline/explain_stalls.hpp"

#include <deque>
#include <numeric>

#include "analysis/explain/explain.hpp"
#include "analysis/explain/stall_analysis.hpp"
#include "pipeline/excerpt.hpp"

namespace schedwhy {
namespace {

// Stalls that overlap are read together.
struct Group {
  std::vector<std::size_t> places;  // of its requests, in order
  std::vector<Excerpt::Stretch> stretches;
};

std::vector<Group> group_by_time(std::span<const StallRequest> requests) {
  std::vector<std::size_t> by_time(requests.size());
  std::iota(by_time.begin(), by_time.end(), 0);
  std::ranges::sort(by_time, {}, [&](std::size_t place) { return requests[place].range.start; });
  std::vector<Group> groups;
  Nanos end = 0;
  for (const std::size_t place : by_time) {
    const StallRequest& request = requests[place];
    if (groups.empty() || request.range.start > end) groups.emplace_back();
    end = std::max(end, request.range.end);
    groups.back().places.push_back(place);
    groups.back().stretches.push_back({request.thread, request.range});
  }
  for (Group& group : groups) std::ranges::sort(group.places);
  return groups;
}

// The analyses of consecutive requests. When they outgrow their memory, the last are left to the next round.
class Round {
 public:
  Round(std::span<const StallRequest> requests, std::size_t first, const ExplainLimits& limits)
      : first_(first), most_memory_(limits.analyses) {
    for (const StallRequest& request : requests)
      memory_ += analyses_.emplace_back(request.thread, request.range, limits.chains).memory();
  }

  bool has_work_in(const Group& group) const {
    return std::ranges::any_of(group.places,
                               [this](std::size_t place) { return has(place) && !at(place).done(); });
  }

  Result<> pass_over(const Group& group, const Excerpt& excerpt) {
    change_each(group, [](StallAnalysis& analysis) { analysis.begin_pass(); });
    return excerpt.pass([&](const History& history, Nanos known_until) {
      bool wants_more = false;
      change_each(group, [&](StallAnalysis& analysis) {
        analysis.read(history, known_until);
        wants_more |= analysis.wants_more_of_pass();
      });
      return wants_more;
    });
  }

  std::size_t size() const { return analyses_.size(); }
  const StallAnalysis& at(std::size_t place) const { return analyses_[place - first_]; }

 private:
  bool has(std::size_t place) const { return place >= first_ && place - first_ < size(); }

  template <class Change>
  void change_each(const Group& group, Change change) {
    for (const std::size_t place : group.places) {
      if (!has(place)) continue;
      StallAnalysis& analysis = analyses_[place - first_];
      memory_ -= analysis.memory();
      change(analysis);
      memory_ += analysis.memory();
      for (; memory_ > most_memory_ && size() > 1; analyses_.pop_back()) memory_ -= analyses_.back().memory();
    }
  }

  std::size_t first_;
  std::size_t most_memory_;
  std::size_t memory_ = 0;
  std::deque<StallAnalysis> analyses_;
};

}  // namespace

Result<> explain_stalls(const store::TraceFile& file, std::span<const StallRequest> requests,
                        const TakeStall& take, const ExplainLimits& limits) {
  const std::vector<Group> groups = group_by_time(requests);
  std::optional<Excerpt> excerpt;
  const Group* excerpted = nullptr;
  std::size_t attempted = requests.size();
  for (std::size_t place = 0; place < requests.size();) {
    Round round(requests.subspan(place, std::min(attempted, requests.size() - place)), place, limits);
    for (const Group& group : groups) {
      while (round.has_work_in(group)) {
        if (std::exchange(excerpted, &group) != &group) {
          excerpt.reset();
          excerpt = TRY(Excerpt::read(file, group.stretches, limits.slice_items));
        }
        TRY(round.pass_over(group, *excerpt));
      }
    }
    for (const std::size_t end = place + round.size(); place < end; ++place) {
      Stall stall = describe_stall(file.outline(), round.at(place), requests[place].job);
      take(stall, place);
    }
    // What a round leaves over is work lost, so the next attempts only a few more than this one finished.
    attempted = round.size() + round.size() / 4 + 1;
  }
  return Ok{};
}

Result<Stall> explain_in_file(const store::TraceFile& file, ThreadId thread, TimeRange range,
                              std::optional<JobContext> job) {
  const StallRequest request{thread, range, job};
  Stall explained;
  TRY(explain_stalls(file, {&request, 1},
                     [&](Stall& stall, std::size_t /*place*/) { explained = std::move(stall); }));
  return explained;
}

}  // namespace schedwhy
