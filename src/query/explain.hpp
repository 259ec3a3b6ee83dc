#pragma once

#include <functional>

#include "query/findings.hpp"

namespace schedwhy {

struct ExplainQuestion {
  JobOptions jobs = {};
  std::size_t most = 3;
  // With neither of these two, it is about the worst stalls.
  std::optional<std::int64_t> job = {};  // of each selected thread that has a job of that number
  std::optional<Nanos> at = {};          // on the trace's clock
  bool only_notable = false;             // waits that are no stalls are left out, unless they could hide one
  bool with_findings = true;             // with `job` or `at`, they take a pass of their own
};

// The moment that `--at` stands for. A log's time can cover a whole second, and the middle of the worst stall
// in that time is then taken.
Result<Nanos> find_moment(const store::TraceFile& file, Selection selection, const JobOptions& jobs,
                          const TraceTime& at);

// The answer to `explain`. A thousand stalls can have very many causes, so it holds only which they are, and
// explains each when it is handed over. The file must outlive it.
class Explanation {
 public:
  static Result<Explanation> ask(const store::TraceFile& file, const Selection& selection,
                                 const ExplainQuestion& question);

  // Of all its stalls. It is lower than `stall` if nothing was really held up.
  StallRank rank() const { return rank_; }
  bool is_of_moment() const { return is_of_moment_; }
  bool has_stalls() const { return !requests_.empty(); }
  // Whether it begins with a job that made its inferred loop skip a tick.
  bool has_late_frame() const {
    return has_stalls() && requests_.front().job && requests_.front().job->slow.job.skipped_tick;
  }
  // Those of the findings come first, in the same order, and then the others, longest first. Call it once.
  Result<> for_each_stall(const std::function<void(const Stall&)>& take);
  // The list of `find_findings`.
  const std::vector<Finding>& findings() const { return findings_; }

 private:
  explicit Explanation(const store::TraceFile& file) : file_(&file) {}

  Result<> choose_worst(const Summary& summary, const ExplainQuestion& question);
  // Adds what each job's feeder did while it was late with the release.
  void add_late_feeders();
  void add_best(std::vector<StallCandidate> candidates, std::size_t most);

  const store::TraceFile* file_;
  StallRank rank_ = StallRank::stall;
  bool needs_advice_ = true;
  bool is_of_moment_ = false;
  std::vector<StallRequest> requests_;
  std::vector<std::shared_ptr<const Stall>> known_;  // the answers to the first requests, from the findings
  std::vector<Finding> findings_;
};

}  // namespace schedwhy
