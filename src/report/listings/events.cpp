#include "report/listings/events.hpp"

#include <fmt/format.h>

#include "event/names.hpp"
#include "render/figures.hpp"
#include "report/listings/listing.hpp"
#include "report/listings/mark_fields.hpp"
#include "report/stalls/speed_text.hpp"
#include "report/thread_fields.hpp"

namespace schedwhy {
namespace {

// In the order of the bits of EventKinds.
constexpr std::array<std::string_view, kEventKinds + 1> kEventNames{
    "switch",        "waking",       "wakeup",    "wake_new",   "migrate",     "priority",
    "loss_begin",    "loss_end",     "found",     "fork",       "exec",        "rename",
    "exit",          "snapshot",     "idle_core", "gone",       "offline",     "mark",
    "marks_lost",    "settings",     "throttle",  "unthrottle", "iowait",      "interrupt_begin",
    "interrupt_end", "steal",        "quota",     "forget",     "sample",      "samples_lost",
    "core_begins",   "out_of_sight", "wait_site", "run_sample", "wake_sample", "stacks_dropped",
    "faults",        "frequency",    "idle_exit", "firmware",   "gap"};

std::string snapshot_details(const EventRow& row) {
  const ThreadInfo& thread = row.note->thread;
  std::string text(name_of(as_snapshot(row.event).state));
  if (as_snapshot(row.event).detail == Detail::off_core) text = "off core";
  if (as_snapshot(row.event).detail == Detail::hidden) text = "hidden from now on";
  if (const KernelCounters& so_far = row.note->counters; so_far.running_ns && so_far.queued_ns) {
    text += fmt::format(", has run {} and queued {}", format_duration(*so_far.running_ns),
                        format_duration(*so_far.queued_ns));
  }
  if (const auto known = row.priority()) text += ", " + describe(*known);
  if (!thread.affinity.empty()) text += ", affinity " + thread.affinity.to_string();
  if (!thread.cgroup.empty()) text += ", cgroup " + thread.cgroup;
  return text;
}

std::string event_details(const std::vector<ThreadInfo>& threads, const EventRow& row) {
  const Event& event = row.event;
  if (row.gap) return "an event before this one is missing";
  switch (event.kind) {
    case EventKind::context_switch:
      if (!is_thread(event.thread)) return "next " + label(threads, as_switch(event).next);
      return fmt::format("{}, next {}", name_of(event.reason()), label(threads, as_switch(event).next));
    case EventKind::waking: return "by " + label(threads, event.waker());
    case EventKind::wakeup:
    case EventKind::wake_new: return fmt::format("queued on core {}", as_wake(event).target_cpu);
    case EventKind::migrate:
      return fmt::format("from core {} to {}", as_migration(event).from, as_migration(event).to);
    case EventKind::priority: return describe(as_priority_change(event).priority);
    case EventKind::loss_begin: return "the buffer is full";
    case EventKind::loss_end:
      return fmt::format(
          "{} lost{}",
          as_loss(event).uncounted ? "some events" : format_quantity(as_loss(event).count, "event"),
          as_loss(event).unplaced ? " earlier, on some core" : "");
    case EventKind::found:
      return as_found(event).older_than_trace ? "older than the trace" : "its birth was not seen";
    case EventKind::fork:
      return fmt::format("{} of {}", row.note->thread.tid == row.note->thread.pid ? "child" : "thread",
                         label(threads, as_fork(event).parent));
    case EventKind::exec: return row.note->path;
    case EventKind::snapshot: return snapshot_details(row);
    case EventKind::gone: return "ended; the exact time was not seen";
    case EventKind::mark: return describe(*row.mark);
    case EventKind::marks_lost: return format_quantity(as_loss(event).count, "marker") + " lost";
    case EventKind::sample:
      return (as_sample(event).leaves_core ? "leaves its core in " : "in ") + std::string(row.text);
    case EventKind::samples_lost: return format_quantity(as_loss(event).count, "sample") + " lost";
    case EventKind::run_sample:
      return (as_run_sample(event).spins ? "spins in " : "in ") + std::string(row.text);
    case EventKind::wake_sample:
      return fmt::format("wakes {} in {}", label(threads, event.other_thread()), row.text);
    case EventKind::wait_site:
      if (!is_thread(as_wait_site(event).holder)) return std::string(row.text);
      return fmt::format("{}{}held by {}", row.text, row.text.empty() ? "" : ", ",
                         label(threads, as_wait_site(event).holder));
    case EventKind::faults:
      return fmt::format("{} minor, {} major", as_faults(event).minor, as_faults(event).major);
    case EventKind::stacks_dropped: return format_quantity(as_loss(event).count, "stack") + " dropped";
    case EventKind::settings:
      return fmt::format("affinity {}, cgroup {}", row.note->thread.affinity.to_string(),
                         row.note->thread.cgroup);
    case EventKind::throttle: return fmt::format("{} {}", name_of(as_throttle(event).kind), row.text);
    case EventKind::interrupt_begin:
    case EventKind::interrupt_end: return label(threads, event.waker());
    case EventKind::steal:
      return fmt::format("{} of the last {}", format_duration(as_steal(event).stolen),
                         format_duration(as_steal(event).covered));
    case EventKind::frequency:
      return format_frequency(as_frequency(event).frequency) +
             (as_frequency(event).origin == FrequencyOrigin::set ? "" : ", sampled");
    case EventKind::idle_exit:
      return fmt::format("from idle state {}, which takes up to {}", as_idle_exit(event).state,
                         format_duration(as_idle_exit(event).latency()));
    case EventKind::firmware: {
      const auto [flags, frequency] = as_firmware(event);
      if (!flags.slows_cores()) return fmt::format("{:#x}: no limit", flags.bits);
      return fmt::format("{:#x}: limited to {}, for {}", flags.bits, format_frequency(frequency),
                         firmware_reason(flags));
    }
    case EventKind::quota: {
      const QuotaReport quota = row.batch->quota_of(event);
      return fmt::format("{} may have {} of each {}", row.text, format_duration(quota.runtime),
                         format_duration(quota.period));
    }
    default: return {};
  }
}

// A column that only some kinds of event have.
template <class Applies, class Get>
Column<EventRow> event_column_if(std::string_view key, Applies applies, Get get) {
  return {{key}, [=](const EventRow& row) { return applies(row) ? Value(get(row)) : NotApplicable{}; }};
}

Columns<EventRow> event_detail_columns() {
  const auto of = [](EventKind kind) { return [kind](const EventRow& row) { return row.is(kind); }; };
  const auto counter = [](std::string_view key, auto member) {
    return event_column_if(
        key,
        [member](const EventRow& row) {
          return row.note != nullptr && (row.note->counters.*member).has_value();
        },
        [member](const EventRow& row) { return Count{*(row.note->counters.*member)}; });
  };
  const auto has_priority = [](const EventRow& row) { return row.priority().has_value(); };
  const auto describes = [](const EventRow& row) {
    return row.is(EventKind::snapshot) || row.is(EventKind::fork) || row.is(EventKind::exit) ||
           row.is(EventKind::settings);
  };
  return {
      event_column_if(
          "reason",
          [](const EventRow& row) {
            return row.is(EventKind::context_switch) && is_thread(row.event.thread);
          },
          [](const EventRow& row) { return text_or_unseen(name_of(row.event.reason())); }),
      event_column_if("from_cpu", of(EventKind::migrate),
                      [](const EventRow& row) { return Id{as_migration(row.event).from}; }),
      event_column_if(
          "to_cpu",
          [](const EventRow& row) {
            return row.is(EventKind::migrate) || row.is(EventKind::wakeup) || row.is(EventKind::wake_new);
          },
          [](const EventRow& row) {
            return Id{row.is(EventKind::migrate) ? as_migration(row.event).to
                                                 : as_wake(row.event).target_cpu};
          }),
      event_column_if("lost_events", of(EventKind::loss_end),
                      [](const EventRow& row) {
                        return as_loss(row.event).uncounted ? Value(Unseen{})
                                                            : Count{as_loss(row.event).count};
                      }),
      event_column_if("path", of(EventKind::exec),
                      [](const EventRow& row) { return text_or_unseen(row.note->path); }),
      event_column_if(
          "state", of(EventKind::snapshot),
          [](const EventRow& row) { return text_or_unseen(name_of(as_snapshot(row.event).state)); }),
      event_column_if("policy", has_priority,
                      [](const EventRow& row) { return text_or_unseen(policy_name(*row.priority())); }),
      event_column_if("priority", has_priority,
                      [](const EventRow& row) { return Id{row.priority()->kernel_priority()}; }),
      event_column_if("affinity", describes,
                      [](const EventRow& row) {
                        return row.note->thread.affinity.empty() ? Value(Unseen{})
                                                                 : row.note->thread.affinity;
                      }),
      event_column_if("cgroup", describes,
                      [](const EventRow& row) { return text_or_unseen(row.note->thread.cgroup); }),
      counter("kernel_running_ns", &KernelCounters::running_ns),
      counter("kernel_queued_ns", &KernelCounters::queued_ns),
      counter("kernel_voluntary", &KernelCounters::voluntary),
      counter("kernel_involuntary", &KernelCounters::involuntary),
      counter("kernel_migrations", &KernelCounters::migrations),
      event_column_if(
          "call",
          [](const EventRow& row) {
            return row.is(EventKind::context_switch) && as_switch(row.event).call != WaitCall::unknown;
          },
          [](const EventRow& row) { return text_or_unseen(name_of(as_switch(row.event).call)); }),
      event_column_if(
          "limit", of(EventKind::throttle),
          [](const EventRow& row) { return text_or_unseen(name_of(as_throttle(row.event).kind)); }),
      event_column_if(
          "group",
          [](const EventRow& row) { return row.is(EventKind::throttle) || row.is(EventKind::quota); },
          [](const EventRow& row) { return text_or_none(row.text); }),
      event_column_if("quota_ns", of(EventKind::quota),
                      [](const EventRow& row) { return Duration{row.batch->quota_of(row.event).runtime}; }),
      event_column_if("period_ns", of(EventKind::quota),
                      [](const EventRow& row) { return Duration{row.batch->quota_of(row.event).period}; }),
      event_column_if("lost_marks", of(EventKind::marks_lost),
                      [](const EventRow& row) { return Count{as_loss(row.event).count}; }),
      event_column_if("stolen_ns", of(EventKind::steal),
                      [](const EventRow& row) { return Duration{as_steal(row.event).stolen}; }),
      event_column_if(
          "interrupt",
          [](const EventRow& row) {
            return row.is(EventKind::interrupt_begin) || row.is(EventKind::interrupt_end);
          },
          [](const EventRow& row) { return label({}, row.event.waker()); }),
  };
}

Columns<EventRow> event_speed_columns() {
  const auto is_idle_exit = [](const EventRow& row) { return row.is(EventKind::idle_exit); };
  return {
      event_column_if(
          "frequency_mhz",
          [](const EventRow& row) { return row.is(EventKind::frequency) || row.is(EventKind::firmware); },
          [](const EventRow& row) {
            const Megahertz frequency = row.is(EventKind::frequency) ? as_frequency(row.event).frequency
                                                                     : as_firmware(row.event).frequency;
            return frequency == 0 ? Value(Unseen{}) : Count{frequency};
          }),
      event_column_if("idle_state", is_idle_exit,
                      [](const EventRow& row) { return Id{as_idle_exit(row.event).state}; }),
      event_column_if("exit_latency_ns", is_idle_exit,
                      [](const EventRow& row) { return Duration{as_idle_exit(row.event).latency()}; }),
      event_column_if(
          "firmware_flags", [](const EventRow& row) { return row.is(EventKind::firmware); },
          [](const EventRow& row) { return Id{as_firmware(row.event).flags.bits}; }),
  };
}

// The pid, tid and name of one thread of an event. The idle task has the pid and tid 0, as in the kernel.
Columns<EventRow> event_thread_columns(
    const std::vector<ThreadInfo>& threads, std::array<std::string_view, 3> keys,
    const std::function<std::optional<ThreadId>(const EventRow&)>& thread_of) {
  Columns<EventRow> columns =
      identity_columns<EventRow>(keys[0], keys[1], keys[2], [&threads, thread_of](const EventRow& row) {
        const std::optional<ThreadId> id = thread_of(row);
        return id ? &threads[*id] : nullptr;
      });
  for (Column<EventRow>& column : columns) {
    const Value idle = column.spec.key == keys[2] ? Value(std::string("idle")) : Id{0};
    column.value = [thread_of, idle, value = column.value](const EventRow& row) {
      return thread_of(row) == kIdle ? idle : value(row);
    };
  }
  return columns;
}

Columns<EventRow> event_columns(const std::vector<ThreadInfo>& threads, const Sight& sees) {
  const auto subject = [](const EventRow& row) {
    return row.event.is_about_thread() ? std::optional(row.event.thread) : std::nullopt;
  };
  const auto other_of = [](EventKind kind) {
    return [kind](const EventRow& row) {
      return row.is(kind) ? std::optional(row.event.other_thread()) : std::nullopt;
    };
  };
  const Columns<EventRow> common{
      {{"event"}, [](const EventRow& row) { return std::string(kEventNames[row.kind_index()]); }},
      {{.key = "time_ns", .heading = "TIME", .width = 10},
       [](const EventRow& row) { return Instant{row.event.time}; }},
      {{.key = "cpu", .heading = "CORE"},
       [sees](const EventRow& row) {
         return row.has_known_core(sees) ? Value(Id{row.event.cpu}) : Unseen{};
       }},
      {{.heading = "EVENT", .left = true, .width = 10},
       [](const EventRow& row) { return std::string(kEventNames[row.kind_index()]); }},
      {{.heading = "THREAD", .left = true, .width = 23},
       [&threads](const EventRow& row) {
         return text_or_none(row.event.is_about_thread() ? label(threads, row.event.thread) : "");
       }},
  };
  return common + event_thread_columns(threads, {"pid", "tid", "name"}, subject) +
         event_thread_columns(threads, {"next_pid", "next_tid", "next_name"},
                              other_of(EventKind::context_switch)) +
         event_thread_columns(threads, {"parent_pid", "parent_tid", "parent_name"},
                              other_of(EventKind::fork)) +
         waker_columns<EventRow>(threads, [](const EventRow& row) { return row.waker(); }) +
         event_detail_columns() +
         mark_columns<EventRow>([](const EventRow& row) { return row.mark ? &*row.mark : nullptr; }) +
         Columns<EventRow>{
             event_column_if(
                 "function", [](const EventRow& row) { return row.is(EventKind::sample); },
                 [](const EventRow& row) { return std::string(row.text); }),
             event_column_if(
                 "lost_samples", [](const EventRow& row) { return row.is(EventKind::samples_lost); },
                 [](const EventRow& row) { return Count{as_loss(row.event).count}; }),
             event_column_if(
                 "minor_faults", [](const EventRow& row) { return row.is(EventKind::faults); },
                 [](const EventRow& row) { return Count{as_faults(row.event).minor}; }),
             event_column_if(
                 "major_faults", [](const EventRow& row) { return row.is(EventKind::faults); },
                 [](const EventRow& row) { return Count{as_faults(row.event).major}; }),
             {{.heading = "DETAILS", .left = true},
              [&threads](const EventRow& row) { return event_details(threads, row); }}} +
         event_speed_columns();
}

}  // namespace

Result<EventKinds> parse_event_kinds(const std::vector<std::string>& names) {
  EventKinds kinds;
  for (const std::string& name : names) {
    const auto* known = std::find(kEventNames.begin(), kEventNames.end(), name);
    if (known == kEventNames.end()) {
      return Error{fmt::format("There is no kind of event named '{}'. The kinds are {}.", name,
                               fmt::join(kEventNames, ", "))};
    }
    kinds.set(known - kEventNames.begin());
  }
  return names.empty() ? default_event_kinds() : kinds;
}

std::string describe_unseen_events(const TraceInfo& info, UnseenEvents unseen) {
  if (unseen == UnseenEvents::faults) return "this trace has no counts of page faults, so none are listed.";
  return fmt::format("the {} source cannot see {}, so none are listed.", info.source,
                     unseen == UnseenEvents::switches ? "single switches or migrations" : "wake-ups");
}

Result<> write_events(Output& out, OutputFormat format, EventList& events) {
  return write_listing(out, format, events.trace(), events.window(), {}, [&](TableSink& sink) {
    Table<EventRow> table(event_columns(events.threads(), events.trace().info.sees), sink);
    return events.for_each_event(add_rows_to(table, out));
  });
}

}  // namespace schedwhy
