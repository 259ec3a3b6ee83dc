#include "cli/output_files.hpp"

#include "cli/command.hpp"
#include "record/saving/file_names.hpp"
#include "record/saving/record_to_file.hpp"

namespace schedwhy::cli {

OutputRules rules_for(const std::string& path, OutputRules rules, std::vector<std::string> inputs) {
  rules.inputs = std::move(inputs);
  rules.at_start = FileVersion::at(path);
  rules.free_path = [path]() -> Result<std::string> {
    for (int number = 2;; ++number) {
      std::string other = add_to_stem(path, "-" + std::to_string(number));
      if (FileVersion::at(other) == FileVersion()) return other;
    }
  };
  return rules;
}

std::vector<std::string> paths_in(std::vector<std::string> command) {
  // As in --output=r.txt and of=r.txt.
  for (std::size_t i = 0, count = command.size(); i < count; ++i) {
    if (const std::size_t sign = command[i].find('='); sign != std::string::npos)
      command.push_back(command[i].substr(sign + 1));
  }
  // A plain word is more often a mode that the output is named after, as in "-o cold -- ./bench cold".
  std::erase_if(command,
                [](const std::string& word) { return word.find_first_of("./") == std::string::npos; });
  return command;
}

Result<> publish_and_tell(OutputFile& file) { return publish_file(file, say); }

}  // namespace schedwhy::cli
