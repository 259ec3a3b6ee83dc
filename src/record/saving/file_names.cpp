#include "record/saving/file_names.hpp"

namespace schedwhy {

std::string add_to_stem(const std::string& path, std::string_view suffix) {
  const std::size_t dot = path.rfind('.');
  const bool has_extension = dot != std::string::npos && dot > path.rfind('/') + 1;
  return std::string(path).insert(has_extension ? dot : path.size(), suffix);
}

}  // namespace schedwhy
