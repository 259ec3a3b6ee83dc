#pragma once

#include <string>
#include <string_view>

namespace schedwhy {

// A digest of all the source code that decides what the index holds. The build writes it, so nobody can
// change a rule and forget the version.
extern const std::string_view kIndexRules;

inline std::string index_key(std::string_view content) {
  return std::string(kIndexRules).append(" ").append(content);
}

}  // namespace schedwhy
