#include "import/binary/tracepoints.hpp"

#include <fmt/core.h>

namespace schedwhy::imports {

void add_interrupt(ForeignTrace& trace, const CommonFields& common, Tracepoint kind, std::uint64_t number,
                   std::string_view name) {
  using enum Tracepoint;
  const auto id = static_cast<std::uint32_t>(std::min<std::uint64_t>(number, kUnknownInterrupt));
  const WakerKind source = interrupt_kind_of(kind);
  const Waker which{source, source == WakerKind::timer ? 0 : id};
  trace.interrupt(common, which, kind == irq_entry || kind == softirq_entry || kind == timer_entry, name);
}

namespace {

template <class Record>
Task named_task(const Record& record) {
  return {record.word(1), record.text(0)};
}

template <class Record>
[[gnu::noinline]] void add_rare_fields(ForeignTrace& trace, const CommonFields& common, Tracepoint tracepoint,
                                       const Record& record) {
  using enum Tracepoint;
  const auto named = [&] { return named_task(record); };
  switch (tracepoint) {
    case migrate: trace.migrate(common, named(), record.word(2), record.word(3)); break;
    case fork: trace.birth(common, named(), record.word(2)); break;
    case new_task: trace.birth_by_clone(common, named(), record.number(2)); break;
    case exec: trace.exec(common, record.word(1), record.word(2), record.text(0)); break;
    // If the event has no pid, the next switch will show which thread got the name.
    case rename: record.has(1) ? trace.rename(common, named()) : void(trace.other_event(common)); break;
    case exit: trace.exit(common, named()); break;
    case blocked_reason: trace.iowait(common, record.word(0), record.number(1) != 0); break;
    case iowait: trace.iowait(common, record.word(0), true); break;
    case frequency: trace.frequency(common, record.word(1), record.word(0)); break;
    case print: trace.marker(common, record.text(0)); break;
    case note: trace.note(common, record.text(0)); break;
    case other: trace.other_event(common); break;
    default: add_interrupt(trace, common, tracepoint, record.number(0), record.text(1));
  }
}

template <class Record>
void add_fields(ForeignTrace& trace, const CommonFields& common, Tracepoint tracepoint,
                const Record& record) {
  using enum Tracepoint;
  using Kind = ForeignTrace::Kind;
  const auto with_priority = [&](std::size_t first) {
    return Task{record.word(first + 1), record.text(first),
                kernel_priority(static_cast<std::int32_t>(record.word(first + 2)))};
  };
  if (tracepoint == context_switch) {
    trace.context_switch(common, with_priority(0), StateCodes::of_number(record.number(3)), with_priority(4));
  } else if (tracepoint == waking || tracepoint == wakeup || tracepoint == wake_new) {
    const Kind kind = tracepoint == waking   ? Kind::waking
                      : tracepoint == wakeup ? Kind::wakeup
                                             : Kind::wake_new;
    trace.wake(kind, common, named_task(record), record.has(3) ? record.word(3) : common.cpu);
  } else {
    add_rare_fields(trace, common, tracepoint, record);
  }
}

}  // namespace

[[gnu::flatten]] bool add_tracepoint(ForeignTrace& trace, Nanos time, std::uint32_t cpu,
                                     const TracepointRecord& record) {
  if (record.bytes.size() < record.layout->least_size) return false;
  add_fields(trace, {time, cpu, record.current(), context_of_flags(record.flags())}, record.layout->kind,
             record);
  return true;
}

void add_tracepoint(ForeignTrace& trace, const CommonFields& common, Tracepoint kind,
                    const DecodedFields& fields) {
  add_fields(trace, common, kind, fields);
}

void note_formats(ForeignTrace& trace, const TracepointFormats& formats) {
  trace.states.preempt_mark = formats.preempt_mark();
  for (const std::string_view name : formats.refused())
    trace.warn(fmt::format("the file's format of {} is not understood, so those events are left out.", name));
}

}  // namespace schedwhy::imports
