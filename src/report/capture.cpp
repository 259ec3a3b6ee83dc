#include "report/capture.hpp"

#include <fmt/core.h>

#include "render/figures.hpp"
#include "report/warnings.hpp"

namespace schedwhy {

std::string describe_descendants(const std::vector<std::uint32_t>& pids, std::int64_t descendants) {
  const std::string named = pids.size() == 1 ? "process " + std::to_string(pids.front())
                                             : format_count(std::ssize(pids)) + " processes";
  return "Following " + named + " and " + format_quantity(descendants, "descendant") +
         ". --no-inherit leaves descendants out.";
}

std::string recording_progress_text(Nanos elapsed, const EventCounts& counts,
                                    std::optional<std::uint64_t> bytes_written) {
  std::string text = "Recording: " + format_seconds(elapsed, 1) + " s";
  if (counts.switches > 0) text += ", " + format_quantity(counts.switches, "switch", "switches");
  if (counts.lost_events > 0) text += ", " + format_count(counts.lost_events) + " lost";
  if (bytes_written) text += ", " + format_bytes(*bytes_written) + ". Ctrl-C stops.";
  return text;
}

std::vector<std::string> closing_warning_texts(const LiveSelection& watched) {
  std::vector<std::string> texts = live_warning_texts(watched.outline());
  if (!watched.has_matched()) texts.emplace_back("no thread matched. Check --thread and the targets.");
  return texts;
}

std::string missed_lines_text(std::int64_t lines) {
  return fmt::format("the reader fell behind, and missed {}. Print fewer with --thread or --longer-than.",
                     format_quantity(lines, "line"));
}

std::string exec_failures_text(std::int64_t failures, std::int64_t runs) {
  return fmt::format("--exec failed in {} of {}.", failures, format_quantity(runs, "run"));
}

std::string exec_skips_text(std::int64_t skipped, Nanos pause, std::int64_t most_at_once) {
  return fmt::format(
      "--exec skipped {}: it runs once in {}, and {} at a time at most. --exec-every changes the rate.",
      format_quantity(skipped, "event"), format_duration(pause), most_at_once);
}

std::string exec_leftovers_text(std::int64_t running) {
  return fmt::format("--exec leaves {} running.", format_quantity(running, "command"));
}

}  // namespace schedwhy
