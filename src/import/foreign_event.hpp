#pragma once

#include <cstdint>

#include "decode/reports.hpp"
#include "event/event.hpp"

namespace schedwhy::imports {

using NameId = std::uint32_t;  // 0 for none

// Where the code that caused an event was running.
enum class Context : std::uint8_t { unknown, task, softirq, interrupt };

// Decodes the field common_flags of a tracepoint.
constexpr Context context_of_flags(std::uint64_t flags) {
  constexpr std::uint64_t kHardOrNmi = 0x48, kSoft = 0x10;
  return (flags & kHardOrNmi) != 0 ? Context::interrupt
         : (flags & kSoft) != 0    ? Context::softirq
                                   : Context::task;
}

// Which of an event's thread ids belong to the recorder's pid namespace, and not to the initial one.
enum class Ids : std::uint8_t { global, local_current, local };

// What every event has: its time, its core, and the thread and context that were running there.
struct CommonFields {
  static constexpr Tid kUnknownTid = UINT32_MAX;

  Nanos time = 0;
  std::uint32_t cpu = 0;
  Tid current = kUnknownTid;
  Context context = Context::unknown;
  Ids ids = Ids::global;
};

// An event from another tool's file, before it is sorted and converted. It is small and trivially copyable,
// because the sorter may write it to a temporary file.
struct ForeignEvent {
  enum class Kind : std::uint8_t {
    //                  tid     other       arg            more
    context_switch,  // leaves  comes on    state code     next's name
    switch_record,   // leaves  comes on    1: preempted   -
    waking,          // woken   current     core           see WakeCpuResolver
    wakeup,          // woken   current     core           -
    wake_new,        // new     current     core           -
    migrate,         // moved   from core   to core        -
    birth,           // child   parent      its pid, or 0  1 if a thread of its parent's process
    exec,            // caller  former tid  path           -
    rename,          // named   current     -              -
    exit,            // exiting -           1: for good    -
    process,         // any     its pid     -              -
    iowait,          // blocked -           -              -
    enter,           // -       as a waker  WakerKind      -
    leave,           // -       as a waker  WakerKind      -
    frequency,       // -       its core    MHz            -
    marker,          // writer  text: size  place, low     place, high
    note,            // -       likewise
    sample,          // or 0    stack       weight         flags
    loss_begin,      // -
    loss_end,        // -       1: counted  count          -
    samples_lost,    // -       -           count          -
  };
  static constexpr std::size_t kKinds = static_cast<std::size_t>(Kind::samples_lost) + 1;

  Nanos time = 0;
  Kind kind = Kind::context_switch;
  Context context : 4 = Context::unknown;
  Ids ids : 4 = Ids::global;
  CpuId cpu = 0;
  Tid tid = 0;
  std::uint32_t other = 0;
  std::uint32_t arg = 0;
  std::uint32_t more = 0;
  NameId name : 24 = 0;
  std::uint32_t priority : 8 = Priority::kUnknown;  // A Priority::level.
};
static_assert(sizeof(ForeignEvent) == 32);

}  // namespace schedwhy::imports
