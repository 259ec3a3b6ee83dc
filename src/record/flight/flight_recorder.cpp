#include "record/flight/flight_recorder.hpp"

namespace schedwhy {
namespace {

// Further triggers of one incident are only counted, so that a storm of them takes no memory.
constexpr std::size_t kMostTriggers = 64;
// A trace waits for the end of its stall for this long at most, since a thread can starve for ever.
constexpr Nanos kLongestDelay = 5 * kSecond;
// So many traces may wait for the names of their sites.
constexpr std::size_t kMostUnnamedIncidents = 2;

}  // namespace

FlightRecorder::FlightRecorder(const TraceInfo& info, const Options& options, Sink sink)
    : options_(options),
      sink_(std::move(sink)),
      recent_(info, {options.before + options.after, options.bytes}),
      watch_(info, options.filter, options.triggers, static_cast<Listener&>(*this)),
      has_sites_(info.sees.sites) {}

void FlightRecorder::add(const Batch& batch) {
  recent_.add(batch);
  watch_.add(batch);
  if (batch.watermark > due()) close_incident();
  while (unnamed_.size() > (has_sites_ ? kMostUnnamedIncidents : 0)) hand_over_first();
  set_named_until(batch.watermark - RecentTrace::kLongestWaitForNames);
}

void FlightRecorder::set_named_until(Nanos time) {
  while (!unnamed_.empty() && unnamed_.front().window.range().end <= time) hand_over_first();
}

void FlightRecorder::request(Trigger::Kind kind, Nanos time) {
  Trigger trigger;
  trigger.kind = kind;
  trigger.time = time;
  trigger.stall = {time, time};
  on_trigger(std::move(trigger));
}

void FlightRecorder::set_end(Nanos end) {
  recent_.set_end(end);
  selection().set_end(end);
}

void FlightRecorder::finish() {
  watch_.finish();
  if (!pending_.triggers.empty()) close_incident();
  set_named_until(kEndOfTime);
}

void FlightRecorder::on_trigger(Trigger trigger) {
  // A stall that an earlier trace holds already does not trigger again. That may be a frame that ends long
  // after the wait in it was saved, or a job that was inferred only later.
  if (trigger.is_stall() && (trigger.stall.start < saved_stall_until_ || trigger.stall.end < saved_until_))
    return;
  ++pending_.count;
  if (pending_.triggers.size() < kMostTriggers) pending_.triggers.push_back(std::move(trigger));
}

void FlightRecorder::on_stall_end(Trigger::Kind kind, ThreadId id, Nanos time, bool disproved) {
  const auto trigger = std::ranges::find_if(
      pending_.triggers, [&](const Trigger& one) { return one.open && one.kind == kind && one.id == id; });
  if (trigger == pending_.triggers.end()) return;
  trigger->open = false;
  trigger->stall.end = time;
  if (!disproved) return;
  pending_.triggers.erase(trigger);
  pending_.count = pending_.triggers.empty() ? 0 : pending_.count - 1;
}

// Only the first trigger sets the time, since a stream of triggers would otherwise delay the trace for ever.
Nanos FlightRecorder::due() const {
  if (pending_.triggers.empty()) return kEndOfTime;
  const Trigger& first = pending_.triggers.front();
  const Nanos latest = first.time + std::min(options_.before / 2, kLongestDelay);
  const Nanos due = (first.open ? latest : std::min(first.stall.end, latest)) + options_.after;
  // Events arrive a little late, so the trace must wait until they have reached the time of a signal.
  const Trigger& last = pending_.triggers.back();
  return last.kind == Trigger::Kind::signal ? std::max(due, last.time) : due;
}

void FlightRecorder::close_incident() {
  Incident incident = std::exchange(pending_, {});
  incident.window = recent_.window_without_sites();
  saved_until_ = incident.window.range().end;
  for (Trigger& trigger : incident.triggers) {
    if (trigger.open) trigger.stall.end = std::max(trigger.stall.end, saved_until_);
    if (trigger.is_stall()) saved_stall_until_ = std::max(saved_stall_until_, trigger.stall.end);
  }
  unnamed_.push_back(std::move(incident));
}

void FlightRecorder::hand_over_first() {
  recent_.add_sites(unnamed_.front().window);
  sink_(std::move(unnamed_.front()));
  unnamed_.pop_front();
}

}  // namespace schedwhy
