#include "report/sched/latency.hpp"

#include <array>

#include "base/strings.hpp"
#include "report/sched/forms.hpp"

namespace schedwhy {
namespace {

// This table rounds, unlike perf's others.
std::string rounded_milliseconds(std::optional<Nanos> time) {
  if (!time) return std::string(perf_form::kUnseenFigure);
  return fmt::format("{:.3f}", static_cast<double>(*time) / kMillisecond);
}

std::string latency_line(const LatencyRow& row) {
  const std::string task = row.threads > 1
                               ? fmt::format("{}:({}) ", perf_form::name(row.task), row.threads)
                               : fmt::format("{}:{} ", perf_form::name(row.task), perf_form::tid(row.task));
  const std::string unseen(perf_form::kUnseenFigure);
  return fmt::format(
      "  {:22}|{:>11} ms |{:9} | avg:{:>8} ms | max:{:>8} ms | max start: {:>12} s | max end: {:>12} s", task,
      rounded_milliseconds(row.running), row.switches, rounded_milliseconds(row.average()),
      row.longest ? rounded_milliseconds(row.longest->length()) : unseen,
      row.longest ? perf_form::seconds(row.longest->start) : unseen,
      row.longest ? perf_form::seconds(row.longest->end) : unseen);
}

}  // namespace

Result<std::vector<LatencyKey>> parse_latency_keys(const std::vector<std::string>& names) {
  // They are in the order of LatencyKey.
  constexpr std::array<std::string_view, 5> kNames{"avg", "max", "switch", "runtime", "pid"};
  std::vector<LatencyKey> keys;
  for (const std::string& name : names) {
    const auto* known = std::ranges::find(kNames, trim(name));
    if (known == kNames.end())
      return Error{"There is no key '" + name + "'. The keys are avg, max, switch, runtime and pid."};
    keys.push_back(static_cast<LatencyKey>(known - kNames.begin()));
  }
  return keys;
}

void write_latencies(Output& out, const Latencies& latencies) {
  const auto ruler = [&out](std::size_t width) { out.line(" " + std::string(width, '-')); };
  out.line();
  ruler(139);
  out.line(
      "  Task                  |   Runtime ms  | Switches | Avg delay ms    | Max delay ms    "
      "| Max delay start           | Max delay end          |");
  ruler(139);
  for (const LatencyRow& row : latencies.rows) out.line(latency_line(row));
  ruler(113);
  out.line(fmt::format("  {:22}|{:>11} ms |{:9} |", "TOTAL:", rounded_milliseconds(latencies.running),
                       latencies.switches));
  ruler(51);
  out.line();
}

}  // namespace schedwhy
