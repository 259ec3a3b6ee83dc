#pragma once

#include "capture/marks/attribution.hpp"
#include "capture/probes/descendant_tracker.hpp"
#include "capture/probes/request.hpp"

namespace schedwhy {

// What the number of a hit stands for: one site, or one system call.
struct HitOrigin {
  std::uint32_t request = 0;
  // The event is system-wide, so it also hits in processes that are not targets.
  bool sees_everyone = false;
};

// Puts the hits of the targets into the stream, as marks.
class ProbeMarks {
 public:
  ProbeMarks(EventStream& stream, const CaptureOptions& options, std::vector<ProbeRequest> requests,
             std::vector<HitOrigin> origins);

  // Call this after the events are on. Each child is then either found now, or reported when it is born.
  void start(const TraceInfo& info);
  void follow(std::uint32_t pid) { descendants_.add_at_exec(pid); }
  // Takes the records in time order.
  void observe(const ProbeRecord& record);
  // Call this at the end of each poll.
  void flush(Nanos now);

  // Returns a warning for each request that has left no mark. Call this at the end.
  std::vector<std::string> unmarked_warnings() const;

 private:
  struct Process {
    std::shared_ptr<MarkWriter> writer;
    std::vector<MarkReport> marks;
  };

  void add_hit(const ProbeRecord& hit);
  MarkReport count_mark(const ProbeRecord& hit);

  EventStream& stream_;
  std::vector<ProbeRequest> requests_;
  std::vector<HitOrigin> origins_;
  std::vector<bool> marked_;  // by request
  CaptureOptions options_;
  std::vector<std::uint32_t> own_pids_;
  DescendantTracker descendants_;
  MarkAttribution attribution_;
  std::map<std::uint32_t, Process> processes_;
  Nanos last_poll_ = 0;
};

}  // namespace schedwhy
