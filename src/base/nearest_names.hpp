#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace schedwhy {

// The names that someone who typed `wanted` may have meant, likeliest first, and each once: those a few slips
// away, and those that contain it. Case does not count. Empty if none is near.
std::vector<std::string> nearest_names(std::string_view wanted, const std::vector<std::string>& names,
                                       std::size_t most = 5);

// " Did you mean 'a', 'b' or 'c'?", to follow a sentence. Empty for no names.
std::string did_you_mean(const std::vector<std::string>& names);

}  // namespace schedwhy
