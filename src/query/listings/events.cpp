#include "query/listings/events.hpp"

#include "analysis/profile/functions.hpp"
#include "query/listings/row_observer.hpp"
#include "replay/replay.hpp"

namespace schedwhy {
namespace {

bool has_event_kind(EventKinds kinds, EventKind kind) { return kinds.test(static_cast<std::size_t>(kind)); }

class EventRowObserver : public RowObserver<EventRow> {
 public:
  EventRowObserver(const TraceOutline& trace, const Selection& selection, EventKinds kinds,
                   std::vector<ThreadInfo>& threads, const std::function<bool(const EventRow&)>& take)
      : RowObserver(take), trace_(trace), selection_(selection), kinds_(kinds), threads_(threads) {}

  void on_event(const Event& event, const Batch& batch) {
    const ThreadNote* note = event.has_note() ? &batch.note_of(event) : nullptr;
    if (note != nullptr && !note->thread.name.empty()) threads_[event.thread] = note->thread;
    if (!has_event_kind(kinds_, event.kind)) return;
    if (event.kind == EventKind::wait_site)
      return hand_over_if_selected({event, note, false, &batch, trace_.site(event.site()).object.name});
    if (is_one_of<EventKind::sample, EventKind::run_sample, EventKind::wake_sample>(event.kind)) {
      const StackTable& stacks = *trace_.stacks;
      const StackId stack = event.has_site() ? stacks.site(event.site()).stack : as_sample(event).stack;
      const LocationId innermost = stacks.nodes[stack].location;
      const std::vector<StackTable::Frame>& frames = stacks.frames_of(innermost);
      return hand_over_if_selected(
          {event, note, false, &batch,
           frames.empty() ? name_without_symbol(stacks, innermost) : stacks.texts[frames.back().function]});
    }
    hand_over_if_selected(
        {event, note, false, &batch, event.has_text() ? std::string_view(batch.text_of(event)) : ""});
  }

  void on_gap(const Event& event) {
    if (kinds_.test(kEventKinds)) hand_over_if_selected({event, nullptr, true});
  }

  // The last snapshots come after the trace's end, so a window that reaches the end must read on.
  bool satisfied(Nanos time) const {
    return RowObserver::satisfied(time) ||
           (time > selection_.window.end && selection_.window.end < trace_.range.end);
  }

 private:
  void hand_over_if_selected(EventRow row) {
    using enum EventKind;
    Event& event = row.event;
    // Snapshots and the reports of losses can lie just outside the trace. They are listed at its ends.
    const bool may_lie_outside =
        !row.gap && is_one_of<snapshot, found, idle_core, loss_end, marks_lost>(event.kind);
    const Nanos time =
        may_lie_outside ? std::min(trace_.range.clamp(event.time), trace_.range.end - 1) : event.time;
    if (!selection_.window.contains(time) || !selection_.has_cpu(event.cpu)) return;
    const bool involved = selection_.every_thread || !event.is_about_thread() ||
                          selection_.has_thread(event.thread) ||
                          (event.other_is_thread() && selection_.has_thread(event.other));
    if (!involved) return;
    if (row.is(mark)) row.mark.emplace(event, *row.batch);
    event.time = trace_.range.clamp(event.time);
    hand_over(row);
  }

  const TraceOutline& trace_;
  const Selection& selection_;
  EventKinds kinds_;
  std::vector<ThreadInfo>& threads_;
};

}  // namespace

std::optional<Priority> EventRow::priority() const {
  const Priority known = is(EventKind::priority) ? as_priority_change(event).priority
                         : note != nullptr       ? note->thread.priority
                                                 : Priority();
  return known.level == Priority::kUnknown ? std::nullopt : std::optional(known);
}

bool EventRow::has_known_core(const Sight& sees) const {
  if (gap) return true;
  switch (event.kind) {
    case EventKind::mark: return sees.switches;
    case EventKind::sample: return (event.detail & kCoreUnseen) == 0;
    case EventKind::loss_end: return (event.detail & kUnplaced) == 0;
    case EventKind::found:
    case EventKind::gone:
    case EventKind::quota:
    case EventKind::firmware:
    case EventKind::marks_lost:
    case EventKind::stacks_dropped:
    case EventKind::samples_lost: return false;
    default: return true;
  }
}

EventKinds default_event_kinds() {
  using enum EventKind;
  EventKinds kinds;
  kinds.set();
  for (const EventKind kind : {found, idle_core, iowait, steal, forget, core_begins, out_of_sight, wait_site,
                               run_sample, wake_sample, faults, frequency, idle_exit})
    kinds.reset(static_cast<std::size_t>(kind));
  return kinds;
}

std::optional<UnseenEvents> find_unseen_events(EventKinds kinds, const Sight& sees) {
  using enum EventKind;
  const auto wanted = [kinds](EventKind kind) { return has_event_kind(kinds, kind); };
  if (!sees.switches && (wanted(context_switch) || wanted(migrate))) return UnseenEvents::switches;
  if (!sees.wakeups && (wanted(waking) || wanted(wakeup) || wanted(wake_new))) return UnseenEvents::wakeups;
  if (!sees.faults && wanted(faults)) return UnseenEvents::faults;
  return std::nullopt;
}

Result<> EventList::for_each_event(const std::function<bool(const EventRow&)>& take) {
  EventRowObserver observer(trace(), selection_, kinds_, threads_, take);
  // It reads from the start whatever the window, to know each thread's name at the time.
  return replay(file_, chunks_from(file_, 0), observer);
}

}  // namespace schedwhy
