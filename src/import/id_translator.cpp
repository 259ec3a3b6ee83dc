#include "import/id_translator.hpp"

namespace schedwhy::imports {
namespace {

using Kind = ForeignEvent::Kind;

void count_as_lost(ForeignEvent& sample) {
  sample.kind = Kind::samples_lost;
  sample.arg = 1;
}

}  // namespace

IdTranslator::IdTranslator(ForeignTrace& trace, bool to_global)
    : trace_(trace), to_global_(to_global), current_(trace.cores.size(), CommonFields::kUnknownTid) {
  if (to_global) move_listed_threads();
}

// The list of threads comes from perf's own records, so it has local ids. This moves each entry to its global
// id.
void IdTranslator::move_listed_threads() {
  struct Listed {
    Tid tid;
    Tid pid;
    NameId name;
  };
  const PidNamespace& ids = trace_.pid_namespace;
  std::vector<Listed> moved;
  trace_.threads.each([&](Tid local, ForeignTrace::Thread& thread) {
    if (const std::optional<Tid> global = ids.global_of(local, 0))
      moved.push_back({*global, ids.global_of(thread.pid, 0).value_or(0), thread.listed_name});
    thread.pid = 0;
    thread.listed_name = 0;
  });
  for (const Listed& listed : moved) {
    trace_.threads[listed.tid].pid = listed.pid;
    trace_.threads[listed.tid].listed_name = listed.name;
  }
}

std::span<const ForeignEvent> IdTranslator::translate(std::span<const ForeignEvent> events) {
  translated_.clear();
  for (ForeignEvent event : events) {
    if (to_global_ ? make_global(event) : make_local(event)) translated_.push_back(event);
  }
  return translated_;
}

// A thread outside the namespace has no local id, so only the core's last switch tells which it is.
Tid IdTranslator::global_of_current(Tid local, const ForeignEvent& event) const {
  const PidNamespace& ids = trace_.pid_namespace;
  const Tid on_core = current_[event.cpu];
  if (local == CommonFields::kUnknownTid || ids.are_one_thread(local, on_core)) return on_core;
  return ids.global_of(local, event.time)
      .value_or(ids.is_inside(on_core) ? CommonFields::kUnknownTid : on_core);
}

bool IdTranslator::make_global(ForeignEvent& event) {
  const PidNamespace& ids = trace_.pid_namespace;
  const auto global_of = [&](Tid local) {
    return ids.are_one_thread(local, current_[event.cpu]) ? current_[event.cpu]
                                                          : ids.global_of(local, event.time).value_or(0);
  };
  switch (event.kind) {
    case Kind::context_switch: current_[event.cpu] = event.other; return true;
    case Kind::loss_begin:
    case Kind::loss_end: current_[event.cpu] = CommonFields::kUnknownTid; return true;
    case Kind::sample:
      event.tid = global_of_current(event.tid, event);
      if (event.tid == CommonFields::kUnknownTid) count_as_lost(event);
      return true;
    case Kind::marker:
      if (event.ids != Ids::global) event.tid = global_of_current(event.tid, event);
      return true;
    case Kind::waking:
    case Kind::wakeup:
    case Kind::wake_new:
    case Kind::rename:
      if (event.ids != Ids::global) event.other = global_of_current(event.other, event);
      break;
    case Kind::birth: {
      if (event.ids == Ids::local_current) event.other = current_[event.cpu];
      if (event.ids != Ids::local) return true;
      const Tid child = ids.global_of_newborn(event.tid, event.time).value_or(0);
      event.other = global_of_current(event.other, event);
      event.arg = event.arg == event.tid ? child : global_of(event.arg);
      event.tid = child;
      return child != 0;
    }
    case Kind::process: event.other = global_of(event.other); break;
    default: break;
  }
  if (event.ids != Ids::local) return true;
  event.tid = global_of(event.tid);
  return event.tid != 0;
}

bool IdTranslator::make_local(ForeignEvent& event) {
  switch (event.kind) {
    // 0 is the idle task or any thread outside the namespace.
    case Kind::switch_record:
      if (event.tid == 0) event.tid = ForeignTrace::kUnseenTid;
      if (event.other == 0) event.other = ForeignTrace::kUnseenTid;
      return true;
    case Kind::sample:
      if (event.tid == 0) count_as_lost(event);
      return true;
    case Kind::marker:
      if (event.ids == Ids::global) event.tid = CommonFields::kUnknownTid;
      return true;
    // Drop the tracepoints, which have global ids. perf's own records report the same things.
    case Kind::birth:
    case Kind::exec:
    case Kind::rename:
    case Kind::exit: return event.ids == Ids::local;
    default: return true;
  }
}

}  // namespace schedwhy::imports
