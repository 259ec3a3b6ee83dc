#include "query/explain.hpp"

#include "query/stalls/explain.hpp"
#include "query/stalls/moment.hpp"
#include "query/stalls/ranking.hpp"
#include "query/stalls/search.hpp"
#include "query/stalls/search_hints.hpp"

namespace schedwhy {

Result<Explanation> Explanation::ask(const store::TraceFile& file, const Selection& selection,
                                     const ExplainQuestion& question) {
  Explanation answer(file);
  if (!question.job && !question.at) {
    TRY(answer.choose_worst(selection, question));
    return answer;
  }
  answer.add_best(TRY(question.job ? candidates_of_job(file, selection, question.jobs, *question.job)
                                   : candidates_at(file, selection, question.jobs, *question.at)),
                  question.most);
  // The user chose these, so they are shown as stalls whatever their length.
  answer.rank_ = StallRank::stall;
  if (question.with_findings)
    answer.findings_ = TRY(find_findings(file, TRY(summarize(file, selection)), {question.jobs}));
  return answer;
}

Result<> Explanation::choose_worst(const Selection& selection, const ExplainQuestion& question) {
  const TraceOutline& trace = file_->outline();
  std::unique_ptr<Tally> tally = start_tally(trace, selection);
  const std::size_t most = std::max(question.most, kCandidatesForFindings);
  const StallSearch search = TRY(StallSearch::run(*file_, selection, {question.jobs, most, 0, tally.get()}));
  const Summary summary = TRY(finish_summary(trace, selection, std::move(tally), Summary::Rows::threads));
  findings_ = findings_in_totals(summary);
  std::vector<StallCandidate> others = search.ranked(summary, kCandidatesForFindings);
  // The findings must be those of `summary`, so they use the search only where that would.
  worst_ = needs_stall_search(*file_, summary, question.jobs)
               ? WorstStall::choose(summary, others)
               : WorstStall::choose(summary, longest_waits(summary));

  if (most > kCandidatesForFindings) others = search.ranked(summary, most);
  for (const WorstStall& worst : worst_) {
    StallRequest& request = requests_.emplace_back(worst.candidate.request());
    std::erase_if(others, [&request](const StallCandidate& other) {
      const bool is_same = other.thread == request.thread && other.range == request.range;
      if (is_same) request.job = other.job;
      return is_same;
    });
  }
  add_best(std::move(others), question.most);
  if (rank_ == StallRank::short_wait && question.one_short_wait) {
    shown_ = std::min<std::size_t>(shown_, 1);
    requests_.resize(shown_);
  }
  return Ok{};
}

void Explanation::add_best(std::vector<StallCandidate> candidates, std::size_t most) {
  sort_by_rank(candidates);
  if (requests_.empty()) rank_ = candidates.empty() ? StallRank::short_wait : candidates.front().rank;
  needs_advice_ = rank_ != StallRank::short_wait;
  for (const StallCandidate& candidate : candidates) {
    if (candidate.rank != rank_ || requests_.size() >= most) break;
    requests_.push_back(candidate.request());
  }
  shown_ = std::min(requests_.size(), most);
}

Result<> Explanation::for_each_stall(const std::function<void(const Stall&)>& take) {
  return explain_stalls(*file_, requests_, [&](Stall& stall, std::size_t place) {
    if (!needs_advice_) stall.advice.clear();
    if (place < shown_) take(stall);
    if (place >= worst_.size()) return;
    worst_[place].explained(std::move(stall));
    findings_.insert(findings_.begin() + static_cast<std::ptrdiff_t>(place), Finding::of(worst_[place]));
  });
}

}  // namespace schedwhy
