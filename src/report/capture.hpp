#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/live/live_selection.hpp"

namespace schedwhy {

// What a command says about its capture, while that runs and at its end.

std::string describe_descendants(const std::vector<std::uint32_t>& pids, std::int64_t descendants);

// The progress line of a recording. It is shorter without `bytes_written`, to fit beside a command's output.
std::string recording_progress_text(Nanos elapsed, const EventCounts& counts,
                                    std::optional<std::uint64_t> bytes_written);

// Why a watch that stayed silent may not prove that all was well. These can follow "warning: ".
std::vector<std::string> closing_warning_texts(const LiveSelection& watched);
std::string missed_lines_text(std::int64_t lines);

// What went wrong with the commands of --exec.
std::string exec_failures_text(std::int64_t failures, std::int64_t runs);
std::string exec_skips_text(std::int64_t skipped, Nanos pause, std::int64_t most_at_once);
std::string exec_leftovers_text(std::int64_t running);

}  // namespace schedwhy
