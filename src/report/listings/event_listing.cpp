#include "report/listings/event_listing.hpp"

#include <fmt/format.h>

#include "analysis/profile/functions.hpp"
#include "event/names.hpp"
#include "render/figures.hpp"
#include "report/thread_fields.hpp"

namespace schedwhy {
namespace {

using Kind = EventKind;
using Threads = std::vector<ThreadInfo>;

// The name of each kind by its number. A gap is listed as one more kind.
const std::array<std::string_view, kEventKinds + 1> kNames = [] {
  std::array<std::string_view, kEventKinds + 1> names;
  for (int kind = 0; kind < kEventKinds; ++kind) names[kind] = name_of(static_cast<EventKind>(kind));
  names.back() = "gap";
  return names;
}();

std::size_t kind_of(const EventRow& row) {
  return row.gap ? kEventKinds : static_cast<std::size_t>(row.event.kind);
}

bool is(const EventRow& row, EventKind kind) { return !row.gap && row.event.kind == kind; }

std::optional<Waker> waker_of(const EventRow& row) {
  return is(row, Kind::waking) || is(row, Kind::wake_new) ? std::optional(row.event.waker()) : std::nullopt;
}

std::optional<Priority> priority_of(const EventRow& row) {
  const Priority known = is(row, Kind::priority) ? as_priority_change(row.event).priority
                         : row.note != nullptr   ? row.note->thread.priority
                                                 : Priority();
  return known.level == Priority::kUnknown ? std::nullopt : std::optional(known);
}

std::string snapshot_details(const EventRow& row) {
  const ThreadInfo& thread = row.note->thread;
  std::string text(name_of(as_snapshot(row.event).state));
  if (as_snapshot(row.event).detail == Detail::off_core) text = "off core";
  if (as_snapshot(row.event).detail == Detail::hidden) text = "hidden from now on";
  if (const KernelCounters& so_far = row.note->counters; so_far.running_ns && so_far.queued_ns) {
    text += fmt::format(", has run {} and queued {}", format_duration(*so_far.running_ns),
                        format_duration(*so_far.queued_ns));
  }
  if (const auto known = priority_of(row)) text += ", " + describe(*known);
  if (!thread.affinity.empty()) text += ", affinity " + thread.affinity.to_string();
  if (!thread.cgroup.empty()) text += ", cgroup " + thread.cgroup;
  return text;
}

std::string details(const Threads& threads, const EventRow& row) {
  const Event& event = row.event;
  if (row.gap) return "an event before this one is missing";
  switch (event.kind) {
    case Kind::context_switch:
      if (!is_thread(event.thread)) return "next " + label(threads, as_switch(event).next);
      return fmt::format("{}, next {}", name_of(event.reason()), label(threads, as_switch(event).next));
    case Kind::waking: return "by " + label(threads, event.waker());
    case Kind::wakeup:
    case Kind::wake_new: return fmt::format("queued on core {}", as_wake(event).target_cpu);
    case Kind::migrate:
      return fmt::format("from core {} to {}", as_migration(event).from, as_migration(event).to);
    case Kind::priority: return describe(as_priority_change(event).priority);
    case Kind::loss_begin: return "the buffer is full";
    case Kind::loss_end:
      return fmt::format(
          "{} lost{}",
          as_loss(event).uncounted ? "some events" : format_quantity(as_loss(event).count, "event"),
          as_loss(event).unplaced ? " earlier, on some core" : "");
    case Kind::found:
      return as_found(event).older_than_trace ? "older than the trace" : "its birth was not seen";
    case Kind::fork:
      return fmt::format("{} of {}", row.note->thread.tid == row.note->thread.pid ? "child" : "thread",
                         label(threads, as_fork(event).parent));
    case Kind::exec: return row.note->path;
    case Kind::snapshot: return snapshot_details(row);
    case Kind::gone: return "ended; the exact time was not seen";
    case Kind::mark: return row.mark->describe();
    case Kind::marks_lost: return format_quantity(as_loss(event).count, "marker") + " lost";
    case Kind::sample:
      return (as_sample(event).leaves_core ? "leaves its core in " : "in ") + std::string(row.text);
    case Kind::samples_lost: return format_quantity(as_loss(event).count, "sample") + " lost";
    case Kind::settings:
      return fmt::format("affinity {}, cgroup {}", row.note->thread.affinity.to_string(),
                         row.note->thread.cgroup);
    case Kind::throttle: return fmt::format("{} {}", name_of(as_throttle(event).kind), row.text);
    case Kind::interrupt_begin:
    case Kind::interrupt_end: return label(threads, event.waker());
    case Kind::steal:
      return fmt::format("{} of the last {}", format_duration(as_steal(event).stolen),
                         format_duration(as_steal(event).covered));
    case Kind::quota: {
      const QuotaReport quota = row.batch->quota_of(event);
      return fmt::format("{} may have {} of each {}", row.text, format_duration(quota.runtime),
                         format_duration(quota.period));
    }
    default: return {};
  }
}

// A column that only some kinds of event have.
template <class Applies, class Get>
Column<EventRow> where(std::string_view key, Applies applies, Get get) {
  return {{key}, [=](const EventRow& row) { return applies(row) ? Value(get(row)) : NotApplicable{}; }};
}

Columns<EventRow> detail_columns() {
  const auto of = [](EventKind kind) { return [kind](const EventRow& row) { return is(row, kind); }; };
  const auto counter = [](std::string_view key, auto member) {
    return where(
        key,
        [member](const EventRow& row) {
          return row.note != nullptr && (row.note->counters.*member).has_value();
        },
        [member](const EventRow& row) { return Count{*(row.note->counters.*member)}; });
  };
  const auto has_priority = [](const EventRow& row) { return priority_of(row).has_value(); };
  const auto describes = [](const EventRow& row) {
    return is(row, Kind::snapshot) || is(row, Kind::fork) || is(row, Kind::exit) || is(row, Kind::settings);
  };
  return {
      where(
          "reason",
          [](const EventRow& row) { return is(row, Kind::context_switch) && is_thread(row.event.thread); },
          [](const EventRow& row) { return text_or_unseen(name_of(row.event.reason())); }),
      where("from_cpu", of(Kind::migrate),
            [](const EventRow& row) { return Id{as_migration(row.event).from}; }),
      where(
          "to_cpu",
          [](const EventRow& row) {
            return is(row, Kind::migrate) || is(row, Kind::wakeup) || is(row, Kind::wake_new);
          },
          [](const EventRow& row) {
            return Id{is(row, Kind::migrate) ? as_migration(row.event).to : as_wake(row.event).target_cpu};
          }),
      where("lost_events", of(Kind::loss_end),
            [](const EventRow& row) {
              return as_loss(row.event).uncounted ? Value(Unseen{}) : Count{as_loss(row.event).count};
            }),
      where("path", of(Kind::exec), [](const EventRow& row) { return text_or_unseen(row.note->path); }),
      where("state", of(Kind::snapshot),
            [](const EventRow& row) { return text_or_unseen(name_of(as_snapshot(row.event).state)); }),
      where("policy", has_priority,
            [](const EventRow& row) { return text_or_unseen(policy_name(*priority_of(row))); }),
      where("priority", has_priority,
            [](const EventRow& row) { return Id{priority_of(row)->kernel_priority()}; }),
      where("affinity", describes,
            [](const EventRow& row) {
              return row.note->thread.affinity.empty() ? Value(Unseen{}) : row.note->thread.affinity;
            }),
      where("cgroup", describes, [](const EventRow& row) { return text_or_unseen(row.note->thread.cgroup); }),
      counter("kernel_running_ns", &KernelCounters::running_ns),
      counter("kernel_queued_ns", &KernelCounters::queued_ns),
      counter("kernel_voluntary", &KernelCounters::voluntary),
      counter("kernel_involuntary", &KernelCounters::involuntary),
      counter("kernel_migrations", &KernelCounters::migrations),
      where(
          "call",
          [](const EventRow& row) {
            return is(row, Kind::context_switch) && as_switch(row.event).call != WaitCall::unknown;
          },
          [](const EventRow& row) { return text_or_unseen(name_of(as_switch(row.event).call)); }),
      where("limit", of(Kind::throttle),
            [](const EventRow& row) { return text_or_unseen(name_of(as_throttle(row.event).kind)); }),
      where(
          "group", [](const EventRow& row) { return is(row, Kind::throttle) || is(row, Kind::quota); },
          [](const EventRow& row) { return text_or_none(row.text); }),
      where("quota_ns", of(Kind::quota),
            [](const EventRow& row) { return Duration{row.batch->quota_of(row.event).runtime}; }),
      where("period_ns", of(Kind::quota),
            [](const EventRow& row) { return Duration{row.batch->quota_of(row.event).period}; }),
      where("lost_marks", of(Kind::marks_lost),
            [](const EventRow& row) { return Count{as_loss(row.event).count}; }),
      where("stolen_ns", of(Kind::steal),
            [](const EventRow& row) { return Duration{as_steal(row.event).stolen}; }),
      where(
          "interrupt",
          [](const EventRow& row) { return is(row, Kind::interrupt_begin) || is(row, Kind::interrupt_end); },
          [](const EventRow& row) { return label({}, row.event.waker()); }),

  };
}

// In a switch, idle has the kernel's pid and tid of 0.
Columns<EventRow> party_columns(const Threads& threads, std::array<std::string_view, 3> keys,
                                const std::function<std::optional<ThreadId>(const EventRow&)>& party) {
  Columns<EventRow> columns =
      identity_columns<EventRow>(keys[0], keys[1], keys[2], [&threads, party](const EventRow& row) {
        const std::optional<ThreadId> id = party(row);
        return id ? &threads[*id] : nullptr;
      });
  for (Column<EventRow>& column : columns) {
    const Value idle = column.spec.key == keys[2] ? Value(std::string("idle")) : Id{0};
    column.value = [party, idle, value = column.value](const EventRow& row) {
      return party(row) == kIdle ? idle : value(row);
    };
  }
  return columns;
}

Columns<EventRow> event_columns(const Threads& threads, const Sight& sees) {
  const auto subject = [](const EventRow& row) {
    return row.event.is_about_thread() ? std::optional(row.event.thread) : std::nullopt;
  };
  const auto other_of = [](EventKind kind) {
    return [kind](const EventRow& row) {
      return is(row, kind) ? std::optional(row.event.other_thread()) : std::nullopt;
    };
  };
  const Columns<EventRow> common{
      {{"event"}, [](const EventRow& row) { return std::string(kNames[kind_of(row)]); }},
      {{.key = "time_ns", .heading = "TIME", .width = 10},
       [](const EventRow& row) { return Instant{row.event.time}; }},
      {{.key = "cpu", .heading = "CORE"},
       [sees](const EventRow& row) {
         const bool placeless = (is(row, Kind::mark) && !sees.switches) || is(row, Kind::found) ||
                                is(row, Kind::gone) || is(row, Kind::quota) || is(row, Kind::marks_lost) ||
                                is(row, Kind::samples_lost) ||
                                (is(row, Kind::sample) && as_sample(row.event).core_unseen) ||
                                (is(row, Kind::loss_end) && as_loss(row.event).unplaced);
         return placeless ? Value(Unseen{}) : Id{row.event.cpu};
       }},
      {{.heading = "EVENT", .left = true, .width = 10},
       [](const EventRow& row) { return std::string(kNames[kind_of(row)]); }},
      {{.heading = "THREAD", .left = true, .width = 23},
       [&threads](const EventRow& row) {
         return text_or_none(row.event.is_about_thread() ? label(threads, row.event.thread) : "");
       }},
  };
  return common + party_columns(threads, {"pid", "tid", "name"}, subject) +
         party_columns(threads, {"next_pid", "next_tid", "next_name"}, other_of(Kind::context_switch)) +
         party_columns(threads, {"parent_pid", "parent_tid", "parent_name"}, other_of(Kind::fork)) +
         waker_columns<EventRow>(threads, waker_of) + detail_columns() +
         mark_columns<EventRow>([](const EventRow& row) { return row.mark ? &*row.mark : nullptr; }) +
         Columns<EventRow>{
             where(
                 "function", [](const EventRow& row) { return is(row, Kind::sample); },
                 [](const EventRow& row) { return std::string(row.text); }),
             where(
                 "lost_samples", [](const EventRow& row) { return is(row, Kind::samples_lost); },
                 [](const EventRow& row) { return Count{as_loss(row.event).count}; }),
             {{.heading = "DETAILS", .left = true},
              [&threads](const EventRow& row) { return details(threads, row); }}};
}

}  // namespace

Result<EventKinds> parse_event_kinds(const std::vector<std::string>& names) {
  EventKinds kinds;
  for (const std::string& name : names) {
    const auto* known = std::find(kNames.begin(), kNames.end(), name);
    if (known == kNames.end()) {
      return Error{fmt::format("There is no kind of event named '{}'. The kinds are {}.", name,
                               fmt::join(kNames, ", "))};
    }
    kinds.set(known - kNames.begin());
  }
  // These are the recorder's bookkeeping, so they show only on request.
  if (!names.empty()) return kinds;
  kinds.set();
  for (const Kind kind : {Kind::found, Kind::idle_core, Kind::iowait, Kind::steal, Kind::forget,
                          Kind::core_begins, Kind::out_of_sight})
    kinds.reset(static_cast<std::size_t>(kind));
  return kinds;
}

std::string_view unseen_kinds(EventKinds kinds, const Sight& sees) {
  const auto wanted = [kinds](Kind kind) { return kinds.test(static_cast<std::size_t>(kind)); };
  if (!sees.switches && (wanted(Kind::context_switch) || wanted(Kind::migrate)))
    return "single switches or migrations";
  return !sees.wakeups && (wanted(Kind::waking) || wanted(Kind::wakeup) || wanted(Kind::wake_new))
             ? "wake-ups"
             : "";
}

EventListing::EventListing(const TraceOutline& trace, const Selection& selection, Threads& threads,
                           EventKinds kinds, TableSink& sink, const Output& out)
    : Listing(trace, selection, event_columns(threads, trace.info.sees), sink, out),
      threads_(threads),
      kinds_(kinds) {}

void EventListing::on_event(const Event& event, const Batch& batch) {
  const ThreadNote* note = event.has_note() ? &batch.note_of(event) : nullptr;
  if (note != nullptr && !note->thread.name.empty()) threads_[event.thread] = note->thread;
  if (event.kind == Kind::sample && kinds_.test(static_cast<std::size_t>(Kind::sample))) {
    const StackTable& stacks = *trace_.stacks;
    const LocationId innermost = stacks.nodes[as_sample(event).stack].location;
    const std::vector<StackTable::Frame>& frames = stacks.frames_of(innermost);
    return show(
        {event, note, false, &batch,
         frames.empty() ? name_without_symbol(stacks, innermost) : stacks.texts[frames.back().function]});
  }
  show({event, note, false, &batch, event.has_text() ? std::string_view(batch.text_of(event)) : ""});
}

void EventListing::on_gap(const Event& event) { show({event, nullptr, true}); }

void EventListing::show(EventRow row) {
  Event& event = row.event;
  if (!kinds_.test(kind_of(row))) return;
  if (is(row, Kind::mark)) row.mark.emplace(event, *row.batch);
  // The snapshots lie just outside the trace, and are shown at its ends. So is the end of a loss.
  const bool at_the_ends = is(row, Kind::snapshot) || is(row, Kind::found) || is(row, Kind::idle_core) ||
                           is(row, Kind::loss_end) || is(row, Kind::marks_lost);
  const Nanos place =
      at_the_ends ? std::min(trace_.range.clamp(event.time), trace_.range.end - 1) : event.time;
  if (!selection_.window.contains(place) || !selection_.has_cpu(event.cpu)) return;
  const bool involved = selection_.every_thread || !event.is_about_thread() ||
                        selection_.has_thread(event.thread) ||
                        (event.other_is_thread() && selection_.has_thread(event.other_thread()));
  event.time = trace_.range.clamp(event.time);
  if (involved) table_.add(row);
}

bool EventListing::satisfied(Nanos time) const {
  return Listing::satisfied(time) ||
         (time > selection_.window.end && selection_.window.end < trace_.range.end);
}

}  // namespace schedwhy
