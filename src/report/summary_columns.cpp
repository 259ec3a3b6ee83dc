#include "report/summary_columns.hpp"

#include "event/names.hpp"
#include "event/process_names.hpp"
#include "render/figures.hpp"
#include "report/thread_fields.hpp"

namespace schedwhy {
namespace {

using Getter = std::function<Value(const SummaryRow&)>;

Getter if_seen(bool seen, Getter getter) {
  return seen ? std::move(getter) : [](const SummaryRow&) -> Value { return Unseen{}; };
}

Getter unless_hidden(Getter getter) {
  return [getter = std::move(getter)](const SummaryRow& row) {
    return row.totals->mostly_hidden() ? Unseen{} : getter(row);
  };
}

Getter if_counted(const Summary& summary, std::optional<std::int64_t> KernelCounters::* counter,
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
  const int spare_wait = shares ? 3 : 8;
  return {
      {{.key = "lifetime_ns", .heading = shares ? "LIFETIME" : "", .spare = 5},
       [](const SummaryRow& row) { return Duration{row.totals->lifetime}; }},
      {{"running_ns", "RUNNING"}, if_counted(summary, &KernelCounters::running_ns, time_in(State::running))},
      {{"queued_ns", "QUEUED"},
       if_seen(sees_queued_time(sees),
               if_counted(summary, &KernelCounters::queued_ns, time_in(State::queued)))},
      {{"sleeping_ns"}, if_seen(sees_wait_states(sees), time_in(State::sleeping))},
      {{.heading = "IDLE", .spare = sees.wakeups ? spare_wait - 2 : 9},
       if_seen(sees_wait_states(sees), [shown](const SummaryRow& row) { return shown(row, row.idle); })},
      // Text shows all other time asleep or blocked as one figure.
      {{.heading = "WAITING", .spare = sees.wakeups ? spare_wait - 2 : 9},
       if_seen(sees_wait_states(sees),
               [shown](const SummaryRow& row) {
                 return shown(row, row.totals->in(State::sleeping)-row.idle + row.totals->in(State::blocked));
               })},
      {{"blocked_ns"}, if_seen(sees_wait_states(sees), time_in(State::blocked))},
      {{.key = "stopped_ns", .heading = "STOPPED", .spare = spare_wait - 2, .only_if_used = true},
       if_seen(sees_wait_states(sees), time_in(State::stopped))},
      {{"unknown_ns"}, [&summary](const SummaryRow& row) { return Duration{unknown_time(summary, row)}; }},
      // Text shows separately how much of the unknown time was at least known to be off the cores.
      {{.heading = sees_wait_states(sees) ? "" : "OFF CORE", .spare = 1, .only_if_used = true},
       if_counted(summary, &KernelCounters::running_ns, time_in(Detail::off_core))},
      {{.heading = "UNKNOWN", .spare = 1, .only_if_used = true},
       [&summary, shown](const SummaryRow& row) {
         return shown(row, unknown_time(summary, row) - off_core_time(summary, row));
       }},
      {{"throttled_ns"}, if_seen(sees.throttling, time_in(Detail::throttled))},
      {{"iowait_ns"}, if_seen(sees.iowait, time_in(Detail::iowait))},
      {{"preempted_ns"},
       if_seen(sees.switches && !sees.lacks_reasons, unless_hidden(time_in(Detail::preempted)))},
      {{.key = "kernel_queued_ns",
        .heading = shows_all_queued(summary.trace->info) ? "ALL QUEUED" : "",
        .spare = 1},
       [&summary](const SummaryRow& row) {
         return or_unseen<Duration>(kernel_growth(summary, row).queued_ns);
       }},
  };
}

Columns<SummaryRow> activity_columns(const Summary& summary) {
  const Sight& sees = summary.trace->info.sees;
  const bool intervals = sees.switches && sees_queued_time(sees);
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
       [&summary](const SummaryRow& row) { return or_unseen<Count>(migration_count(summary, row)); }},
      {{.key = "cores", .heading = sees.switches ? "CORES" : "CORES (SAMPLED)", .left = true, .spare = 2},
       if_seen(!sees.lacks_cores, [](const SummaryRow& row) { return row.totals->cores(); })},
  };
}

Value container_id(std::uint32_t id) { return id == 0 ? Value(NotApplicable{}) : Id{id}; }

// Text shows these only for the threads of a container, where the cgroup tells which container it is.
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

// It comes last, since scripts may count the columns of CSV.
Columns<SummaryRow> idle_column(const Summary& summary) {
  return {{{"idle_ns"}, if_seen(sees_wait_states(summary.trace->info.sees), [](const SummaryRow& row) {
             return Duration{row.idle};
           })}};
}

Columns<SummaryRow> process_name_columns() {
  return {
      {{"title"}, [](const SummaryRow& row) { return text_or_none(row.info->title); }},
      {{"comm"},
       [](const SummaryRow& row) {
         return text_or_unseen(row.info->comm.empty() ? row.info->name : row.info->comm);
       }},
      {{"container"}, [](const SummaryRow& row) { return text_or_none(row.info->container); }},
      {{"pod"}, [](const SummaryRow& row) { return text_or_none(row.info->pod); }},
      {{"unit"}, [](const SummaryRow& row) { return text_or_none(unit_of(row.info->cgroup)); }},
  };
}

}  // namespace

Value load_of(const Summary& summary, Nanos running) {
  const Nanos window = summary.selection.window.length();
  return window > 0 ? Value(Ratio{static_cast<double>(running) / static_cast<double>(window)})
                    : NotApplicable{};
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
       [&summary](const SummaryRow& row) {
         return or_unseen<Duration>(kernel_growth(summary, row).running_ns);
       }},
      {{"kernel_voluntary"},
       [&summary](const SummaryRow& row) { return or_unseen<Count>(kernel_growth(summary, row).voluntary); }},
      {{"kernel_involuntary"},
       [&summary](const SummaryRow& row) {
         return or_unseen<Count>(kernel_growth(summary, row).involuntary);
       }},
      {{"kernel_migrations"},
       [&summary](const SummaryRow& row) {
         return or_unseen<Count>(kernel_growth(summary, row).migrations);
       }},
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
  return who + state_columns(summary, true) + activity_columns(summary) + container_columns() + settings +
         process_name_columns() + idle_column(summary);
}

Columns<SummaryRow> process_columns(const Summary& summary) {
  const Columns<SummaryRow> who{
      {{.heading = "PROCESS", .left = true}, [](const SummaryRow& row) { return process_name(*row.info); }},
      {{.heading = "RUNS IN", .left = true, .spare = 2, .only_if_used = true},
       [](const SummaryRow& row) { return text_or_none(container_or_unit(*row.info)); }},
      {{"pid", "PID"},
       [](const SummaryRow& row) {
         return row.processes == 1 ? id_or_unseen(row.info->pid)
                                   : "×" + format_count(static_cast<std::int64_t>(row.processes));
       }},
      {{"name"}, [](const SummaryRow& row) { return text_or_unseen(row.info->name); }},
      {{.key = "thread_count", .heading = "THREADS", .spare = 5},
       [&summary](const SummaryRow& row) { return Count{thread_count_of(summary, row)}; }},
      {{"unsampled_ns"},
       [&summary](const SummaryRow& row) { return Duration{unsampled_time(summary, row)}; }},
      {{.key = "load", .heading = "LOAD", .spare = 3},
       if_counted(
           summary, &KernelCounters::running_ns,
           [&summary](const SummaryRow& row) { return load_of(summary, row.totals->in(State::running)); })},
  };
  return who + state_columns(summary, false) + activity_columns(summary) + container_columns() +
         process_name_columns() + idle_column(summary);
}

Columns<CoreRow> core_columns(const Summary& summary) {
  const Sight& sees = summary.trace->info.sees;
  const auto share = [window = summary.selection.window.length()](bool seen, Nanos Occupancy::Core::* part) {
    return [=](const CoreRow& row) { return seen ? Value(Share{row.time.*part, window}) : Unseen{}; };
  };
  return {
      {{"cpu", "CORE"}, [](const CoreRow& row) { return Id{row.cpu}; }},
      {{"busy_ns", "BUSY"}, share(sees.other_threads, &Occupancy::Core::busy)},
      {{"selected_ns", summary.selection.every_thread ? "" : "BY THESE THREADS"},
       share(has_time_by_core(summary), &Occupancy::Core::selected)},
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
