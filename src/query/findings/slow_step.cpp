// The bottleneck of a command that ends.
#include <numeric>

#include "analysis/index/stored_result.hpp"
#include "analysis/waits/critical_path.hpp"
#include "base/fraction.hpp"
#include "query/findings/bottleneck.hpp"
#include "query/findings/evidence.hpp"
#include "replay/replay.hpp"

namespace schedwhy {
namespace {

// Each wake-up copies a sum for every step, so only the groups that worked most or lived longest are steps.
constexpr std::size_t kStepsByWork = 12;
constexpr std::size_t kStepsByLife = 8;
// A slow step has this share of the wall time, and less than so many other cores work beside it.
constexpr Fraction kShareOfSlowStep{2, 5};
constexpr Fraction kCoresBesideSlowStep{1, 2};
// The idle time of the cores must be this share of the step's.
constexpr Fraction kIdleBesideSlowStep{1, 2};
// A command can use several cores if it does so for this long, and for this share of the rest of its time.
constexpr Nanos kLeastParallelTime = 20 * kMillisecond;
constexpr Fraction kParallelShareOfRest{1, 4};
// A stage that reads the step's output must work for this share of the step's time. One that only logs does
// not.
constexpr Fraction kWorkOfNextStage{1, 50};
// There is nothing to tell if the command's own threads have this share of the path.
constexpr Fraction kShareOfPlainCommand{9, 10};
// A build has few switches for each thread. Threads that chatter have many, and their path says little.
constexpr std::int64_t kMostSwitchesOfStep = 200;

struct CommandRun {
  ThreadId root = 0;
  TimeRange life;
};

// Returns the command, if the selection has all of it from its start to its end.
std::optional<CommandRun> find_command_run(const FindingEvidence& evidence) {
  const Summary& summary = evidence.summary;
  const TraceOutline& trace = *summary.trace;
  if (trace.info.command.empty() || !trace.info.has_targets || !evidence.shows_waits()) return std::nullopt;
  std::optional<CommandRun> run;
  std::size_t targets = 0;
  for (ThreadId id = kFirstThread; id < trace.threads.size(); ++id) {
    if (!trace.threads[id].target) continue;
    const Totals* totals = summary.tally->totals_of(id);
    if (totals == nullptr) return std::nullopt;
    if (totals->life.end == 0) continue;
    ++targets;
    if (!run || totals->life.start < run->life.start) run = {id, totals->life};
  }
  if (!run || targets < 2) return std::nullopt;
  run->life = trace.range.clip(run->life.start, run->life.end);
  const bool is_whole = summary.selection.window.clip(run->life.start, run->life.end) == run->life;
  return is_whole && run->life.length() >= kNoticeableCost ? run : std::nullopt;
}

bool may_have_slow_step(const FindingEvidence& evidence, const CommandRun& run) {
  const Summary& summary = evidence.summary;
  Nanos busy = 0;
  bool has_children = false;
  for (const SummaryRow& row : summary.threads) {
    if (!row.info->target) continue;
    has_children |= row.info->process != summary.trace->threads[run.root].process;
    if (is_always_busy(summary, *row.totals))
      busy += row.totals->in(State::running) + row.totals->in(State::blocked);
  }
  const Nanos least = kShareOfSlowStep.of(run.life.length());
  return has_children && busy >= least && evidence.idle_core_time() >= kIdleBesideSlowStep.of(least);
}

bool is_path_worth_a_pass(const FindingEvidence& evidence, const CommandRun& run) {
  const Summary& summary = evidence.summary;
  const bool is_quiet = summary.overall.voluntary <= kMostSwitchesOfStep * std::ssize(summary.threads);
  return evidence.is_small() || (evidence.affords_notes() && is_quiet) || may_have_slow_step(evidence, run);
}

// Returns the group of each step. The first step stands for all other groups.
std::vector<std::uint8_t> choose_steps(const TraceOutline& trace, const ThreadGroups& groups) {
  std::vector<std::uint8_t> steps{ThreadGroups::kRest};
  for (std::size_t number = 1; number < groups.groups.size(); ++number) {
    if (trace.threads[groups.groups[number].chief].target) steps.push_back(static_cast<std::uint8_t>(number));
  }
  if (steps.size() <= 1 + kStepsByWork + kStepsByLife) return steps;
  std::ranges::stable_sort(std::span(steps).subspan(1 + kStepsByWork), std::greater(),
                           [&groups](std::uint8_t number) { return groups.groups[number].lifetime; });
  steps.resize(1 + kStepsByWork + kStepsByLife);
  return steps;
}

// The path of one command, and what is needed to judge it.
class CommandPath {
 public:
  CommandPath(FindingEvidence& evidence, const CommandRun& run)
      : evidence_(evidence),
        trace_(*evidence.summary.trace),
        groups_(evidence.groups()),
        run_(run),
        group_of_step_(choose_steps(trace_, groups_)),
        step_of_(steps_by_thread()) {}

  Result<std::optional<Bottleneck>> find() {
    const store::TraceFile& file = evidence_.file;
    path_ = std::make_unique<CriticalPath>(TRY(stored_observer(
        file, "critical path",
        [this] { return CriticalPath(trace_, run_.root, step_of_, group_of_step_.size()); },
        [&](CriticalPath& blank) { return replay(file, chunks_from(file, 0), blank); }, run_.root, step_of_,
        group_of_step_.size())));
    Bottleneck::OfCommand command{run_.life.length(), 0, list_steps()};
    if (command.steps.empty() || !command.steps.front().thread || is_plain(command))
      return std::optional<Bottleneck>();
    const Bottleneck::Step slow = command.steps.front();
    const ThreadId chief = slow.thread.value_or(run_.root);
    if (is_pacing(slow, chief)) return std::optional<Bottleneck>();
    command.most_gain = most_gain_from(slow, step_of_[chief]);
    const bool is_problem = ran_alone(slow, chief) && TRY(held_others_back(slow, chief));
    Bottleneck found{{.kind = "bottleneck",
                      .severity = is_problem ? Severity::problem : Severity::note,
                      .thread = run_.root,
                      .by = chief,
                      .victims = {{run_.root, slow.duration}},
                      .object = slow.kind == StepKind::running ? WaitObject() : slow.place.object,
                      // Every command has a longest step, so a note has cost nothing.
                      .cost = is_problem ? slow.duration : 0,
                      .duration = slow.duration},
                     slow,
                     std::move(command)};
    return std::optional(std::move(found));
  }

 private:
  std::vector<std::uint8_t> steps_by_thread() const {
    std::vector<std::uint8_t> by_group(groups_.groups.size());
    for (std::size_t step = 0; step < group_of_step_.size(); ++step)
      by_group[group_of_step_[step]] = static_cast<std::uint8_t>(step);
    std::vector<std::uint8_t> steps(groups_.of.size());
    std::ranges::transform(groups_.of, steps.begin(),
                           [&by_group](std::uint8_t group) { return by_group[group]; });
    return steps;
  }

  std::vector<Bottleneck::Step> list_steps() const {
    std::vector<Bottleneck::Step> steps;
    for (std::size_t step = 0; step < path_->path().size(); ++step) {
      const ThreadGroups::Group& group = groups_.groups[group_of_step_[step]];
      for (std::size_t number = 0; number < kStepKinds; ++number) {
        const auto kind = static_cast<StepKind>(number);
        const Nanos time = path_->path()[step].in(kind);
        if (time == 0) continue;
        const bool runs = kind == StepKind::running;
        steps.push_back(
            {step == 0 ? std::nullopt : std::optional(group.chief), group.threads,
             group.has_only_main_threads, kind, time,
             step == 0 ? Place()
                       : find_place(trace_, path_->sites_of(step, kind), runs ? group.running : time, runs)});
      }
    }
    std::ranges::stable_sort(steps, std::greater(), &Bottleneck::Step::duration);
    return steps;
  }

  bool is_plain(const Bottleneck::OfCommand& command) const {
    const auto& own = path_->path()[step_of_[run_.root]].by_kind;
    return std::reduce(own.begin(), own.end()) >= kShareOfPlainCommand.of(command.wall);
  }

  // A program that keeps time by its own timers takes as long as it means to. A `sleep` in a script does not
  // count as one.
  bool is_pacing(const Bottleneck::Step& slow, ThreadId chief) const {
    return slow.kind == StepKind::timer &&
           (trace_.threads[chief].process == trace_.threads[run_.root].process ||
            evidence_.summary.tally->totals_of(chief)->voluntary >= kFewestSteadyWaits);
  }

  // Without the step, the command still takes as long as its busiest other thread runs, and as long as all
  // cores need for the other work.
  Nanos most_gain_from(const Bottleneck::Step& slow, std::uint8_t step) const {
    Nanos busiest = 0;
    Nanos all = 0;
    for (const SummaryRow& row : evidence_.summary.threads) {
      if (!row.info->target || row.totals->life.end > run_.life.end ||
          (slow.kind == StepKind::running && step_of_[row.id] == step))
        continue;
      busiest = std::max(busiest, row.totals->in(State::running));
      all += row.totals->in(State::running);
    }
    const Nanos least_wall = std::max(busiest, all / std::max<Nanos>(std::ssize(trace_.cpus.list()), 1));
    return std::clamp<Nanos>(run_.life.length() - least_wall, 0, slow.duration);
  }

  bool ran_alone(const Bottleneck::Step& slow, ThreadId chief) const {
    const CriticalPath::Step& step = path_->path()[step_of_[chief]];
    return (slow.kind == StepKind::running || slow.kind == StepKind::io) &&
           slow.duration >= kNoticeableCost && slow.duration >= kShareOfSlowStep.of(run_.life.length()) &&
           groups_.groups[groups_.of[chief]].is_busy &&
           step.beside < kCoresBesideSlowStep.of(step.in(StepKind::running) + step.in(StepKind::io)) &&
           evidence_.idle_core_time() >= kIdleBesideSlowStep.of(slow.duration);
  }

  // Whether the command has other stages that waited for the step, or has shown that it can use more cores. A
  // parent that only waits for the step's exit is neither, and nor is the client of a busy server.
  Result<bool> held_others_back(const Bottleneck::Step& slow, ThreadId chief) const {
    const FindingEvidence::Graph& graph = *TRY(evidence_.graph());
    bool has_stage = false;
    for (const SummaryRow& row : evidence_.summary.threads) {
      if (!row.info->target || row.info->process == trace_.threads[chief].process) continue;
      WaitSeries as_stage;
      WaitSeries as_client;
      bool writes = false;
      for (const auto& [edge, series] : graph.of(row.id)) {
        if (edge.group != groups_.of[chief] || edge.state != State::sleeping) continue;
        (is_wait_of_client(edge) ? as_client : as_stage).add(series);
        writes |= edge.call == WaitCall::write ||
                  has_work(evidence_.summary.idle.role_at(row.id, edge.site, edge.call));
      }
      if (as_client.count >= kFewestSteadyWaits && 2 * as_client.time > slow.duration) return false;
      has_stage |= is_steady(as_stage) && 2 * as_stage.time > slow.duration &&
                   (writes || row.totals->in(State::running) >= kWorkOfNextStage.of(slow.duration));
    }
    return has_stage ||
           path_->parallel_time() >=
               std::max(kLeastParallelTime, kParallelShareOfRest.of(run_.life.length() - slow.duration));
  }

  bool is_wait_of_client(const WaitGraph::Edge& edge) const {
    const Site& site = trace_.site(edge.site);
    if (site.object.kind == ObjectKind::poll)
      return trace_.stacks->texts[site.call].starts_with("epoll") ||
             (!site.object.name.empty() && !site.object.name.starts_with("pipe:"));
    return site.object.kind == ObjectKind::socket || edge.call == WaitCall::receive;
  }

  FindingEvidence& evidence_;
  const TraceOutline& trace_;
  const ThreadGroups& groups_;
  CommandRun run_;
  std::vector<std::uint8_t> group_of_step_;
  std::vector<std::uint8_t> step_of_;   // by id
  std::unique_ptr<CriticalPath> path_;  // `find` makes it.
};

}  // namespace

Result<std::optional<Bottleneck>> find_slow_step(FindingEvidence& evidence) {
  const std::optional<CommandRun> run = find_command_run(evidence);
  if (!run || !is_path_worth_a_pass(evidence, *run)) return std::optional<Bottleneck>();
  return CommandPath(evidence, *run).find();
}

}  // namespace schedwhy
