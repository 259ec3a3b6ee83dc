#include "analysis/totals/counter_log.hpp"

#include "analysis/index/coder.hpp"

namespace schedwhy {
namespace {

constexpr std::array kCounters{&KernelCounters::running_ns, &KernelCounters::queued_ns,
                               &KernelCounters::voluntary, &KernelCounters::involuntary,
                               &KernelCounters::migrations};

// A reading may hold only some counters. The others keep their last value.
void update(CounterLog::Span& span, const CounterLog::Reading& reading) {
  span.last.time = std::max(span.last.time, reading.time);
  span.is_single = false;
  span.last.seen = reading.seen;
  span.last.stale = reading.stale;
  for (const auto counter : kCounters) {
    if (!(reading.counters.*counter)) continue;
    span.last.counters.*counter = reading.counters.*counter;
    if (!(span.first.counters.*counter)) span.first.counters.*counter = reading.counters.*counter;
  }
}

CounterLog::Span decode_span(std::string_view bytes) {
  CounterLog::Span span;
  // Only a forged trace has a figure that is out of the coder's bounds.
  return Coder::decode(bytes, {}, span) ? span : CounterLog::Span();
}

}  // namespace

KernelCounters CounterLog::growth(const KernelCounters& from, const KernelCounters& to) {
  KernelCounters grown;
  for (const auto counter : kCounters) {
    if (from.*counter >= 0 && to.*counter >= from.*counter)
      grown.*counter = *(to.*counter) - *(from.*counter);
  }
  return grown;
}

std::pair<KernelCounters, TimeRange> CounterLog::add(const Event& event, const ThreadNote& note, Seen seen) {
  const bool birth = event.kind == EventKind::fork;
  if (!birth && note.counters == KernelCounters()) return {};
  const Nanos age = event.kind == EventKind::exit ? as_exit(event).counters_age : 0;
  // The kernel starts every counter of a new thread at zero.
  const Reading reading{event.time - age, birth ? KernelCounters{0, 0, 0, 0, 0} : note.counters, seen,
                        age > 0};
  std::string& kept = spans_[event.thread];
  if (kept.empty()) {
    kept = Coder::encode(Span{reading, {event.time, note.counters, seen}});
    return {};
  }
  Span span = decode_span(kept);
  KernelCounters before = span.last.counters;
  for (const auto counter : kCounters) {
    if (!(before.*counter)) before.*counter = span.first.counters.*counter;
  }
  const std::pair result{growth(before, reading.counters), TimeRange{span.last.time, reading.time}};
  update(span, reading);
  kept = Coder::encode(span);
  return result;
}

void CounterLog::absorb(const CounterLog& later, const TallyJoin& join,
                        const std::function<Seen(ThreadId)>& seen_before) {
  for (const auto& [their_id, theirs] : later.spans_) {
    Span span = decode_span(theirs);
    const ThreadId id = join.id_of(their_id);
    for (Reading* reading : {&span.first, &span.last}) reading->seen = reading->seen + seen_before(id);
    std::string& kept = spans_[id];
    Span ours = kept.empty() ? span : decode_span(kept);
    if (!kept.empty()) update(ours, span.first);
    if (!kept.empty() && !span.is_single) update(ours, span.last);
    kept = Coder::encode(ours);
  }
}

void CounterLog::Seen::code(Coder& coder) { coder.all(*this, switches, migrations); }

void CounterLog::Span::code(Coder& coder) {
  for (Reading* one : {&first, &last}) coder.all(*one, one->time, one->counters, one->seen, one->stale);
  coder(is_single);
}

void CounterLog::code(Coder& coder) {
  coder(spans_);
  for (const auto& [id, span] : spans_) coder.expect_thread(id);
}

std::optional<CounterLog::Span> CounterLog::span_of(ThreadId id) const {
  const auto found = spans_.find(id);
  if (found == spans_.end()) return std::nullopt;
  const Span span = decode_span(found->second);
  return span.first.time == span.last.time ? std::nullopt : std::optional(span);
}

}  // namespace schedwhy
