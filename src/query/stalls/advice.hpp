#pragma once

#include <vector>

#include "event/trace_outline.hpp"

namespace schedwhy {

// What to try against a cause. report/stalls/advice_text.cpp has the sentence for each. Each needs a test
// that applies it and sees the stall go, and a row in docs/advice.md.
enum class Remedy : std::uint8_t {
  shorten_function,
  shorten_work,
  shorten_lock,
  release_gil,
  block_instead,
  order_locks,
  raise_memory_limit,
  inherit_priority,
  widen_affinity,
  avoid_real_time_rival,
  run_fewer_threads,
  change_nice,
  separate_cores,
  raise_quota,
  raise_runtime,
  let_real_time_sleep,
  move_io,
  shorten_sleep,
  // These are about the hardware, so their tests can only tell a story.
  supply_power,
  cool_board,
  raise_clock,
  use_big_core,
  limit_idle_states,
  // These are about the recording.
  profile,
  read_profile,  // the trace has the samples already
  move_recorder,
  record_other_threads,
  record_both,
  record_wakeups,
  enlarge_buffer,
  write_java_map,
  compile_java,
  write_node_map,
};

struct Advice {
  Remedy remedy = Remedy::profile;
  ThreadId thread = 0;  // that worked or was held up
  ThreadId rival = 0;   // that had its core
  CpuId idle_cpu = 0;
  // These hold untrusted names, and are empty if they are not known.
  WaitObject lock = {};       // that `thread` held
  std::string function = {};  // in which it was
};

struct Stall;

// Against the chief cause, and against any other that took a large part of the stall.
std::vector<Advice> advise_on(const TraceOutline& trace, const Stall& stall);

}  // namespace schedwhy
