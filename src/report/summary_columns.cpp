#include "report/summary_columns.hpp"

#include "analysis/totals/unsampled.hpp"
#include "base/unseen_share.hpp"
#include "event/names.hpp"
#include "render/figures.hpp"
#include "report/thread_fields.hpp"

namespace schedwhy {
namespace {

using Getter = std::function<Value(const SummaryRow&)>;

bool sees_waits(const Sight& sees) { return sees.wakeups && !sees.lacks_reasons; }

Getter if_seen(bool seen, Getter getter) {
  return seen ? std::move(getter) : [](const SummaryRow&) -> Value { return Unseen{}; };
}

Getter unless_hidden(Getter getter) {
  return [getter = std::move(getter)](const SummaryRow& row) {
    return row.totals->mostly_hidden() ? Unseen{} : getter(row);
  };
}

Getter if_counted(const Summary& summary, std::optional<std::int64_t> KernelCounters::*counter,
                  Getter getter) {
  return [&summary, counter, getter = std::move(getter)](const SummaryRow& row) {
    return has_counter(summary, row, counter) ? getter(row) : Unseen{};
  };
}

Getter percentile(int percent) {
  return [percent](const SummaryRow& row) -> Value {
    const auto value = row.totals->waits.percentile(percent);
    return value ? Value(Duration{*value}) : NotApplicable{};
  };
}

// Text shows a thread's states as shares of its life. For a process, whose threads overlap, it shows times.
Columns<SummaryRow> state_columns(const Summary& summary, bool shares) {
  const Sight& sees = summary.trace->info.sees;
  const auto shown = [shares](const SummaryRow& row, Nanos time) {
    return shares ? Value(Share{time, row.totals->lifetime}) : Duration{time};
  };
  const auto time_in = [shown](auto part) -> Getter {
    return [shown, part](const SummaryRow& row) { return shown(row, row.totals->in(part)); };
  };
  // Without the kernel's times, a sample cannot tell off core from running.
  const auto off_core = [&summary](const SummaryRow& row) {
    return has_running_time(summary, row) ? row.totals->in(Detail::off_core) : 0;
  };
  const bool sees_queue = sees.wakeups || !sees.lacks_reasons;
  // A trace may hold states that its source claims not to see. Their columns are null, so they count here.
  const auto unknown = [&summary, &sees, sees_queue](const SummaryRow& row) {
    const auto& totals = *row.totals;
    if (totals.mostly_hidden()) return totals.lifetime;
    if (!sees.switches && !has_counter(summary, row, &KernelCounters::queued_ns))
      return totals.lifetime - totals.in(State::running);
    Nanos time = totals.in(State::unknown);
    if (sees.switches && !sees_queue) time += totals.in(State::queued);
    if (sees.switches && !sees_waits(sees))
      time += totals.in(State::sleeping) + totals.in(State::blocked) + totals.in(State::stopped);
    return time;
  };
  const int spare_wait = shares ? 3 : 8;
  return {
      {{.key = "lifetime_ns", .heading = shares ? "LIFETIME" : "", .spare = 5},
       [](const SummaryRow& row) { return Duration{row.totals->lifetime}; }},
      {{"running_ns", "RUNNING"}, if_counted(summary, &KernelCounters::running_ns, time_in(State::running))},
      {{"queued_ns", "QUEUED"},
       if_seen(sees_queue, if_counted(summary, &KernelCounters::queued_ns, time_in(State::queued)))},
      {{.key = "sleeping_ns", .heading = "SLEEPING", .spare = sees.wakeups ? spare_wait - 2 : 9},
       if_seen(sees_waits(sees), time_in(State::sleeping))},
      {{.key = "blocked_ns", .heading = "BLOCKED", .spare = sees.wakeups ? spare_wait - 2 : 9},
       if_seen(sees_waits(sees), time_in(State::blocked))},
      {{.key = "stopped_ns", .heading = "STOPPED", .spare = spare_wait - 2, .only_if_used = true},
       if_seen(sees_waits(sees), time_in(State::stopped))},
      {{"unknown_ns"}, [unknown](const SummaryRow& row) { return Duration{unknown(row)}; }},
      // Text splits the unknown time in two.
      {{.heading = sees_waits(sees) ? "" : "OFF CORE", .spare = 1, .only_if_used = true},
       if_counted(summary, &KernelCounters::running_ns, time_in(Detail::off_core))},
      {{.heading = "UNKNOWN", .spare = 1, .only_if_used = true},
       [=](const SummaryRow& row) { return shown(row, unknown(row) - off_core(row)); }},
      {{"throttled_ns"}, if_seen(sees.throttling, time_in(Detail::throttled))},
      {{"iowait_ns"}, if_seen(sees.iowait, time_in(Detail::iowait))},
      {{"preempted_ns"},
       if_seen(sees.switches && !sees.lacks_reasons, unless_hidden(time_in(Detail::preempted)))},
      {{.key = "kernel_queued_ns",
        .heading = sees.switches && !sees.wakeups && !summary.trace->info.imported ? "ALL QUEUED" : "",
        .spare = 1},
       [](const SummaryRow& row) { return or_unseen<Duration>(row.kernel.queued_ns); }},
  };
}

Columns<SummaryRow> activity_columns(const Summary& summary) {
  const Sight& sees = summary.trace->info.sees;
  const bool intervals = sees.switches && (sees.wakeups || !sees.lacks_reasons);
  const auto switches = [&summary](Getter getter) {
    return if_counted(summary, &KernelCounters::voluntary, std::move(getter));
  };
  return {
      {{"queued_count"}, if_seen(intervals, unless_hidden([](const SummaryRow& row) {
                                   return Count{row.totals->waits.count()};
                                 }))},
      {{.key = "queued_p50_ns", .heading = "P50 QUEUE", .spare = 12, .only_if_used = true},
       if_seen(intervals, percentile(50))},
      {{.key = "queued_p99_ns", .heading = "P99 QUEUE", .spare = 11, .only_if_used = true},
       if_seen(intervals, percentile(99))},
      {{.key = "queued_max_ns", .heading = "WORST QUEUE", .spare = intervals ? 0 : 10},
       if_seen(intervals,
               unless_hidden([](const SummaryRow& row) { return Duration{row.totals->waits.max()}; }))},
      {{.heading = "SWITCHES", .spare = 7}, switches([](const SummaryRow& row) {
         return Count{row.totals->voluntary + row.totals->involuntary};
       })},
      {{"voluntary"}, if_seen(!sees.lacks_reasons, switches([](const SummaryRow& row) {
         return Count{row.totals->voluntary};
       }))},
      {{"involuntary"}, if_seen(!sees.lacks_reasons, switches([](const SummaryRow& row) {
         return Count{row.totals->involuntary};
       }))},
      {{.key = "migrations", .heading = "MIGRATIONS", .spare = 4},
       [&summary](const SummaryRow& row) { return migrations_of(summary, row); }},
      {{.key = "cores", .heading = sees.switches ? "CORES" : "CORES (SAMPLED)", .left = true, .spare = 2},
       if_seen(!sees.lacks_cores, [](const SummaryRow& row) { return row.totals->cores(); })},
  };
}

Value container_id(std::uint32_t id) { return id == 0 ? Value(NotApplicable{}) : Id{id}; }

// Shown in text only for threads of a container, where it says which one.
Columns<SummaryRow> container_columns() {
  return {
      {{.key = "container_pid", .heading = "INNER PID", .spare = 13, .only_if_used = true},
       [](const SummaryRow& row) {
         return row.processes == 1 ? container_id(row.info->container_pid) : NotApplicable{};
       }},
      {{"cgroup"}, [](const SummaryRow& row) { return text_or_unseen(row.info->cgroup); }},
      {{.heading = "CGROUP", .left = true, .spare = 14, .only_if_used = true},
       [](const SummaryRow& row) {
         return row.info->container_pid != 0 && row.processes == 1 ? text_or_unseen(row.info->cgroup)
                                                                   : NotApplicable{};
       }},
  };
}

}  // namespace

Value load_of(const Summary& summary, Nanos running) {
  const Nanos window = summary.selection.window.length();
  return window > 0 ? Value(Ratio{static_cast<double>(running) / static_cast<double>(window)})
                    : NotApplicable{};
}

bool has_counter(const Summary& summary, const SummaryRow& row,
                 std::optional<std::int64_t> KernelCounters::*counter) {
  if (row.totals->mostly_hidden()) return false;
  if (summary.trace->info.sees.switches) return true;
  if (counter != &KernelCounters::running_ns &&
      too_much_unseen(unsampled_time(summary, row), row.totals->in(State::running)))
    return false;
  const auto has_it = [&](ThreadId id) {
    const CounterLog::Span* span = summary.tally->kernel_counters().span_of(id);
    return span != nullptr && (span->last.counters.*counter).has_value();
  };
  return has_it(row.id) || std::ranges::any_of(row.threads, [&](std::size_t place) {
           return has_it(summary.threads[place].id);
         });
}

Nanos unsampled_time(const Summary& summary, const SummaryRow& row) {
  if (summary.trace->info.sees.switches) return 0;
  if (row.threads.empty()) return is_unsampled(*row.info) ? row.totals->in(State::running) : 0;
  Nanos time = 0;
  for (const std::size_t place : row.threads) time += unsampled_time(summary, summary.threads[place]);
  return time;
}

bool has_running_time(const Summary& summary, const SummaryRow& row) {
  return has_counter(summary, row, &KernelCounters::running_ns);
}

Value migrations_of(const Summary& summary, const SummaryRow& row) {
  return has_counter(summary, row, &KernelCounters::migrations) && !summary.trace->info.sees.lacks_cores
             ? Value(Count{row.totals->migrations})
             : Unseen{};
}

Columns<SummaryRow> thread_columns(const Summary& summary) {
  const Columns<SummaryRow> who{
      {{.heading = "THREAD", .left = true}, [](const SummaryRow& row) { return display_name(*row.info); }},
      {{"pid"}, [](const SummaryRow& row) { return id_or_unseen(row.info->pid); }},
      {{"tid", "TID"}, [](const SummaryRow& row) { return id_or_unseen(row.info->tid); }},
      {{"name"}, [](const SummaryRow& row) { return text_or_unseen(row.info->name); }},
  };
  const Columns<SummaryRow> settings{
      {{"container_tid"}, [](const SummaryRow& row) { return container_id(row.info->container_tid); }},
      {{"kernel_running_ns"},
       [](const SummaryRow& row) { return or_unseen<Duration>(row.kernel.running_ns); }},
      {{"kernel_voluntary"}, [](const SummaryRow& row) { return or_unseen<Count>(row.kernel.voluntary); }},
      {{"kernel_involuntary"},
       [](const SummaryRow& row) { return or_unseen<Count>(row.kernel.involuntary); }},
      {{"kernel_migrations"}, [](const SummaryRow& row) { return or_unseen<Count>(row.kernel.migrations); }},
      {{"id"}, [](const SummaryRow& row) { return Id{row.id}; }},
      {{"target"}, [](const SummaryRow& row) { return Flag{row.info->target}; }},
      {{"policy"}, [](const SummaryRow& row) { return text_or_unseen(policy_name(row.info->priority)); }},
      {{"priority"},
       [](const SummaryRow& row) {
         const Priority priority = row.info->priority;
         return priority.level == Priority::kUnknown ? Value(Unseen{}) : Id{priority.kernel_priority()};
       }},
      {{"affinity"},
       [](const SummaryRow& row) {
         return row.info->affinity.empty() ? Value(Unseen{}) : row.info->affinity;
       }},
  };
  return who + state_columns(summary, true) + activity_columns(summary) + container_columns() + settings;
}

Columns<SummaryRow> process_columns(const Summary& summary) {
  const Columns<SummaryRow> who{
      {{.heading = "PROCESS", .left = true}, [](const SummaryRow& row) { return display_name(*row.info); }},
      {{"pid", "PID"},
       [](const SummaryRow& row) {
         return row.processes == 1 ? id_or_unseen(row.info->pid)
                                   : "×" + format_count(static_cast<std::int64_t>(row.processes));
       }},
      {{"name"}, [](const SummaryRow& row) { return text_or_unseen(row.info->name); }},
      {{.key = "thread_count", .heading = "THREADS", .spare = 5},
       [&summary](const SummaryRow& row) {
         return Count{std::ranges::count_if(row.threads, [&](std::size_t place) {
           return unsampled_time(summary, summary.threads[place]) == 0;
         })};
       }},
      {{"unsampled_ns"},
       [&summary](const SummaryRow& row) { return Duration{unsampled_time(summary, row)}; }},
      {{.key = "load", .heading = "LOAD", .spare = 3},
       if_counted(
           summary, &KernelCounters::running_ns,
           [&summary](const SummaryRow& row) { return load_of(summary, row.totals->in(State::running)); })},
  };
  return who + state_columns(summary, false) + activity_columns(summary) + container_columns();
}

Columns<CoreRow> core_columns(const Summary& summary) {
  const Sight& sees = summary.trace->info.sees;
  const auto share = [window = summary.selection.window.length()](bool seen, Nanos Occupancy::Core::*part) {
    return [=](const CoreRow& row) { return seen ? Value(Share{row.time.*part, window}) : Unseen{}; };
  };
  Nanos unsampled = 0;
  for (const SummaryRow& thread : summary.threads) unsampled += unsampled_time(summary, thread);
  return {
      {{"cpu", "CORE"}, [](const CoreRow& row) { return Id{row.cpu}; }},
      {{"busy_ns", "BUSY"}, share(sees.other_threads, &Occupancy::Core::busy)},
      {{"selected_ns", summary.selection.every_thread ? "" : "BY THESE THREADS"},
       share(!too_much_unseen(unsampled, summary.overall.in(State::running)), &Occupancy::Core::selected)},
      {{"idle_ns", "IDLE"}, share(sees.other_threads, &Occupancy::Core::idle)},
      {{.key = "unknown_ns", .heading = "UNKNOWN", .only_if_used = true},
       share(sees.other_threads, &Occupancy::Core::unknown)},
      {{.key = "offline_ns", .heading = "OFFLINE", .only_if_used = true},
       share(sees.switches, &Occupancy::Core::offline)},
      {{.key = "capacity", .heading = "CAPACITY", .spare = 2, .only_if_used = true},
       [&capacities = summary.trace->info.capacities](const CoreRow& row) {
         return row.cpu < capacities.size() ? id_or_unseen(capacities[row.cpu]) : NotApplicable{};
       }},
      {{.key = "switches", .heading = "SWITCHES", .spare = 1},
       [seen = sees.other_threads](const CoreRow& row) {
         return seen ? Value(Count{row.time.switches}) : Unseen{};
       }},
  };
}

Columns<Histogram::Bar> histogram_columns(const Histogram& histogram) {
  using Bar = Histogram::Bar;
  std::int64_t tallest = 1;
  for (const Bar& bar : histogram.bars()) tallest = std::max(tallest, bar.count);
  return {
      {{"from_ns", "QUEUED FROM"}, [](const Bar& bar) { return Duration{bar.from}; }},
      {{"to_ns", "BELOW"}, [](const Bar& bar) { return Duration{bar.to}; }},
      {{"count", "WAITS"}, [](const Bar& bar) { return Count{bar.count}; }},
      {{.heading = " ", .left = true}, [tallest](const Bar& bar) { return bar_of(bar.count, tallest); }},
  };
}

}  // namespace schedwhy
