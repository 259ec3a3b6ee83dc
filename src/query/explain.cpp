#include "query/explain.hpp"

#include "query/stalls/explain.hpp"
#include "query/stalls/moment.hpp"
#include "query/stalls/ranking.hpp"
#include "query/stalls/search.hpp"
#include "query/warnings.hpp"

namespace schedwhy {

Result<Nanos> find_moment(const store::TraceFile& file, Selection selection, const JobOptions& jobs,
                          const TraceTime& at) {
  const TraceOutline& trace = file.outline();
  const TimeRange meant = TRY(locate_time(trace, "--at", at));
  if (meant.start >= trace.range.end || std::max(meant.end, meant.start + 1) <= trace.range.start)
    return outside_of_trace(trace, "--at", at);
  selection.window = selection.window.clip(meant.start, meant.end);
  if (selection.window.length() == 0) return meant.start;
  // A finding's time is cut to the millisecond, so its stall has begun only at the end of that.
  if (meant.length() <= kMillisecond) return selection.window.end - 1;
  const Summary summary = TRY(summarize(file, selection, 0, Summary::Rows::threads));
  const std::vector<StallCandidate> worst = TRY(search_for_stalls(file, summary, {jobs, 1}));
  const bool has_stall = !worst.empty() && worst.front().rank == StallRank::stall;
  const TimeRange range = has_stall
                              ? selection.window.clip(worst.front().range.start, worst.front().range.end)
                              : selection.window;
  return range.start + range.length() / 2;
}

Result<Explanation> Explanation::ask(const store::TraceFile& file, const Selection& selection,
                                     const ExplainQuestion& question) {
  Explanation answer(file);
  if (question.job && !question.with_findings) {
    answer.add_best(TRY(candidates_of_job(file, selection, question.jobs, *question.job)), question.most);
    answer.add_late_feeders();
    return answer;
  }
  const Summary summary = TRY(summarize(file, selection, 0, Summary::Rows::threads));
  if (!question.job && !question.at) {
    TRY(answer.choose_worst(summary, question));
    return answer;
  }
  answer.add_best(TRY(question.job ? candidates_of_job(file, selection, question.jobs, *question.job)
                                   : candidates_at(file, summary, question.jobs, *question.at)),
                  question.most);
  if (question.job) answer.add_late_feeders();
  answer.is_of_moment_ = question.at.has_value();
  // The user chose these, so they are shown as stalls whatever their length.
  const bool are_idle = !answer.requests_.empty() && answer.requests_.front().idle;
  answer.rank_ = are_idle ? StallRank::other_wait : StallRank::stall;
  if (question.with_findings) answer.findings_ = TRY(find_findings(file, summary, {question.jobs}));
  return answer;
}

Result<> Explanation::choose_worst(const Summary& summary, const ExplainQuestion& question) {
  std::optional<StallSearch> wide;
  if (question.most > kCandidatesForFindings)
    wide = TRY(StallSearch::run(*file_, summary, {question.jobs, question.most}));
  std::vector<StallCandidate> others =
      wide ? wide->ranked(summary, kCandidatesForFindings)
           : TRY(search_for_stalls(*file_, summary, {question.jobs, kCandidatesForFindings}));
  findings_ = TRY(find_findings(*file_, summary, {.jobs = question.jobs, .with_code = true}, others));

  if (wide) others = wide->ranked(summary, question.most);
  for (const Finding& finding : findings_) {
    if (finding.stall() == nullptr || requests_.size() == question.most) continue;
    const WorstStall& worst = std::get<WorstStall>(finding.facts);
    StallRequest& request = requests_.emplace_back(worst.candidate.request());
    const bool had_job = request.job.has_value();
    std::erase_if(others, [&request](const StallCandidate& other) {
      const bool is_same = other.thread == request.thread && other.range == request.range;
      if (is_same) request.job = other.job;
      return is_same;
    });
    if (known_.size() + 1 == requests_.size() && had_job == request.job.has_value())
      known_.push_back(worst.stall);
  }
  bool may_matter = summary.selection.named || could_hide_stall(*summary.trace);
  // A job that made its loop skip a tick is worth showing, even if it may be ordinary work.
  const auto skipped_tick = [](const StallCandidate& one) {
    return one.job && one.job->slow.job.skipped_tick && one.job->slow.number > 1;
  };
  if (question.only_notable && !may_matter && std::ranges::any_of(others, skipped_tick)) {
    std::erase_if(others, [&](const StallCandidate& one) {
      return one.rank != StallRank::stall && !skipped_tick(one);
    });
    may_matter = true;
  }
  add_best(std::move(others), question.most);
  if (question.only_notable && rank_ != StallRank::stall && (rank_ == StallRank::short_wait || !may_matter))
    requests_.clear();
  return Ok{};
}

void Explanation::add_best(std::vector<StallCandidate> candidates, std::size_t most) {
  sort_by_rank(candidates);
  // A thread that had nothing to do comes last among its rank.
  std::ranges::stable_sort(candidates, std::greater(),
                           [](const StallCandidate& one) { return std::pair(one.rank, !one.idle); });
  if (requests_.empty()) rank_ = candidates.empty() ? StallRank::short_wait : candidates.front().rank;
  needs_advice_ = rank_ != StallRank::short_wait;
  for (const StallCandidate& candidate : candidates) {
    if (candidate.rank != rank_ || requests_.size() >= most) break;
    requests_.push_back(candidate.request());
  }
}

void Explanation::add_late_feeders() {
  for (std::size_t place = 0, jobs = requests_.size(); place < jobs; ++place) {
    const std::optional<JobContext>& context = requests_[place].job;
    if (!context || context->slow.job.release_delay == 0) continue;
    const Job job = context->slow.job;
    requests_.push_back({job.feeder, {job.release - job.release_delay, job.release}});
  }
}

Result<> Explanation::for_each_stall(const std::function<void(const Stall&)>& take) {
  for (const std::shared_ptr<const Stall>& stall : known_) take(*stall);
  return explain_stalls(*file_, std::span(requests_).subspan(known_.size()),
                        [&](Stall& stall, std::size_t /*place*/) {
                          if (!needs_advice_ || stall.idle) stall.advice.clear();
                          take(stall);
                        });
}

}  // namespace schedwhy
