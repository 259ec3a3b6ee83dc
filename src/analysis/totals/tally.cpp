#include "analysis/totals/tally.hpp"

#include <cmath>

#include "analysis/index/coder.hpp"
#include "analysis/totals/unsampled.hpp"

namespace schedwhy {
namespace {

// Adds the part of the counters' growth that lies in the window, assuming that they grew evenly between the
// two samples. The running time goes to the core of the later sample.
void add_sample(Totals& totals, CpuId cpu, const KernelCounters& growth, TimeRange between,
                TimeRange window) {
  const auto inside = [&](std::optional<std::int64_t> amount) -> std::int64_t {
    const auto until = [&](Nanos time) {
      const double share =
          static_cast<double>(between.clamp(time) - between.start) / static_cast<double>(between.length());
      return std::llround(share * static_cast<double>(amount.value_or(0)));
    };
    if (between.length() <= 0) return window.contains(between.end) ? amount.value_or(0) : 0;
    return until(window.end) - until(window.start);
  };
  totals.add_growth(cpu, {inside(growth.running_ns), inside(growth.queued_ns), inside(growth.voluntary),
                          inside(growth.involuntary), inside(growth.migrations)});
}

// The first and the last sample lie just outside the trace. A window that reaches the trace's edge is
// widened, so that they count in full.
TimeRange window_for_samples(TimeRange window, TimeRange trace) {
  return {window.start == trace.start ? 0 : window.start, window.end == trace.end ? kEndOfTime : window.end};
}

}  // namespace

Tally::Tally(const TallyScope& scope, Nanos long_from)
    : Occupancy(scope),
      slots_(kFirstThread, kNoSlot),
      long_intervals_(scope, long_from),
      sleeps_(scope.window),
      exchanges_(kFirstThread) {}

Tally::Tally(const TraceOutline& trace, const Selection& selection, Nanos long_from)
    : Tally({trace.info.cpu_slots, selection.window, selection.cpus}, long_from) {
  sample_window_ = window_for_samples(selection.window, trace.range);
  threads_ = &trace.threads;
  sampled_ = !trace.info.sees.switches;
  totals_.reserve(std::ranges::count(selection.threads, 1));
  for (ThreadId id = kFirstThread; id < trace.threads.size(); ++id)
    add_thread({selection.has_thread(id), trace.threads[id].kernel});
}

void Tally::add_thread(Traits traits) {
  Occupancy::add_thread(traits.is_selected);
  long_intervals_.add_thread(traits.is_kernel_thread);
  exchanges_.push_back(0);
  slots_.push_back(traits.is_selected ? static_cast<std::uint32_t>(totals_.size()) : kNoSlot);
  if (!traits.is_selected) return;
  totals_.emplace_back();
  outside_window_.emplace_back();
}

CounterLog::Seen Tally::seen_of(ThreadId id) const {
  const Totals& totals = totals_[slots_[id]];
  return outside_window_[slots_[id]] +
         CounterLog::Seen{totals.voluntary + totals.involuntary, totals.migrations};
}

void Tally::on_rare_event(const Event& event, const Batch& batch) {
  if (event.kind == EventKind::loss_begin && !first_loss_ && window_.contains(event.time))
    first_loss_ = event;
  if (event.kind == EventKind::steal && event.time > window_.start &&
      event.time - as_steal(event).covered < window_.end)
    long_intervals_.add_stolen_time(as_steal(event).stolen);
  if (event.kind == EventKind::mark) sleeps_.on_mark(event.thread, event.mark_kind());
  Totals* totals = totals_of(event.thread);
  if (totals == nullptr) return;
  if (event.kind == EventKind::migrate && window_.contains(event.time)) {
    ++totals->migrations;
    totals->moves.add(Totals::move_key(as_migration(event).from, as_migration(event).to), 1);
  } else if (event.kind == EventKind::migrate) {
    ++outside_window_[slots_[event.thread]].migrations;
  } else if (event.has_note()) {
    const auto [growth, between] = counters_.add(event, batch.note_of(event), seen_of(event.thread));
    if (sampled_) add_sample(*totals, event.cpu, growth, between, sample_window_);
  }
}

void Tally::on_lifetime(ThreadId id, Nanos born, Nanos end) {
  Totals* totals = totals_of(id);
  if (totals == nullptr) return;
  totals->life = {born, end};
  totals->lifetime = window_.clip(born, end).length();
  if (!sampled_) return;
  if (is_unsampled((*threads_)[id])) return keep_only_running_time(*totals);
  totals->fit_samples_to_lifetime();
}

void Tally::keep_early_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause) {
  const bool is_sleep = SleepTally::counts(was);
  if (is_sleep) sleeps_.add_habit(id, was, end, cause);
  early_intervals_.push_back({id, was, end, cause != nullptr ? std::optional(*cause) : std::nullopt,
                              is_sleep && count_wake_up(id, was, cause)});
}

void Tally::absorb_early_interval(const EarlyInterval& early, const TallyJoin& join) {
  Event event = early.cause.value_or(Event());
  if (event.other_is_thread()) event.set_other_thread(join.id_of(event.other_thread()));
  const Event* cause = early.cause ? &event : nullptr;
  const ThreadId id = join.id_of(early.thread);
  if (SleepTally::counts(early.was)) sleeps_.add_time_in_window(id, early.was, early.end, cause);
  add_in_window(id, early.was, early.end, cause, early.by_peer);
}

void Tally::absorb(const Tally& later, const TallyJoin& join) {
  Occupancy::absorb(later, join);
  sleeps_.absorb(later.sleeps_, join);
  for (const EarlyInterval& early : later.early_intervals_) absorb_early_interval(early, join);
  long_intervals_.absorb(later.long_intervals_, join);
  counters_.absorb(later.counters_, join,
                   [this](ThreadId id) { return slots_[id] == kNoSlot ? CounterLog::Seen() : seen_of(id); });
  for (ThreadId id = 0; id < later.slots_.size(); ++id) {
    exchanges_[join.id_of(id)] += later.exchanges_[id];
    const std::uint32_t theirs = later.slots_[id];
    const std::uint32_t ours = slots_[join.id_of(id)];
    if (theirs == kNoSlot || ours == kNoSlot) continue;
    if (!join.is_outside) totals_[ours].merge(later.totals_[theirs]);
    outside_window_[ours] =
        outside_window_[ours] + (join.is_outside ? later.seen_of(id) : later.outside_window_[theirs]);
  }
  if (!first_loss_ && !join.is_outside) first_loss_ = later.first_loss_;
}

void Tally::Traits::code(Coder& coder) { coder.all(*this, is_selected, is_kernel_thread); }

void Tally::EarlyInterval::code(Coder& coder) {
  coder.all(*this, thread, was, end, cause, by_peer);
  coder.expect(is_thread(thread) && end >= was.since);
  coder.expect_thread(thread);
}

void Tally::code(Coder& coder) {
  Occupancy::code(coder);
  coder(totals_, outside_window_, long_intervals_, sleeps_, exchanges_, counters_, first_loss_,
        early_intervals_);
  // The slots follow from the threads that were added.
  const std::size_t selected = slots_.size() - static_cast<std::size_t>(std::ranges::count(slots_, kNoSlot));
  coder.expect(totals_.size() == selected && outside_window_.size() == selected &&
               exchanges_.size() == slots_.size());
}

}  // namespace schedwhy
