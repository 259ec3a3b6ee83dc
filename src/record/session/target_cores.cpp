#include "record/session/target_cores.hpp"

namespace schedwhy {

[[gnu::always_inline]] inline void TargetCores::set_holder(CpuId cpu, ThreadId id) {
  if (cpu >= cores_.size()) cores_.resize(cpu + 1);
  Core& core = cores_[cpu];
  core.is_held = id < is_target_.size() && is_target_[id] != 0;
  core.was_held |= core.is_held;
}

void TargetCores::observe(const Batch& batch) {
  for (const Event& event : batch.events) {
    if (event.kind == EventKind::context_switch) {
      set_holder(event.cpu, as_switch(event).next);
    } else if (event.kind != EventKind::waking && event.has_note()) {
      if (event.thread >= is_target_.size()) is_target_.resize(event.thread + 1);
      is_target_[event.thread] = batch.note_of(event).thread.target ? 1 : 0;
      if (event.kind == EventKind::snapshot && as_snapshot(event).state == State::running)
        set_holder(event.cpu, event.thread);
    }
  }
}

CpuSet TargetCores::take() {
  CpuSet used;
  for (std::size_t cpu = 0; cpu < cores_.size(); ++cpu) {
    if (std::exchange(cores_[cpu].was_held, cores_[cpu].is_held)) used.add(static_cast<CpuId>(cpu));
  }
  return used;
}

}  // namespace schedwhy
