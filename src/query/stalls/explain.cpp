#include "query/stalls/explain.hpp"

#include <deque>
#include <map>
#include <numeric>

#include "analysis/live/span_log.hpp"
#include "analysis/profile/collector.hpp"
#include "analysis/stalls/file_spans.hpp"
#include "analysis/stalls/sliced_history.hpp"
#include "analysis/stalls/stall_analysis.hpp"
#include "query/stalls/core_speed.hpp"
#include "query/stalls/verdict.hpp"
#include "replay/replay.hpp"

namespace schedwhy {
namespace {

// Stalls that overlap are read together.
struct Group {
  std::vector<std::size_t> places;  // of its requests, in order
  std::vector<SlicedHistory::ThreadRange> ranges;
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
    groups.back().ranges.push_back({request.thread, request.range});
  }
  for (Group& group : groups) std::ranges::sort(group.places);
  return groups;
}

// The analyses of consecutive requests. When they outgrow their memory, the last are left to the next round.
class Round {
 public:
  Round(std::span<const StallRequest> requests, std::size_t first, const ExplainOptions& options)
      : first_(first), most_memory_(options.analyses) {
    for (const StallRequest& request : requests)
      memory_ += analyses_.emplace_back(request.thread, request.range, options.chains).memory();
  }

  bool has_work_in(const Group& group) const {
    return std::ranges::any_of(group.places,
                               [this](std::size_t place) { return has(place) && !at(place).done(); });
  }

  Result<> pass_over(const Group& group, const SlicedHistory& sliced) {
    change_each(group, [](StallAnalysis& analysis) { analysis.begin_pass(); });
    return sliced.pass([&](const History& history, Nanos known_until) {
      bool wants_more = false;
      change_each(group, [&](StallAnalysis& analysis) {
        analysis.read(history, known_until);
        wants_more |= analysis.wants_more_of_pass();
      });
      return wants_more;
    });
  }

  Result<SpanNames> find_spans(FileSpans& file) const {
    SpanNames spans;
    for (const StallAnalysis& analysis : analyses_) ask_for_spans(analysis, spans);
    TRY(file.answer(spans));
    return spans;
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

// One profile for each request.
Result<ProfileCollector> collect_stacks(const store::TraceFile& file,
                                        std::span<const StallRequest> requests) {
  std::vector<ProfileCollector::Scope> scopes;
  for (const StallRequest& request : requests)
    scopes.push_back({request.thread, request.range, scopes.size()});
  ProfileCollector collector(file.outline(), scopes);
  TRY(replay(file, chunks_from(file, 0), collector));
  return collector;
}

StallCode code_of(const TraceOutline& trace, const ProfileCollector& stacks, std::size_t place) {
  StallCode code;
  if (trace.info.sampling.off_core)
    code.waited_in = find_code_places(trace, stacks.profile(place, ProfileKind::off_cpu));
  Profile on_core = stacks.profile(place, ProfileKind::on_cpu);
  code.samples = on_core.samples;
  code.ran = find_code_places(trace, std::move(on_core));
  return code;
}

// Reads the speeds that stalls are held against. All stalls of a loop share a typical job, which is read
// once.
class OtherSpeeds {
 public:
  OtherSpeeds(const store::TraceFile& file, std::size_t slice_items)
      : file_(file), slice_items_(slice_items) {}

  Result<std::vector<RunSpeed>> beside(const StallRequest& request, const RunSpeed& speed) {
    std::vector<RunSpeed> speeds;
    for (const StallRequest& other : times_to_compare_speed(file_.outline(), request, speed)) {
      const std::tuple key(other.thread, other.range.start, other.range.end);
      if (!known_.contains(key)) known_.emplace(key, TRY(read({other.thread, other.range})));
      speeds.push_back(known_.at(key));
    }
    return speeds;
  }

 private:
  Result<RunSpeed> read(const SlicedHistory::ThreadRange& job) const {
    Attribution attribution(job.thread, job.range, CauseTable::kMostChains);
    const SlicedHistory sliced = TRY(SlicedHistory::read(file_, {&job, 1}, slice_items_));
    TRY(sliced.pass([&](const History& history, Nanos known_until) {
      if (known_until > job.range.start) attribution.advance(history, known_until);
      return !attribution.done();
    }));
    return attribution.speed();
  }

  const store::TraceFile& file_;
  std::size_t slice_items_;
  std::map<std::tuple<ThreadId, Nanos, Nanos>, RunSpeed> known_;
};

}  // namespace

Result<> explain_stalls(const store::TraceFile& file, std::span<const StallRequest> requests,
                        const TakeStall& take, const ExplainOptions& options) {
  const TraceOutline& trace = file.outline();
  std::optional<ProfileCollector> stacks;
  if (options.with_code && trace.info.sampling.has_stacks() && !requests.empty())
    stacks.emplace(TRY(collect_stacks(file, requests)));
  const std::vector<Group> groups = group_by_time(requests);
  std::optional<SlicedHistory> sliced;
  FileSpans own_spans(file);
  FileSpans& file_spans = options.spans != nullptr ? *options.spans : own_spans;
  OtherSpeeds other_speeds(file, options.slice_items);
  const Group* excerpted = nullptr;
  std::size_t attempted = requests.size();
  for (std::size_t place = 0; place < requests.size();) {
    Round round(requests.subspan(place, std::min(attempted, requests.size() - place)), place, options);
    for (const Group& group : groups) {
      while (round.has_work_in(group)) {
        if (std::exchange(excerpted, &group) != &group) {
          sliced.reset();
          sliced = TRY(SlicedHistory::read(file, group.ranges, options.slice_items));
        }
        TRY(round.pass_over(group, *sliced));
      }
    }
    SpanNames spans;
    if (trace.counts.marks > 0) spans = TRY(round.find_spans(file_spans));
    for (const std::size_t end = place + round.size(); place < end; ++place) {
      const std::vector<RunSpeed> speeds = TRY(other_speeds.beside(requests[place], round.at(place).speed()));
      Stall stall = judge_stall(trace, requests[place], round.at(place), spans, speeds,
                                stacks ? code_of(trace, *stacks, place) : StallCode());
      take(stall, place);
    }
    // What a round leaves over is work lost, so the next attempts only a few more than this one finished.
    attempted = round.size() + round.size() / 4 + 1;
  }
  return Ok{};
}

Result<Stall> explain_stall(const store::TraceFile& file, const StallRequest& request) {
  Stall explained;
  TRY(explain_stalls(file, {&request, 1},
                     [&](Stall& stall, std::size_t /*place*/) { explained = std::move(stall); }));
  return explained;
}

Stall explain_stall(const History& history, const StallRequest& request, const SpanLog* spans) {
  StallAnalysis analysis(request.thread, request.range);
  analysis.read(history, kAllKnown);
  SpanNames names;
  if (spans != nullptr) {
    ask_for_spans(analysis, names);
    spans->answer(history, names);
  }
  std::vector<RunSpeed> speeds;
  for (const StallRequest& other : times_to_compare_speed(history.trace(), request, analysis.speed())) {
    Attribution attribution(other.thread, other.range, CauseTable::kMostChains);
    attribution.advance(history, kAllKnown);
    speeds.push_back(attribution.speed());
  }
  return judge_stall(history.trace(), request, analysis, names, speeds);
}

}  // namespace schedwhy
