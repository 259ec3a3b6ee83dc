#include "query/stat/counts.hpp"

#include <cmath>
#include <unordered_map>

namespace schedwhy {
namespace {

// The exit usage is cut to microseconds, so it may be this share of what was seen and still be whole.
constexpr double kWholeExitUsage = 0.999;
// Counters count as removed if the targets ran more than twice as long as they covered, and this much more.
// The margin keeps the start and the end of a short run from looking like that.
constexpr Nanos kRemovedCountersMargin = 20 * kMillisecond;
// The parts of a counter are read one after the other, so their times can differ by one part in this many.
constexpr std::uint64_t kReadingSkewDivisor = 1000;

Figure counted_figure(std::int64_t amount, std::string from) {
  Figure figure;
  figure.amount = static_cast<double>(amount);
  figure.from = std::move(from);
  return figure;
}

// Gives the figure this status, unless it has a worse one or there is no caveat. If this function is inlined,
// GCC 12 warns falsely on 32-bit Arm.
[[gnu::noinline]] Figure with_caveat(Figure figure, Figure::Status status, const Caveat& caveat) {
  if (!caveat || status <= figure.status) return figure;
  figure.status = status;
  figure.caveat = caveat;
  return figure;
}

void add_activity(ThreadActivity& sum, const ThreadActivity& thread) {
  sum.running += thread.running;
  sum.queued += thread.queued;
  sum.voluntary += thread.voluntary;
  sum.involuntary += thread.involuntary;
  sum.migrations += thread.migrations;
  sum.cores.add(thread.cores);
}

std::optional<Figure> from_threads(Measure measure, const ThreadActivity& sums, const Activity& activity) {
  const auto seen = [&](std::int64_t amount, bool visible = true,
                        Caveat::Kind unless_visible = Caveat::Kind::none) {
    const Figure figure = counted_figure(amount, activity.source);
    if (!visible) return with_caveat(figure, Figure::Status::not_counted, {unless_visible});
    return sums.cut_short ? with_caveat(figure, Figure::Status::incomplete, activity.missed) : figure;
  };
  if (activity.source.empty()) return std::nullopt;
  switch (measure) {
    case Measure::task_clock: return seen(sums.running, activity.sees_times, Caveat::Kind::needs_sched_info);
    case Measure::switches: return seen(sums.voluntary + sums.involuntary);
    case Measure::voluntary: return seen(sums.voluntary);
    case Measure::involuntary: return seen(sums.involuntary);
    case Measure::migrations:
      return seen(sums.migrations, activity.sees_migrations, Caveat::Kind::needs_sched_debug);
    case Measure::queued:
      return with_caveat(seen(sums.queued, activity.sees_times, Caveat::Kind::needs_sched_info),
                         Figure::Status::lower_bound, activity.queued_caveat);
    case Measure::cores:
      return with_caveat(seen(static_cast<std::int64_t>(sums.cores.size())), Figure::Status::lower_bound,
                         activity.cores_caveat);
    default: return std::nullopt;
  }
}

std::optional<std::int64_t> amount_in(const ProcessUsage& usage, Measure measure) {
  switch (measure) {
    case Measure::task_clock: return usage.running;
    case Measure::faults: return usage.minor_faults + usage.major_faults;
    case Measure::minor_faults: return usage.minor_faults;
    case Measure::major_faults: return usage.major_faults;
    default: return std::nullopt;
  }
}

std::optional<std::int64_t> amount_in(const ExitUsage& usage, Measure measure) {
  switch (measure) {
    case Measure::switches: return usage.voluntary + usage.involuntary;
    case Measure::voluntary: return usage.voluntary;
    case Measure::involuntary: return usage.involuntary;
    default:
      return amount_in(ProcessUsage{usage.user + usage.system, usage.minor_faults, usage.major_faults},
                       measure);
  }
}

// The kernel does not report that it has removed counters. They then cover far less time than the targets
// ran.
bool stopped_early(const Figure& counters, Nanos ran) {
  return ran > 2 * counters.enabled + kRemovedCountersMargin;
}

Figure from_counters(const EventReadings& readings, std::span<const PlaceReading> places,
                     const Activity& activity, bool cut_short) {
  Figure figure;
  if (!readings.reason.empty()) figure.caveat = {Caveat::Kind::refused, 0, readings.reason};
  switch (readings.refusal) {
    case EventReadings::Refusal::not_supported: figure.status = Figure::Status::not_supported; return figure;
    case EventReadings::Refusal::not_permitted: figure.status = Figure::Status::not_permitted; return figure;
    case EventReadings::Refusal::failed: figure.status = Figure::Status::not_counted; return figure;
    case EventReadings::Refusal::none: break;
  }
  figure = sum_counters(places);
  figure.user_only = readings.user_only;
  return activity.counters_removed && cut_short
             ? with_caveat(figure, Figure::Status::incomplete, activity.missed)
             : figure;
}

Figure better_figure(const Figure& first, const std::optional<Figure>& second) {
  const bool wins = second && second->status < first.status && second->status != Figure::Status::not_counted;
  const bool saw_more = second && first.status == Figure::Status::incomplete &&
                        second->status == Figure::Status::incomplete && second->amount > first.amount;
  return wins || saw_more ? *second : first;
}

// The best figure from the counters and the scheduling events. `with_process_totals` adds the other readings.
Figure row_figure(const CountedEvent& event, const Figure& counters, const ThreadActivity& sums,
                  const Activity& activity) {
  const std::optional<Figure> scheduled = from_threads(event.measure, sums, activity);
  if (event.has_counter()) return better_figure(counters, scheduled);
  return scheduled.value_or(with_caveat({}, Figure::Status::not_counted, {Caveat::Kind::no_source}));
}

Figure with_process_totals(Figure figure, const CountedEvent& event, const Readings& readings) {
  const Activity& activity = readings.activity;
  if (event.modes != CountedEvent::Modes::all) return figure;
  if (const auto amount = activity.usage ? amount_in(*activity.usage, event.measure) : std::nullopt) {
    const Figure usage = counted_figure(*amount, activity.source);
    figure = better_figure(figure, activity.usage_is_whole
                                       ? usage
                                       : with_caveat(usage, Figure::Status::incomplete, activity.missed));
  }
  const auto amount = readings.exit ? amount_in(*readings.exit, event.measure) : std::nullopt;
  if (!amount || figure.has_value()) return figure;
  // A child that nobody waited for is missing from the exit usage.
  const Figure exit = counted_figure(*amount, "rusage");
  const bool lacks_some = activity.has_survivors || exit.amount < kWholeExitUsage * figure.amount;
  return better_figure(
      figure, lacks_some ? with_caveat(exit, Figure::Status::incomplete, {Caveat::Kind::child_not_waited_for})
                         : exit);
}

std::vector<CountRow> count_rows_by_thread(const std::vector<CountedEvent>& events,
                                           const Readings& readings) {
  std::vector<CountRow> rows;
  std::unordered_map<std::uint32_t, std::size_t> counted;  // places in `rows`, by tid
  for (const ThreadActivity& thread : readings.counted) {
    counted[thread.tid] = rows.size();
    rows.push_back({thread, {}});
  }
  // A tid can be used twice, and its counters are those of the first thread.
  auto unmatched = counted;
  for (const ThreadActivity& thread : readings.activity.threads) {
    if (const auto match = unmatched.extract(thread.tid)) {
      rows[match.mapped()].activity = thread;
    } else {
      rows.push_back({thread, {}});
    }
  }
  for (std::size_t i = 0; i < events.size(); ++i) {
    const EventReadings& event = readings.events[i];
    std::vector<std::span<const PlaceReading>> places(rows.size());
    for (const PlaceReading& place : event.places) places[counted.at(place.tid)] = {&place, 1};
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const ThreadActivity& sums = rows[row].activity;
      Figure counters = from_counters(event, places[row], readings.activity, sums.cut_short);
      if (row >= readings.counted.size()) {
        counters = with_caveat(counters, Figure::Status::not_counted, {Caveat::Kind::thread_started_later});
      } else if (stopped_early(counters, sums.running)) {
        counters = with_caveat(counters, Figure::Status::incomplete, {Caveat::Kind::counters_removed});
      }
      rows[row].figures.push_back(row_figure(events[i], counters, sums, readings.activity));
    }
  }
  return rows;
}

// Adds the threads that started after the counters were opened, and so have none.
Figure with_later_threads(Figure total, std::span<const CountRow> later, std::size_t event) {
  for (const CountRow& row : later) {
    const Figure& figure = row.figures[event];
    total.amount += figure.amount;
    if (!figure.has_value()) total = with_caveat(total, Figure::Status::incomplete, figure.caveat);
  }
  return total;
}

Figure mean_of_figures(const std::vector<const Figure*>& runs) {
  Figure mean = **std::ranges::max_element(runs, {}, &Figure::status);
  const auto count = static_cast<double>(runs.size());
  mean.amount = 0;
  mean.enabled = mean.running = 0;
  for (const Figure* run : runs) {
    mean.amount += run->amount;
    mean.enabled += run->enabled;
    mean.running += run->running;
  }
  mean.amount /= count;
  mean.enabled /= std::ssize(runs);
  mean.running /= std::ssize(runs);
  double squares = 0;
  for (const Figure* run : runs) squares += (run->amount - mean.amount) * (run->amount - mean.amount);
  if (runs.size() > 1 && mean.has_value()) mean.spread = std::sqrt(squares / (count - 1) / count);
  return mean;
}

}  // namespace

Figure sum_counters(std::span<const PlaceReading> places) {
  Figure sum = counted_figure(0, "counter");
  Nanos covered = 0;
  for (const PlaceReading& place : places) {
    // Each part of a thread is enabled whenever the thread runs, on whatever kind of core. So scaling each
    // by itself would count the time on the other kinds again.
    CounterReading whole;
    for (const CounterReading& part : place.parts)
      whole = {whole.count + part.count, std::max(whole.enabled, part.enabled), whole.running + part.running};
    if (place.parts.size() > 1 && whole.running >= whole.enabled - whole.enabled / kReadingSkewDivisor)
      whole.enabled = whole.running;
    whole.enabled = std::max(whole.enabled, whole.running);
    sum.enabled += static_cast<Nanos>(whole.enabled);
    sum.running += static_cast<Nanos>(whole.running);
    if (whole.running == 0) continue;
    covered += static_cast<Nanos>(whole.enabled);
    sum.amount += static_cast<double>(whole.count) *
                  (static_cast<double>(whole.enabled) / static_cast<double>(whole.running));
  }
  if (sum.running == sum.enabled) return sum;
  if (covered == 0) {
    return with_caveat(sum, Figure::Status::not_counted, {Caveat::Kind::never_scheduled});
  }
  sum.amount *= static_cast<double>(sum.enabled) / static_cast<double>(covered);
  return with_caveat(sum, Figure::Status::scaled, {Caveat::Kind::multiplexed});
}

Counts count_up(const std::vector<CountedEvent>& events, const Readings& readings, bool per_thread) {
  const Activity& activity = readings.activity;
  Counts counts{readings.range, counted_figure(readings.range.length(), ""), 1, activity.source, {}, {},
                readings.exit};
  if (per_thread) counts.threads = count_rows_by_thread(events, readings);
  const auto later = std::span(counts.threads).subspan(per_thread ? readings.counted.size() : 0);
  ThreadActivity& sums = counts.total.activity;
  for (const ThreadActivity& thread : activity.threads) add_activity(sums, thread);
  sums.cut_short = static_cast<bool>(activity.missed);
  Nanos ran =
      activity.source.empty() && readings.exit ? readings.exit->user + readings.exit->system : sums.running;
  for (const CountRow& row : later) ran -= row.activity.running;
  for (std::size_t i = 0; i < events.size(); ++i) {
    Figure counters = from_counters(readings.events[i], readings.events[i].places, activity, true);
    // Even the shortest command runs for longer than an exec takes to remove the counters.
    constexpr Nanos kShortestProgram = 50 * kMicrosecond;
    if (stopped_early(counters, ran) || (readings.exit && counters.enabled < kShortestProgram))
      counters = with_caveat(counters, Figure::Status::incomplete, {Caveat::Kind::counters_removed});
    if (counters.has_value()) counters = with_later_threads(counters, later, i);
    // Sampling can miss a thread altogether.
    if (per_thread && activity.usage)
      counters = with_caveat(counters, Figure::Status::incomplete, activity.missed);
    counts.total.figures.push_back(
        with_process_totals(row_figure(events[i], counters, sums, activity), events[i], readings));
  }
  return counts;
}

Counts mean_of(const std::vector<Counts>& runs) {
  if (runs.size() == 1) return runs.front();
  const auto mean = [&runs](const auto& figure_in) {
    std::vector<const Figure*> figures;
    for (const Counts& run : runs) figures.push_back(figure_in(run));
    return mean_of_figures(figures);
  };
  Counts means;
  means.range = {runs.front().range.start, runs.back().range.end};
  means.elapsed = mean([](const Counts& run) { return &run.elapsed; });
  means.runs = static_cast<int>(runs.size());
  means.source = runs.front().source;
  for (const Counts& run : runs) add_activity(means.total.activity, run.total.activity);
  for (std::size_t i = 0; i < runs.front().total.figures.size(); ++i)
    means.total.figures.push_back(mean([i](const Counts& run) { return &run.total.figures[i]; }));
  return means;
}

}  // namespace schedwhy
