#pragma once

#include "capture/marks/attribution.hpp"
#include "capture/probes/lineage.hpp"
#include "capture/probes/request.hpp"

namespace schedwhy {

// What the number of a hit stands for: one site, or one system call.
struct HitOrigin {
  std::uint32_t request = 0;
  bool sees_everyone = false;  // so its hits may be of processes that are no targets
};

// Puts the hits of the targets into the stream, as marks.
class ProbeMarks {
 public:
  ProbeMarks(EventStream& stream, const CaptureOptions& options, std::vector<ProbeRequest> requests,
             std::vector<HitOrigin> origins);

  // After the events are on, so that a child is either found now or seen to be born.
  void start(const TraceInfo& info);
  void follow(std::uint32_t pid) { lineage_.add_at_exec(pid); }
  // In time order.
  void see(const ProbeRecord& record);
  // At the end of each poll.
  void flush(Nanos now);

  // For the end: one for each request that has left no mark.
  std::vector<std::string> complaints() const;

 private:
  struct Process {
    std::shared_ptr<MarkMaker> maker;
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
  Lineage lineage_;
  MarkAttribution attribution_;
  std::map<std::uint32_t, Process> processes_;
  Nanos last_poll_ = 0;
};

}  // namespace schedwhy
