#include "query/review.hpp"

#include "analysis/totals/group_delays.hpp"
#include "base/overlap.hpp"
#include "event/names.hpp"
#include "query/findings.hpp"
#include "query/waits/waits.hpp"
#include "replay/replay.hpp"

namespace schedwhy {
namespace {

// Findings are sought from this long before a review's own time. Otherwise a stall across the boundary could
// be too short on both sides, and the last review could judge totals by a moment.
constexpr Nanos kReviewOverlap = kSecond;
// Nearly every group waits a little behind every other. Less than this in one review earns no row.
constexpr Nanos kLeastTimeForRow = 10 * kMillisecond;
// The capture must keep up, so a review starts no threads.
constexpr std::size_t kReviewWorkers = 1;

// The threads of a trace, in the groups of GroupMetrics.
class ReviewGroups {
 public:
  ReviewGroups(const TraceOutline& trace, GroupMetrics::By by) : trace_(trace) {
    std::unordered_map<std::uint32_t, const ThreadInfo*> leaders;
    for (const ThreadInfo& thread : std::span(trace.threads).subspan(kFirstThread)) {
      if (by == GroupMetrics::By::process && thread.tid == thread.pid) leaders[thread.process] = &thread;
    }
    std::unordered_map<std::string_view, std::size_t> numbers;
    for (const ThreadInfo& thread : trace.threads) {
      const auto leader = leaders.find(thread.process);
      const std::string_view name = group_name(leader != leaders.end() ? *leader->second : thread, by);
      const auto [entry, is_new] = numbers.try_emplace(name, names.size());
      if (is_new) names.emplace_back(name);
      of_thread.push_back(entry->second);
    }
  }

  const std::string& name_for(ThreadId id) const { return names[of_thread[id]]; }
  // The recorder's own waits are its way of keeping out of the way.
  bool is_ours(ThreadId id) const { return trace_.threads[id].recorder && !trace_.threads[id].target; }

  std::vector<std::string> names;
  std::vector<std::size_t> of_thread;

 private:
  const TraceOutline& trace_;
};

// In a running capture, a name may match no thread for a while. Returns nothing if none of the names does.
Result<std::optional<Selection>> select_for_review(const TraceOutline& trace, Filter filter) {
  const Selection watched = TRY(select(trace, Filter()));
  const auto matches_none = [&](const std::string& name) {
    for (ThreadId id = kFirstThread; id < trace.threads.size(); ++id) {
      if (watched.has_thread(id) && matches_thread(trace.threads[id], name)) return false;
    }
    return true;
  };
  if (std::erase_if(filter.threads, matches_none) > 0 && filter.threads.empty())
    return std::optional<Selection>();
  return std::optional<Selection>(TRY(select(trace, filter)));
}

Result<Review::Sums> review_waits(const store::TraceFile& file, const Selection& selection,
                                  const ReviewGroups& groups) {
  const Summary summary = TRY(summarize(file, selection, kReviewWorkers, Summary::Rows::threads));
  const Waits waits = TRY(find_waits(file, summary, {.by = WaitGrouping::kind}, kReviewWorkers));
  Review::Sums sums;
  for (const WaitRow& row : waits.kinds) {
    if (row.idle == true) continue;
    const std::string_view kind =
        row.object.kind == ObjectKind::unknown ? "unknown" : name_of(row.object.kind);
    for (const WaitRow::Waiter& waiter : row.threads) {
      if (groups.is_ours(waiter.thread)) continue;
      sums[{.group = groups.name_for(waiter.thread), .kind = kind, .may_be_idle = !row.idle.has_value()}] +=
          waiter.sum.duration;
    }
  }
  return sums;
}

Result<Review::Sums> review_delays(const store::TraceFile& file, Selection selection,
                                   const ReviewGroups& groups) {
  for (ThreadId id = kFirstThread; id < selection.threads.size(); ++id) {
    if (groups.is_ours(id)) selection.threads[id] = 0;
  }
  GroupDelays delays(file.outline().info.cpu_slots, selection, groups.of_thread);
  TRY(replay(file, chunks_from(file, selection.window.start), delays));
  Review::Sums sums;
  for (const auto& [pair, time] : delays.sums())
    sums[{.group = groups.names[pair.first], .by = groups.names[pair.second]}] = time;
  return sums;
}

bool has_named_group(const ReviewTotals::Rows::value_type& row) {
  return row.first.group != GroupMetrics::kOverflow ||
         (!row.first.by.empty() && row.first.by != GroupMetrics::kOverflow);
}

Review::Key overflow_key(Review::Key key) {
  key.group = GroupMetrics::kOverflow;
  if (!key.by.empty()) key.by = GroupMetrics::kOverflow;
  return key;
}

}  // namespace

bool Reviewer::was_told(const ToldStall& stall) const {
  return std::ranges::any_of(told_, [&stall](const ToldStall& told) {
    return told.tid == stall.tid && told.severity <= stall.severity && overlap(told.range, stall.range) > 0;
  });
}

Result<Review> Reviewer::review(const store::TraceFile& file, Nanos from) {
  const TraceOutline& trace = file.outline();
  Review review{trace.range.clip(from, kEndOfTime)};
  if (review.range.length() <= 0 || trace.threads.size() <= kFirstThread) return review;
  std::optional<Selection> selection = TRY(select_for_review(trace, filter_));
  if (!selection) return review;
  const ReviewGroups groups(trace, options_.by);

  selection->window = review.range;
  if (can_review_waits(trace.info.sees)) review.waits = TRY(review_waits(file, *selection, groups));
  if (can_review_delays(trace.info.sees)) review.delays = TRY(review_delays(file, *selection, groups));

  selection->window = trace.range.clip(from - kReviewOverlap, kEndOfTime);
  const Summary summary = TRY(summarize(file, *selection, kReviewWorkers, Summary::Rows::threads));
  std::vector<ToldStall> stalls;
  for (const Finding& found : TRY(find_findings(file, summary, {options_.jobs, kReviewWorkers}))) {
    if (found.thread && groups.is_ours(*found.thread)) continue;
    bool is_new = true;
    if (found.stall() != nullptr) {
      stalls.push_back({trace.threads[*found.thread].tid, *found.range, found.severity});
      is_new = !was_told(stalls.back());
      if (!is_new && found.range->end <= from) continue;
    }
    const std::string group = found.thread ? groups.name_for(*found.thread) : "";
    review.findings[{.group = group, .kind = found.kind, .severity = found.severity}] += is_new ? 1 : 0;
  }
  told_ = std::move(stalls);
  return review;
}

void ReviewTotals::add(const Review& review) {
  reviewed += review.range.length();
  add_to(findings, review.findings, 0, review.range.end);
  add_to(waits, review.waits, kLeastTimeForRow, review.range.end);
  add_to(delays, review.delays, kLeastTimeForRow, review.range.end);
}

void ReviewTotals::add_to(Rows& rows, const Review::Sums& sums, std::int64_t notable, Nanos now) const {
  const auto count_named = [&rows] {
    return static_cast<std::size_t>(std::ranges::count_if(rows, has_named_group));
  };
  if (count_named() >= most_rows_) {
    std::erase_if(rows, [now](const Rows::value_type& row) {
      return has_named_group(row) && row.second.last_seen < now - GroupMetrics::kUnusedAfter;
    });
  }
  // The free rows go to what matters most.
  std::vector<std::pair<Review::Key, std::int64_t>> ranked(sums.begin(), sums.end());
  std::ranges::stable_sort(ranked, {}, [](const auto& one) {
    return std::tuple(one.first.severity, one.first.may_be_idle, -one.second);
  });
  std::size_t named = count_named();
  for (const auto& [key, amount] : ranked) {
    const bool gets_row = !rows.contains(key) && amount >= notable && named < most_rows_;
    named += gets_row ? 1 : 0;
    Row& row = rows[gets_row || rows.contains(key) ? key : overflow_key(key)];
    row.sum += static_cast<double>(amount);
    if (amount >= notable) row.last_seen = now;
  }
}

}  // namespace schedwhy
