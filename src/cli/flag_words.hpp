#pragma once

#include "base/option_words.hpp"

namespace schedwhy::cli {

constexpr OptionWords kFlagWords{
    .has_flags = true,
    .another_source = "another --source",
    .perf_source = "--source perf",
    .proc_source = "--source proc",
    .buffer_size = "--buffer-size",
    .process_target = "-p PID or a command",
    .matches_pid = "matches --pid",
    .matches_cgroup = "matches --cgroup",
    .matches_thread = "matches --thread",
    .after_exited_process = ": to catch a short one, use record -- COMMAND.",
    .after_no_thread = ". To list them: summary --all --top 0",
};

}  // namespace schedwhy::cli
