#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace schedwhy {

// Returns the names that someone who typed `wanted` may have meant, likeliest first and each once. They are
// the names that are a few typos away, and those that contain it. Case is ignored.
std::vector<std::string> nearest_names(std::string_view wanted, const std::vector<std::string>& names,
                                       std::size_t most = 5);

// Returns " Did you mean 'a', 'b' or 'c'?", to follow a sentence. It is empty if there are no names.
std::string did_you_mean(const std::vector<std::string>& names);

}  // namespace schedwhy
