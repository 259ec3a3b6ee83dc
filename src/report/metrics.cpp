#include "report/metrics.hpp"

#include <fmt/core.h>

#include "render/escape.hpp"

namespace schedwhy {
namespace {

// A cgroup's path can take 4 KiB, and would be repeated in every series of its group.
constexpr std::size_t kLongestMetricLabel = 250;

class Exposition {
 public:
  // A counter's name must end with _total in these two lines too, or node_exporter's parser does not match
  // it.
  void begin(std::string_view name, std::string_view type, std::string_view help) {
    name_ = name;
    text += fmt::format("# HELP schedwhy_{0} {1}\n# TYPE schedwhy_{0} {2}\n", name, help, type);
  }
  template <class Number>
  void sample(std::string_view labels, Number value, std::string_view suffix = {}) {
    text += labels.empty() ? fmt::format("schedwhy_{} {}\n", name_, value)
                           : fmt::format("schedwhy_{}{}{{{}}} {}\n", name_, suffix, labels, value);
  }

  std::string text;

 private:
  std::string_view name_;
};

// The value must be printable, so that it has no newline and is valid UTF-8.
std::string label_of(std::string_view key, std::string_view value) {
  std::string label = std::string(key) + "=\"";
  for (const char c : value) label.append(c == '"' || c == '\\' ? "\\" : "") += c;
  return label + '"';
}

void write_histogram(Exposition& out, const std::string& label, const GroupMetrics::Group& group) {
  std::int64_t count = 0;
  for (std::size_t i = 0; i < group.waits.size(); ++i) {
    const auto& bounds = GroupMetrics::kBounds;
    const std::string bound = i < bounds.size() ? fmt::format("{}", in_seconds(bounds[i])) : "+Inf";
    count += group.waits[i];
    out.sample(label + "," + label_of("le", bound), count, "_bucket");
  }
  out.sample(label, group.queued, "_sum");
  out.sample(label, count, "_count");
}

// A group with no loop has no deadline to miss.
void write_jobs(Exposition& out, const std::string& label, const GroupMetrics::Group& group,
                std::int64_t GroupMetrics::Jobs::* figure) {
  if (group.marked.count > 0)
    out.sample(label + "," + label_of("boundaries", "marked"), group.marked.*figure);
  if (group.inferred.count > 0)
    out.sample(label + "," + label_of("boundaries", "inferred"), group.inferred.*figure);
}

void write_own(Exposition& out, const TraceOutline& trace, const GroupMetrics::Reading& metrics,
               Nanos wall_clock) {
  out.begin("lost_events_total", "counter", "Events that the kernel's buffers lost, at least.");
  if (!trace.info.sees.lacks_losses) out.sample({}, trace.counts.lost_events);
  out.begin("gaps_total", "counter", "Missing events that no loss explains.");
  out.sample({}, metrics.gaps);
  out.begin("lost_marks_total", "counter", "Markers that were lost.");
  out.sample({}, trace.counts.lost_marks);
  out.begin("source_info", "gauge", "Where the events come from. Without wake-ups, only preemptions count.");
  out.sample(label_of("source", trace.info.source) + "," +
                 label_of("wakeups", trace.info.sees.wakeups ? "true" : "false"),
             1);
  out.begin("last_update_timestamp_seconds", "gauge", "When this was written.");
  out.sample({}, wall_clock / kSecond);
}

}  // namespace

std::string metrics_text(const TraceOutline& trace, const GroupMetrics::Reading& metrics, Nanos wall_clock) {
  // Different names can look the same once they are escaped and shortened. Their groups are added up, since a
  // collector refuses a file that has one series twice.
  GroupMetrics::Groups printed;
  for (const auto& [name, group] : *metrics.groups)
    printed[shorten(printable(name), kLongestMetricLabel)].merge(group);
  std::vector<std::pair<std::string, const GroupMetrics::Group*>> groups;
  for (const auto& [name, group] : printed)
    groups.emplace_back(label_of(metrics.by == GroupMetrics::By::cgroup ? "cgroup" : "process", name),
                        &group);

  Exposition out;
  out.begin("queue_latency_seconds", "histogram",
            "Waits for a core that have ended, throttled time included.");
  for (const auto& [label, group] : groups) write_histogram(out, label, *group);
  out.begin("longest_open_wait_seconds", "gauge", "The longest wait for a core that is still going on.");
  for (const auto& [label, group] : groups) out.sample(label, in_seconds(group->longest_open_wait));
  if (trace.info.sees.throttling) {
    out.begin("throttled_seconds_total", "counter", "Time that threads were held back by a CPU limit.");
    for (const auto& [label, group] : groups) out.sample(label, group->throttled);
  }
  out.begin("jobs_total", "counter", "Frames, and iterations of loops.");
  for (const auto& [label, group] : groups) write_jobs(out, label, *group, &GroupMetrics::Jobs::count);
  out.begin("deadline_misses_total", "counter",
            "Jobs that took longer than the deadline, or else their period.");
  for (const auto& [label, group] : groups) write_jobs(out, label, *group, &GroupMetrics::Jobs::missed);
  write_own(out, trace, metrics, wall_clock);
  return out.text + "# EOF\n";
}

}  // namespace schedwhy
