#pragma once

#include <string>

#include "event/event.hpp"

// What a source tells an EventBuilder, where a few numbers are not enough.

namespace schedwhy {

// A thread as a source names it. Reused by the kernel, changed by exec, and 0 for idle.
using Tid = std::uint32_t;

// What a source learned about a thread from a rare event or a snapshot.
struct TaskReport {
  Nanos time = 0;
  CpuId cpu = 0;
  Tid tid = 0;
  Tid pid = 0;
  Tid parent_pid = 0;
  ThreadNote note;  // the builder fills in `process`, `former_tid`, `target` and `recorder`
};

struct MarkReport {
  Nanos time = 0;
  std::uint32_t pid = 0;  // as the recorder sees it
  std::uint32_t tid = 0;  // likewise, or as the thread itself sees it if `own_tid` is set
  bool own_tid = false;
  MarkKind kind = MarkKind::instant;
  MarkOrigin origin = MarkOrigin::marker;
  std::string text = {};
  double value = 0;  // of a counter
};

struct SampleReport {
  Nanos time = 0;
  CpuId cpu = 0;
  std::uint8_t flags = 0;  // as in the event
  std::uint32_t pid = 0;   // as the recorder sees them; 0 for idle
  std::uint32_t tid = 0;
  std::uint32_t stack = 0;  // in the table that the builder's batch points at
  std::uint32_t weight = 0;
};

}  // namespace schedwhy
