#pragma once

#include <string>
#include <string_view>

namespace schedwhy {

// With "-2", night.schedwhy gives night-2.schedwhy.
std::string add_to_stem(const std::string& path, std::string_view suffix);

}  // namespace schedwhy
