#pragma once

#include "cli/command.hpp"

// The commands that follow the word `sched`. Each entry's name is both words, as in "sched latency".

namespace schedwhy::cli {

std::unique_ptr<Command> make_sched_record();
std::unique_ptr<Command> make_sched_latency();
std::unique_ptr<Command> make_sched_timehist();
std::unique_ptr<Command> make_sched_map();

std::span<const CommandEntry> sched_commands();
// `all_commands`, and then these.
std::vector<CommandEntry> commands_with_sched();
// The name as one word, for a manual page or a shell's script.
std::string joined_name(const CommandEntry& command, char joint);
// Takes the name with a space or a hyphen. Returns null if it is none of these.
const CommandEntry* find_sched_command(std::string_view name);

// Turns `sched -i FILE lat -p` into `"sched latency" -i FILE -p`. Any other line stays as it is.
void join_sched_command(std::vector<std::string>& arguments);

}  // namespace schedwhy::cli
