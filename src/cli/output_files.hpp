#pragma once

#include "sys/output_file.hpp"

// The files that the user names with -o.

namespace schedwhy::cli {

// Completes `rules` for a command that reads `inputs`. Call it early: of the runs that have started by then,
// none takes the name from another.
OutputRules rules_for(const std::string& path, OutputRules rules, std::vector<std::string> inputs);

// The words of a recorded command that may name its inputs.
std::vector<std::string> paths_in(std::vector<std::string> command);

// Publishes the file, and says on stderr if a file went to another place than the usual one.
Result<> publish_and_tell(OutputFile& file);

// With "-2", night.schedwhy gives night-2.schedwhy.
std::string add_to_stem(const std::string& path, std::string_view suffix);

}  // namespace schedwhy::cli
