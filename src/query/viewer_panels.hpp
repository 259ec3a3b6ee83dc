#pragma once

#include <mutex>

#include "query/comparison.hpp"
#include "query/each_job.hpp"
#include "query/flows/flows.hpp"
#include "query/pictures/object_history.hpp"
#include "query/pictures/wait_links.hpp"
#include "query/queue_waits.hpp"
#include "query/waits/waits.hpp"

namespace schedwhy {

class ViewerModel;

// The waits for a core in some time.
struct QueueLatency {
  Histogram waits;
  std::vector<Wait> examples;  // see `find_wait_examples`
};

// The answers that only some panel of the viewer's page shows. Each is computed when it is first asked for,
// and is kept if it is about the whole window. Any thread may ask.
class ViewerPanels {
 public:
  template <class T>
  using Answer = Result<std::shared_ptr<const T>>;

  // So many of a loop's worst jobs can be picked one by one.
  static constexpr std::size_t kMostSlowJobs = 200;

  explicit ViewerPanels(const ViewerModel& model) : model_(model) {}

  // The stalls that `explain` shows, in its order.
  Answer<std::vector<Stall>> stalls() const;
  bool has_stalls() const { return stalls_.is_known; }
  Answer<Waits> waits(TimeRange range) const;
  Answer<WaitLinks> links(TimeRange range) const;
  Answer<JobList> jobs(TimeRange range) const;
  Answer<QueueLatency> latency(TimeRange range) const;
  Answer<Flows> flows() const;
  // It is empty without a finding about a command's critical path.
  Answer<LongestLegs> path() const;
  // From the baseline to this trace.
  Answer<RunComparison> comparison() const;
  Result<ObjectHistory> object_at(SiteId site) const;

 private:
  template <class T>
  struct Kept {
    std::mutex mutex;
    std::shared_ptr<const T> answer;
    std::atomic<bool> is_known = false;
  };
  template <class T, class Find>
  Answer<T> ask(Kept<T>& kept, TimeRange range, Find find) const;
  template <class T, class Find>
  Answer<T> ask_with_summary(Kept<T>& kept, TimeRange range, Find find) const;

  const ViewerModel& model_;
  mutable Kept<std::vector<Stall>> stalls_;
  mutable Kept<Waits> waits_;
  mutable Kept<WaitLinks> links_;
  mutable Kept<JobList> jobs_;
  mutable Kept<QueueLatency> latency_;
  mutable Kept<Flows> flows_;
  mutable Kept<LongestLegs> path_;
  mutable Kept<RunComparison> comparison_;
};

// Of a loop's worst jobs, the first few and all that were late or slow.
std::vector<NumberedJob> slow_jobs_to_pick(const LoopReport& loop);

}  // namespace schedwhy
