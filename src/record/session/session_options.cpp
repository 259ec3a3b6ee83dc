#include "record/session/session_options.hpp"

namespace schedwhy {

std::vector<std::string> source_choices() {
  std::vector<std::string> names{"auto"};
  for (const SourceKind& kind : source_kinds()) names.emplace_back(kind.name);
  return names;
}

}  // namespace schedwhy
