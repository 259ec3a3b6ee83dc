#pragma once

#include "import/foreign_trace.hpp"

namespace schedwhy::imports {

// Reads back a file that schedwhy exported. Its notes hold everything that the kernel's events cannot say, so
// nothing is inferred.
class OwnExport {
 public:
  // Returns nothing if the file is not such an export. Otherwise it sets the trace's info and range from the
  // first note.
  static std::optional<OwnExport> recognise(ForeignTrace& trace);

  void take(std::span<const ForeignEvent> events);
  static void finish() {}
  Batch& batch() { return batch_; }
  static bool is_unsettled() { return false; }

 private:
  struct Life {
    ThreadId theirs = 0;
    ThreadId ours = 0;
  };

  OwnExport(ForeignTrace& trace, bool repeats_calls) : trace_(&trace), repeats_calls_(repeats_calls) {}
  void take_plain(const ForeignEvent& event);
  void take_note(const ForeignEvent& event);
  ThreadId id_of(Tid tid);
  void add(const Event& event);
  void count_as_lost(Nanos time);

  ForeignTrace* trace_;
  bool repeats_calls_;
  std::unordered_map<ThreadId, WaitCall> last_calls_;
  TidTable<Life> lives_;
  Batch batch_;
  ThreadId next_id_ = kFirstThread;
  Nanos noted_time_ = 0;
};

}  // namespace schedwhy::imports
