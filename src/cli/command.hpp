#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "base/result.hpp"

namespace schedwhy::cli {

// The Error::code of a mistake on the command line, which ends in status 2.
constexpr int kWrongUsage = -1;

inline Error usage_error(std::string message) { return {std::move(message), kWrongUsage}; }

// A parser's error, as a mistake in the value of `option`.
template <class T>
Result<T> value_of(std::string_view option, Result<T> parsed) {
  if (parsed) return parsed;
  return usage_error(std::string(option) + ": " + parsed.error().message);
}

using Argument = std::optional<std::string>;

struct Option {
  std::string names;       // "-o,--output"
  std::string value_name;  // empty for a flag
  std::string help;
  std::variant<bool*, Argument*, std::vector<std::string>*> value;
  std::vector<std::string> choices = {};
  // For a value that may be left out: whether the next word is one, and what stands for it otherwise.
  bool (*is_value)(std::string_view) = nullptr;
  std::string implied = {};
};

// Options that would have no effect in some mode of a command. The parser refuses them there.
struct Restriction {
  std::string options;            // "--hold", or several: "-d,--source"
  std::function<bool()> applies;  // asked once all arguments have been read
  std::string reason;             // follows the option's name: "is for a file: ..."
};
using Restrictions = std::vector<Restriction>;

// Options of the tool whose words a command takes, which the command does not have.
struct LackingOptions {
  std::string names;    // "-I,--idle-hist"
  std::string instead;  // a sentence
};

using Examples = std::vector<std::pair<std::string, std::string>>;  // a command line and what it does

// All that --help says of a command, and where its arguments go.
struct Interface {
  std::string usage;  // after the command's name
  std::string description;
  std::vector<Option> options;
  Examples examples;
  Argument* file = nullptr;
  Argument* second_file = nullptr;
  std::vector<std::string>* command = nullptr;   // everything from the first word that is not an option
  std::vector<std::string>* unparsed = nullptr;  // every word, for a command with another tool's syntax
  Restrictions restrictions = {};
  std::string_view alone = {};  // an option that does a job of its own, and goes with no other argument
  std::vector<LackingOptions> lacking = {};
};

class Command {
 public:
  virtual ~Command() = default;
  virtual Interface interface() = 0;
  // The exit status.
  virtual Result<int> run() = 0;
};

struct CommandEntry {
  std::string_view name;
  std::string_view purpose;
  std::unique_ptr<Command> (*make)();
};

std::unique_ptr<Command> make_record();
std::unique_ptr<Command> make_summary();
std::unique_ptr<Command> make_timeline();
std::unique_ptr<Command> make_map();
std::unique_ptr<Command> make_events();
std::unique_ptr<Command> make_cores();
std::unique_ptr<Command> make_watch();
std::unique_ptr<Command> make_mark();
std::unique_ptr<Command> make_jobs();
std::unique_ptr<Command> make_flows();
std::unique_ptr<Command> make_explain();
std::unique_ptr<Command> make_waits();
std::unique_ptr<Command> make_check();
std::unique_ptr<Command> make_diff();
std::unique_ptr<Command> make_doctor();
std::unique_ptr<Command> make_ps();
std::unique_ptr<Command> make_top();
std::unique_ptr<Command> make_stat();
std::unique_ptr<Command> make_report();
std::unique_ptr<Command> make_sched();
std::unique_ptr<Command> make_script();
std::unique_ptr<Command> make_export();
std::unique_ptr<Command> make_sql();
std::unique_ptr<Command> make_view();
std::unique_ptr<Command> make_man();
std::unique_ptr<Command> make_completions();

std::span<const CommandEntry> all_commands();
Result<const CommandEntry*> find_command(std::string_view name);
std::string_view version();

// Fills in the interface's values. Returns false if --help was asked for instead.
Result<bool> parse_arguments(const Interface& interface, std::vector<std::string> arguments);

// One line on stderr. The text may be untrusted.
void say(std::string_view message);

}  // namespace schedwhy::cli
