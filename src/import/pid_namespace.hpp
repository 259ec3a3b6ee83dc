#pragma once

#include <map>
#include <set>

#include "import/foreign_event.hpp"

namespace schedwhy::imports {

// What a file shows of the pid namespace that perf ran in. perf's own records have the local ids of that
// namespace, with 0 for every thread outside it. The fields of a tracepoint always have the global ids.
class PidNamespace {
 public:
  // Records the local and the global id of the thread that was on the core, which one event gave together.
  void pair(Nanos time, Tid local, Tid global) {
    if (global == 0 || local == CommonFields::kUnknownTid) return;
    ++(local == global ? equal_ : different_);
    if (local != 0 && (local != global || is_nested())) [[unlikely]]
      remember(time, local, global);
  }

  // In a nested namespace, the two ids are equal only by chance. But a few differ even in the initial one:
  // old kernels report a reaped thread as 0, and `perf script -F pid` prints the pid in place of the tid.
  bool is_nested() const {
    constexpr std::int64_t kDifferentPerEqual = 16;
    return different_ > kDifferentPerEqual * equal_;
  }

  // A local id can be reused, so this returns the thread that was seen nearest to `time`.
  std::optional<Tid> global_of(Tid local, Nanos time) const;
  std::optional<Tid> global_of_newborn(Tid local, Nanos time) const;
  bool are_one_thread(Tid local, Tid global) const { return first_seen_.contains({local, global}); }
  bool is_inside(Tid global) const { return inside_.contains(global); }

 private:
  struct Life {
    Tid global = 0;
    Nanos last_seen = 0;
  };

  void remember(Nanos time, Tid local, Tid global);

  std::int64_t equal_ = 0;
  std::int64_t different_ = 0;
  std::map<std::pair<Tid, Tid>, Nanos> first_seen_;  // by local and global id
  std::map<std::pair<Tid, Nanos>, Life> lives_;      // by local id and `first_seen_`
  std::set<Tid> inside_;
};

}  // namespace schedwhy::imports
