#pragma once

#include <map>
#include <tuple>

#include "query/findings/keys.hpp"
#include "query/metrics.hpp"

// Findings and idle waits can be judged only with hindsight. So the metrics have a review every few seconds,
// which puts the questions of `summary` and `waits` to a trace of the recent past.

namespace schedwhy {

// A review also reads this much before its own time, to learn the threads' habits.
constexpr Nanos kReviewContext = 5 * kSecond;

// The time between two reviews. In a briefer trace, much shorter stalls would count as problems. A longer one
// would hold too many events.
inline Nanos review_period(Nanos wanted) { return std::clamp(wanted, 2 * kSecond, 10 * kSecond); }

// What one review has found.
struct Review {
  // The names of groups are untrusted bytes. A field that does not apply is empty.
  struct Key {
    std::string group;
    std::string by = {};         // the group that had the core
    std::string_view kind = {};  // of a finding, or of a wait's object
    Severity severity = Severity::note;
    bool may_be_idle = false;

    bool operator<(const Key& other) const {
      return std::tie(severity, may_be_idle, group, by, kind) <
             std::tie(other.severity, other.may_be_idle, other.group, other.by, other.kind);
    }
  };
  using Sums = std::map<Key, std::int64_t>;

  TimeRange range;     // the part of the time asked for that the trace held
  Sums findings = {};  // how many are new, which is 0 for a stall that goes on
  Sums waits = {};     // in nanoseconds, like the next
  Sums delays = {};
};

// Reviews one stretch of a capture after another.
class Reviewer {
 public:
  Reviewer(Filter filter, const GroupMetrics::Options& options)
      : filter_(std::move(filter)), options_(options) {}

  // Reviews the time from `from` to the end of the trace.
  Result<Review> review(const store::TraceFile& file, Nanos from);

 private:
  // The ids of threads differ from one trace to the next.
  struct ToldStall {
    std::uint32_t tid = 0;
    TimeRange range;
    Severity severity = Severity::note;
  };

  bool was_told(const ToldStall& stall) const;

  Filter filter_;
  GroupMetrics::Options options_;
  std::vector<ToldStall> told_;  // by the last review
};

// The sums of all reviews so far, in a bounded number of rows.
class ReviewTotals {
 public:
  struct Row {
    double sum = 0;       // a count or nanoseconds, which can outgrow 64 bits
    Nanos last_seen = 0;  // the end of the last review in which it was notable
  };
  using Rows = std::map<Review::Key, Row>;

  // Each table gets this many rows for named groups. The rest is added up under GroupMetrics::kOverflow.
  explicit ReviewTotals(std::size_t most_rows) : most_rows_(most_rows) {}

  void add(const Review& review);

  Rows findings;
  Rows waits;
  Rows delays;
  Nanos reviewed = 0;
  Nanos unreviewed = 0;  // A review was skipped or has failed, or its trace was too short.

 private:
  void add_to(Rows& rows, const Review::Sums& sums, std::int64_t notable, Nanos now) const;

  std::size_t most_rows_;
};

// What the source must see for a table to mean anything.
inline bool can_review_waits(const Sight& sees) { return sees.sites; }
inline bool can_review_delays(const Sight& sees) { return sees.other_threads; }

}  // namespace schedwhy
