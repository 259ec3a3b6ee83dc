#include "query/viewer_panels.hpp"

#include "query/explain.hpp"
#include "query/pictures/path_legs.hpp"
#include "query/viewer.hpp"

namespace schedwhy {

template <class T, class Find>
ViewerPanels::Answer<T> ViewerPanels::ask(Kept<T>& kept, TimeRange range, Find find) const {
  if (range != model_.selection.window) return std::make_shared<const T>(TRY(find()));
  const std::lock_guard lock(kept.mutex);
  if (!kept.answer) kept.answer = std::make_shared<const T>(TRY(find()));
  kept.is_known = true;
  return kept.answer;
}

template <class T, class Find>
ViewerPanels::Answer<T> ViewerPanels::ask_with_summary(Kept<T>& kept, TimeRange range, Find find) const {
  return ask(kept, range, [&]() -> Result<T> {
    if (range != model_.selection.window) return find(TRY(model_.summary_of(range)));
    if (!model_.summary()) return model_.summary().error();
    return find(*model_.summary());
  });
}

ViewerPanels::Answer<std::vector<Stall>> ViewerPanels::stalls() const {
  constexpr std::size_t kMostShown = 5;  // as many as can be findings
  return ask(stalls_, model_.selection.window, [this]() -> Result<std::vector<Stall>> {
    Explanation explanation =
        TRY(Explanation::ask(model_.file, model_.selection,
                             {.jobs = model_.job_options, .most = kMostShown, .only_notable = true}));
    std::vector<Stall> stalls;
    TRY(explanation.for_each_stall([&stalls](const Stall& stall) { stalls.push_back(stall); }));
    return stalls;
  });
}

ViewerPanels::Answer<Waits> ViewerPanels::waits(TimeRange range) const {
  return ask_with_summary(waits_, range,
                          [this](const Summary& summary) { return find_waits(model_.file, summary, {}, 0); });
}

ViewerPanels::Answer<WaitLinks> ViewerPanels::links(TimeRange range) const {
  return ask_with_summary(links_, range,
                          [this](const Summary& summary) { return find_wait_links(model_.file, summary); });
}

ViewerPanels::Answer<JobList> ViewerPanels::jobs(TimeRange range) const {
  constexpr std::size_t kContrasted = 20;  // Each takes the stacks of some hundred jobs.
  return ask(jobs_, range, [&] {
    return JobList::ask(model_.file, model_.selection_in(range),
                        {.jobs = model_.job_options, .worst = kMostSlowJobs, .contrasted = kContrasted});
  });
}

ViewerPanels::Answer<QueueLatency> ViewerPanels::latency(TimeRange range) const {
  return ask_with_summary(latency_, range, [this](const Summary& summary) -> Result<QueueLatency> {
    std::vector<Wait> examples = TRY(find_wait_examples(model_.file, summary.selection));
    return QueueLatency{summary.overall.waits, std::move(examples)};
  });
}

ViewerPanels::Answer<Flows> ViewerPanels::flows() const {
  constexpr std::size_t kSlowest = 5;
  return ask(flows_, model_.selection.window,
             [this] { return Flows::ask(model_.file, model_.selection, {}, kSlowest); });
}

ViewerPanels::Answer<LongestLegs> ViewerPanels::path() const {
  return ask(path_, model_.selection.window, [this]() -> Result<LongestLegs> {
    if (!model_.findings()) return model_.findings().error();
    const Bottleneck* found = command_bottleneck(*model_.findings());
    if (found == nullptr) return LongestLegs(0);
    return find_path_legs(model_.file, *found, model_.limits.legs);
  });
}

ViewerPanels::Answer<RunComparison> ViewerPanels::comparison() const {
  const ViewerBaseline* baseline = model_.baseline.get();
  if (baseline == nullptr) return Error{"There is no trace to compare with. Name one with --compare."};
  return ask(comparison_, model_.selection.window, [&] {
    return compare_runs(*baseline->file, baseline->selection, model_.file, model_.selection);
  });
}

Result<ObjectHistory> ViewerPanels::object_at(SiteId site) const {
  const WaitObject& object = model_.trace().site(site).object;
  if (object.kind == ObjectKind::unknown) return Error{"The trace does not say what these waits were on."};
  return find_object_history(model_.file, model_.selection, object, model_.limits.legs);
}

std::vector<NumberedJob> slow_jobs_to_pick(const LoopReport& loop) {
  constexpr std::size_t kLeastShown = 5;
  std::vector<NumberedJob> jobs;
  for (const NumberedJob& one : loop.worst) {
    const std::optional<Job> typical = loop.typical_beside(one.job);
    if (jobs.size() < kLeastShown || one.job.missed() == true ||
        (typical && is_slow_job(one.job, typical->response())))
      jobs.push_back(one);
  }
  return jobs;
}

}  // namespace schedwhy
