#pragma once

#include "sys/output_file.hpp"

// The files that the user names with -o.

namespace schedwhy::cli {

// Completes `rules` for a command that reads `inputs`. Call it early: it notes which file has the name now,
// and one that another run puts there later is never replaced.
OutputRules rules_for(const std::string& path, OutputRules rules, std::vector<std::string> inputs);

// The words of a recorded command that may name its inputs.
std::vector<std::string> paths_in(std::vector<std::string> command);

// Publishes the file, and says on stderr if a file went to another place than the usual one.
Result<> publish_and_tell(OutputFile& file);

}  // namespace schedwhy::cli
