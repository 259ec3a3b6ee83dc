#include "import/own_export.hpp"

#include <bit>

#include "event/make_event.hpp"
#include "store/event_rules.hpp"
#include "store/export_notes.hpp"

namespace schedwhy::imports {

std::optional<OwnExport> OwnExport::recognise(ForeignTrace& trace) {
  std::optional<store::OpeningNote> note = store::parse_opening_note(trace.first_note);
  // Notes are matched to events by their exact times. So they are useless if another tool has rounded or
  // shifted the times.
  if (!note || note->time != trace.first_note_time || note->info.cpu_slots == 0 ||
      note->info.cpu_slots > kMaxCpus || note->info.start < 0 || note->end <= note->info.start ||
      note->end > kEndOfTime)
    return std::nullopt;
  const bool has_its_end = trace.range.end >= note->end;
  trace.complete = trace.complete && note->complete && has_its_end;
  trace.range = {note->info.start, std::clamp(trace.range.end, note->info.start + 1, note->end)};
  trace.states.settle("6.1");
  const std::vector<StoredWarning> warnings = std::move(trace.info.warnings);
  trace.info = std::move(note->info);
  for (const StoredWarning& warning : warnings) trace.warn(warning.text, warning.example);
  return OwnExport(trace, note->repeats_calls);
}

void OwnExport::take(std::span<const ForeignEvent> events) {
  for (const ForeignEvent& event : events) {
    if (event.kind == ForeignEvent::Kind::note) {
      take_note(event);
    } else if (event.time != noted_time_ || event.kind == ForeignEvent::Kind::loss_begin) {
      take_plain(event);
    }
  }
}

ThreadId OwnExport::id_of(Tid tid) {
  if (tid == 0) return kIdle;
  return tid < EventBuilder::kTidLimit && lives_[tid].ours != 0 ? lives_[tid].ours : kUnseen;
}

void OwnExport::count_as_lost(Nanos time) {
  batch_.events.push_back(make_unplaced_loss_event(time, 1));
  batch_.watermark = time;
}

void OwnExport::add(const Event& event) {
  const std::uint32_t cpus = trace_->info.cpu_slots;
  const bool is_sound =
      event.kind == EventKind::context_switch
          ? store::can_hold_a_core(event.thread) && store::can_hold_a_core(as_switch(event).next)
          : store::fits_its_kind(event, cpus);
  if (!is_sound || event.cpu >= cpus) return count_as_lost(event.time);
  batch_.events.push_back(event);
  if (repeats_calls_ && store::begins_sleep(event)) last_calls_[event.thread] = as_switch(event).call;
  batch_.watermark = event.time;
}

void OwnExport::take_plain(const ForeignEvent& event) {
  using Kind = ForeignEvent::Kind;
  const ThreadId thread = id_of(event.tid);
  const auto target_cpu = static_cast<CpuId>(event.arg);
  if (event.kind == Kind::context_switch) {
    const auto reason = static_cast<std::uint8_t>(trace_->states.reason(event.arg));
    Event ours = make_switch_event(event.time, event.cpu, thread, id_of(event.other), reason);
    if (store::begins_sleep(ours)) set_wait_call(ours, last_calls_[thread]);
    add(ours);
  } else if (event.kind == Kind::waking) {
    const ThreadId waker = id_of(event.other);
    add(make_waking_event(event.time, event.cpu, thread, target_cpu,
                          {is_thread(waker) ? WakerKind::task : WakerKind::unknown, waker}));
  } else if (event.kind == Kind::wakeup) {
    add(make_wakeup_event(event.time, event.cpu, thread, target_cpu));
  } else if (event.kind == Kind::migrate) {
    add(make_migration_event(event.time, event.cpu, thread, static_cast<CpuId>(event.other), target_cpu));
  } else if (!trace_->complete && event.kind == Kind::loss_begin) {
    add(make_event(EventKind::loss_begin, event.time, event.cpu));
  }
}

void OwnExport::take_note(const ForeignEvent& foreign) {
  const std::string_view text = trace_->text_of(foreign);
  std::optional<store::EventNote> note = store::parse_event_note(text);
  if (!note) {
    // The notes at the start and the end of the file do not stand for events.
    if (text != trace_->first_note && text != "end") count_as_lost(foreign.time);
    return;
  }
  noted_time_ = foreign.time;
  Event& event = note->event;
  if (event.kind == EventKind::forget || event.kind == EventKind::sample || !store::is_storable(event) ||
      event.has_note() != note->thread.has_value() || event.value_count() != note->values.size())
    return count_as_lost(foreign.time);
  event.time = foreign.time;
  const auto ours = [this](ThreadId named) { return is_thread(named) ? id_of(named - kFirstThread) : named; };
  if (event.has_note() && is_thread(event.thread)) {
    Life& life = lives_[event.thread - kFirstThread];
    if (life.ours == 0 || life.theirs != note->identity) life = {note->identity, next_id_++};
    batch_.attach_note(event, std::move(*note->thread));
  }
  event.thread = ours(event.thread);
  if (event.other_is_thread()) event.set_other_thread(ours(event.other_thread()));
  if (event.has_text()) batch_.attach_text(event, note->text);
  std::vector<double> values;
  for (const std::uint64_t bits : note->values) values.push_back(std::bit_cast<double>(bits));
  batch_.attach_values(event, values);
  add(event);
}

}  // namespace schedwhy::imports
