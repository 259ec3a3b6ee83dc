#include "cli/sched/commands.hpp"

#include <algorithm>
#include <array>

#include "base/nearest_names.hpp"
#include "base/strings.hpp"

namespace schedwhy::cli {
namespace {

constexpr std::array kSchedCommands{
    CommandEntry{"sched record", "Record the whole system, as perf sched record does", make_sched_record},
    CommandEntry{"sched latency", "Each task's waits for a core, in perf's table", make_sched_latency},
    CommandEntry{"sched timehist", "Each run with the wait before it, in perf's columns",
                 make_sched_timehist},
    CommandEntry{"sched map", "Who is on each core after each switch, in perf's letters", make_sched_map},
    CommandEntry{"sched script", "The events, as perf script prints them", make_script},
};

std::string_view second_word(const CommandEntry& command) { return split_once(command.name, ' ').second; }

// It runs only if no command of the list follows.
class SchedCommand final : public Command {
 public:
  Interface interface() override {
    return {
        .usage = "[-i FILE] record | latency | timehist | map | script [OPTIONS]",
        .description =
            "The commands of perf sched, with perf's flags and columns. They read our traces, perf.data and "
            "every other file that schedwhy reads. Three letters of a command are enough. Each has its own "
            "--help, and a manual page such as schedwhy-sched-latency(1).",
        .options = {{"-i,--input", "FILE", "The trace. The default is trace.schedwhy, or else perf.data.",
                     &input_},
                    {"-f,--force", "", "Changes nothing: a file is read whoever owns it.", &force_}},
        .examples = {{"sudo schedwhy sched record -- sleep 1", "Record the whole system for a second."},
                     {"schedwhy sched latency -s max", "Each task's waits for a core, the longest first."},
                     {"schedwhy sched timehist -w", "Each run with the wait before it, and the wake-ups."},
                     {"schedwhy sched map", "Who is on each core after each switch."},
                     {"schedwhy sched script -i perf.data", "The events of perf's file."}},
        .command = &words_,
    };
  }

  Result<int> run() override {
    const std::string choices = "Choose from record, latency, timehist, map and script.";
    if (words_.empty())
      return usage_error("sched needs a command. " + choices + " See: schedwhy sched --help");
    const std::string& word = words_.front();
    if (word == "replay" || word == "rep" || word == "stats")
      return usage_error("schedwhy lacks perf's 'sched " + word + "'. " + choices);
    std::vector<std::string> names;
    for (const CommandEntry& command : kSchedCommands) names.emplace_back(second_word(command));
    const std::string hint = did_you_mean(nearest_names(word, names, 1));
    return usage_error("There is no command 'sched " + word + "'." + (hint.empty() ? " " + choices : hint));
  }

 private:
  Argument input_;
  bool force_ = false;
  std::vector<std::string> words_;
};

}  // namespace

std::unique_ptr<Command> make_sched() { return std::make_unique<SchedCommand>(); }

std::span<const CommandEntry> sched_commands() { return kSchedCommands; }

std::vector<CommandEntry> commands_with_sched() {
  std::vector<CommandEntry> commands(all_commands().begin(), all_commands().end());
  commands.insert(commands.end(), kSchedCommands.begin(), kSchedCommands.end());
  return commands;
}

std::string joined_name(const CommandEntry& command, char joint) {
  std::string name(command.name);
  std::ranges::replace(name, ' ', joint);
  return name;
}

const CommandEntry* find_sched_command(std::string_view name) {
  for (const CommandEntry& command : kSchedCommands) {
    if (name == command.name || name == joined_name(command, '-')) return &command;
  }
  return nullptr;
}

void join_sched_command(std::vector<std::string>& arguments) {
  constexpr std::size_t kShortestAbbreviation = 3;  // as in perf
  const std::size_t first = !arguments.empty() && arguments[0] == "help" ? 1 : 0;
  if (arguments.size() <= first || arguments[first] != "sched") return;
  std::size_t at = first + 1;
  while (at < arguments.size() && arguments[at].starts_with('-')) {
    const std::string& flag = arguments[at];
    at += flag == "-i" || flag == "-fi" || flag == "--input" ? 2 : 1;
  }
  if (at >= arguments.size() || arguments[at].size() < kShortestAbbreviation) return;
  for (const CommandEntry& command : kSchedCommands) {
    if (!second_word(command).starts_with(arguments[at])) continue;
    arguments[first] = command.name;
    arguments.erase(arguments.begin() + static_cast<std::ptrdiff_t>(at));
    return;
  }
}

}  // namespace schedwhy::cli
