#include "query/flows/flows.hpp"

#include "analysis/flows/flow_tally.hpp"
#include "analysis/stalls/file_spans.hpp"
#include "base/fraction.hpp"
#include "query/stalls/explain.hpp"
#include "query/stalls/rules.hpp"

namespace schedwhy {
namespace {

// A slow flow takes so many times as long as the median, and is longer by as much as the shortest stall.
constexpr Nanos kTimesMedianOfSlowFlow = 2;
// Any machine delays a flow now and then. The slow ones matter more than the usual ones only if their extra
// time is this share of all, or if the slowest is a freeze of so many times the median.
constexpr Fraction kShareOfSlowFlows{1, 10};
constexpr Nanos kTimesMedianOfFrozenFlow = 10;

LatencyBounds latency_percentile(const FlowTally& tally, int percent) {
  // A histogram's percentile is within this share of the true one, and bounds must hold.
  constexpr Nanos kRounding = 60;
  const bool is_rounded = percent < 100 && tally.lengths.count() > std::int64_t{Histogram::kExactValues};
  const auto of = [percent](const Histogram& all) {
    return percent == 100 ? all.max() : *all.percentile(percent);
  };
  const Nanos least = of(tally.at_least);
  const Nanos most = of(tally.at_most);
  if (tally.inexact == 0) return {most, most, least};
  const Nanos lower = least - (is_rounded ? least / kRounding : 0);
  if (most > FlowTally::kUnbounded / 2) return {lower, std::nullopt, lower};
  return {lower, std::min(most + (is_rounded ? most / kRounding : 0), tally.at_most.max()), lower};
}

// Sums the bands from `least` on, up to those of `beyond`.
template <class Sum>
Sum sum_of_bands(const std::map<Nanos, Sum>& bands, Nanos least, Nanos beyond = kEndOfTime) {
  Sum sum{};
  for (const auto& [band, part] : bands) {
    if (band >= least && band < beyond) sum += part;
  }
  return sum;
}

FlowFocus focus_on_longest(const std::vector<StageTimes>& times, std::int64_t flows) {
  const auto longest = std::ranges::max_element(times, {}, &StageTimes::total);
  Nanos whole = 0;
  for (const StageTimes& one : times) whole += std::max<Nanos>(one.total(), 0);
  return {static_cast<std::size_t>(longest - times.begin()), flows, *longest, whole};
}

// The system call and the innermost function in which the stalled thread was. Each is empty if unknown.
std::pair<std::string_view, std::string_view> code_of_chief(const Stall& stall) {
  const Place* place = stall.chief.place_of(stall.thread);
  if (place == nullptr) return {};
  return {place->call, place->stack.empty() ? std::string_view() : place->stack.front().function};
}

// Makes the report of one route, which has at least one flow.
class FlowReporter {
 public:
  FlowReporter(const FlowTally& tally, FlowReport& report)
      : tally_(tally),
        report_(report),
        median_(*tally.lengths.percentile(50)),
        least_slow_(std::max(kTimesMedianOfSlowFlow * median_, median_ + kShortestStall)) {
    for (const auto& [key, stage] : tally.stages) stages_.push_back(&stage);
    std::ranges::stable_sort(stages_, {}, [](const FlowTally::Stage* stage) {
      return stage->sum_of_places / static_cast<double>(stage->legs);
    });
  }

  void measure() {
    report_.p50 = latency_percentile(tally_, 50);
    report_.p99 = latency_percentile(tally_, 99);
    report_.max = latency_percentile(tally_, 100);
    report_.bars = tally_.lengths.bars();
    const std::int64_t slow = sum_of_bands(tally_.flows_by_band, least_slow_);
    std::vector<StageTimes> extra;
    for (const FlowTally::Stage* stage : stages_) {
      const auto chief =
          std::ranges::max_element(stage->threads, {}, [](const auto& one) { return one.second; });
      report_.stages.push_back({stage->key, chief->first, stage->threads.size(),
                                sum_of_bands(stage->by_band, 0).per(report_.count)});
      usual_.push_back(sum_of_bands(stage->by_band, 0, least_slow_).per(report_.count - slow));
      extra.push_back(sum_of_bands(stage->by_band, least_slow_).per(slow) - usual_.back());
    }
    report_.usual = focus_on_longest(usual_, report_.count - slow);
    if (slow > 0) {
      report_.slow = focus_on_longest(extra, slow);
      const Nanos all_extra = report_.slow->whole * slow;
      report_.slow_ones_matter =
          all_extra >= kShareOfSlowFlows.of(all_extra + report_.usual.whole * report_.count) ||
          tally_.lengths.max() >= std::max(kTimesMedianOfFrozenFlow * median_, kShortestFreeze);
    }
    for (const Flow& flow : tally_.slowest) report_.slowest.push_back({flow, worst_leg_of(flow)});
  }

  Result<> explain(const store::TraceFile& file, FileSpans& spans) {
    for (const SlowFlow& slow : report_.slowest) ask_about(slow.flow.legs[slow.leg]);
    const std::size_t first_usual = requests_.size();
    for (const FlowTally::Sample& sample : stages_[report_.usual.stage]->random) {
      if (!is_slow(sample) && sample.leg.range.length() > 0) ask_about(sample.leg);
    }
    const std::size_t first_slow = requests_.size();
    for (const FlowTally::Sample& sample : stages_[report_.slow.value_or(report_.usual).stage]->longest) {
      if (is_slow(sample) && sample.leg.range.length() > 0) ask_about(sample.leg);
    }
    std::vector<Stall> stalls;
    TRY(explain_stalls(file, requests_,
                       [&stalls](Stall& stall, std::size_t) { stalls.push_back(std::move(stall)); },
                       {.spans = &spans}));
    for (std::size_t place = 0; place < first_usual; ++place) report_.slowest[place].stall = stalls[place];
    choose_example(std::span(stalls).subspan(first_usual, first_slow - first_usual), report_.usual);
    if (report_.slow) choose_example(std::span(stalls).subspan(first_slow), *report_.slow);
    return Ok{};
  }

 private:
  bool is_slow(const FlowTally::Sample& sample) const {
    return FlowTally::band_of(sample.latency) >= least_slow_;
  }
  void ask_about(const FlowLeg& leg) { requests_.push_back({leg.thread, leg.range}); }

  // A flow that is not slow is explained by its longest leg.
  std::size_t worst_leg_of(const Flow& flow) const {
    const auto extra = [&](const FlowLeg& leg) {
      const auto stage = std::ranges::find(report_.stages, leg.stage, &FlowStage::key);
      const Nanos usual = usual_[static_cast<std::size_t>(stage - report_.stages.begin())].total();
      return leg.range.length() - (flow.range.length() >= least_slow_ ? usual : 0);
    };
    return static_cast<std::size_t>(std::ranges::max_element(flow.legs, {}, extra) - flow.legs.begin());
  }

  static void choose_example(std::span<const Stall> samples, FlowFocus& focus) {
    const auto cause_of = [](const Stall& stall) {
      const Place* place = stall.chief.place_of(stall.thread);
      const bool has_object = place != nullptr && place->object.kind != ObjectKind::unknown;
      return std::tuple(stall.verdict, stall.chief.kind, has_object && is_lock(place->object.kind));
    };
    // Of the commonest cause, this prefers the commonest place that is known.
    const auto rank = [&](const Stall& stall) {
      Nanos of_cause = 0;
      Nanos of_call = 0;
      Nanos of_function = 0;
      const auto [call, function] = code_of_chief(stall);
      for (const Stall& other : samples) {
        if (cause_of(other) != cause_of(stall)) continue;
        of_cause += other.chief_group.duration;
        if (code_of_chief(other).first != call) continue;
        of_call += other.chief_group.duration;
        of_function += code_of_chief(other).second == function ? other.chief_group.duration : 0;
      }
      const bool is_known = stall.verdict == Verdict::own_code ? !function.empty() : !call.empty();
      return std::tuple(of_cause, is_known, of_call, !function.empty(), of_function,
                        stall.chief_group.duration);
    };
    if (samples.empty()) return;
    Nanos all = 0;
    for (const Stall& stall : samples) all += stall.range.length();
    focus.example = *std::ranges::max_element(samples, {}, rank);
    focus.has_other_causes = !Stall::is_nearly_all(std::get<0>(rank(*focus.example)), all);
  }

  const FlowTally& tally_;
  FlowReport& report_;
  Nanos median_;
  Nanos least_slow_;
  std::vector<const FlowTally::Stage*> stages_;
  std::vector<StageTimes> usual_;  // by the stage's place
  std::vector<StallRequest> requests_;
};

Nanos time_of_flows(const FlowReport& report) {
  Nanos mean = 0;
  for (const FlowStage& stage : report.stages) mean += stage.mean.total();
  return mean * report.count;
}

}  // namespace

Result<Flows> Flows::ask(const store::TraceFile& file, const Selection& selection, const FlowRequest& request,
                         std::size_t slowest) {
  std::map<std::size_t, FlowTally> tallies;
  Flows flows;
  flows.found = TRY(for_each_flow(file, selection, request, [&](const Flow& flow) {
    tallies.try_emplace(flow.route->number, std::max<std::size_t>(slowest, 1)).first->second.add(flow);
  }));
  FileSpans spans(file);
  for (const FlowRoute& route : flows.found.routes) {
    FlowReport report{&route, flows.found.untimed[route.number]};
    if (const auto tally = tallies.find(route.number); tally != tallies.end()) {
      report.count = tally->second.lengths.count();
      report.inexact = tally->second.inexact;
      FlowReporter reporter(tally->second, report);
      reporter.measure();
      if (file.outline().info.sees.switches) TRY(reporter.explain(file, spans));
    } else if (!route.is_marked || selection.named) {
      if (!selection.named)
        flows.oldest_unended_elsewhere =
            std::max(flows.oldest_unended_elsewhere, report.untimed.oldest_unended);
      continue;
    }
    flows.reports.push_back(std::move(report));
  }
  std::ranges::stable_sort(flows.reports, std::greater(), time_of_flows);
  return flows;
}

}  // namespace schedwhy
