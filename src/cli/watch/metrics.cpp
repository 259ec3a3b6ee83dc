#include "cli/watch/metrics.hpp"

#include <fmt/core.h>

#include "cli/arguments.hpp"
#include "cli/live/messages.hpp"
#include "record/watch/metrics_file.hpp"
#include "report/capture.hpp"
#include "report/metrics.hpp"

namespace schedwhy::cli {
namespace {

// The reviews get a third of the series. A third of fewer than these would go to their fixed ones.
constexpr std::size_t kFewestSeriesForReviews = 600;

void share_out_series(std::size_t series, MetricsPlan& plan) {
  const std::size_t for_reviews = series >= kFewestSeriesForReviews ? series / 3 : 0;
  plan.metrics.most_groups = (series - for_reviews - kOwnSeries) / kSeriesOfGroup;
  if (for_reviews > 0) {
    plan.review_rows = (for_reviews - kOwnReviewSeries) / kSeriesOfReviewRows;
  } else {
    say(fmt::format("With --max-series under {}, there are no metrics of findings, waits and delays.",
                    kFewestSeriesForReviews));
  }
}

}  // namespace

std::vector<Option> MetricsOptions::options() {
  return {
      {"--metrics", "FILE", "Print nothing, and keep this file of metrics up to date, for node_exporter.",
       &path},
      {"--by",
       "KEY",
       "With --metrics: what to add up by; the process's name by default.",
       &by,
       {"process", "cgroup"}},
      {"--every", "TIME", "With --metrics: how often to rewrite the file; 5s by default.", &every},
      {"--deadline", "TIME", "With --metrics: a job that takes longer is a miss. By default: its period.",
       &deadline},
      {"--max-series", "N", "With --metrics: 3000 by default. Further groups are added up as (other).",
       &max_series},
  };
}

Result<int> watch_metrics(const WatchOptions& watch, const MetricsOptions& metrics) {
  if (metrics.path == "-") return usage_error("--metrics: the metrics cannot go to stdout. Name a file.");
  MetricsPlan plan;
  plan.path = *metrics.path;
  plan.period = TRY(value_of("--every", parse_duration(metrics.every.value_or("5s"))));
  if (plan.period < 100 * kMillisecond) return usage_error("--every must be 100ms or more.");
  const std::size_t series = TRY(parse_count("--max-series", metrics.max_series.value_or("3000"),
                                             kOwnSeries + kSeriesOfGroup, 1'000'000));
  plan.metrics.by = metrics.by == "cgroup" ? GroupMetrics::By::cgroup : GroupMetrics::By::process;
  if (metrics.deadline) plan.metrics.jobs.deadline = TRY(parse_deadline(*metrics.deadline));
  share_out_series(series, plan);
  plan.filter = TRY(watch.read.filter());
  plan.signature = kMetricsSignature;
  plan.text_of = metrics_text;
  plan.on_end = [](const LiveSelection& watched) { warn_unless_stuck(closing_warning_texts(watched)); };
  return keep_metrics_file(TRY(watch.live.session_options()), plan);
}

}  // namespace schedwhy::cli
