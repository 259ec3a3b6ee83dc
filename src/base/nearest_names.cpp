#include "base/nearest_names.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <tuple>

namespace schedwhy {
namespace {

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

// Returns the edit distance. One typo adds, drops or changes a letter, or swaps two neighbours.
std::size_t count_typos(std::string_view from, std::string_view to) {
  std::vector<std::size_t> older(to.size() + 1), old(to.size() + 1), row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= from.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1])
        row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row.back();
}

// Returns a rank, where lower is nearer, or nothing if the name is too different.
std::optional<std::size_t> distance(std::string_view wanted, std::string_view name) {
  // A longer word may have more typos.
  constexpr std::size_t kLettersPerTypo = 3;
  constexpr std::size_t kMostTypos = 3;
  // A shorter word is part of too many names.
  constexpr std::size_t kShortestSubstring = 3;
  const std::size_t allowed = std::clamp<std::size_t>(wanted.size() / kLettersPerTypo, 1, kMostTypos);
  const auto typos_to = [&](std::string_view other) {
    const bool in_reach = other.size() <= wanted.size() + allowed && wanted.size() <= other.size() + allowed;
    return in_reach ? count_typos(wanted, other) : allowed + 1;
  };
  if (const std::size_t typos = typos_to(name); typos <= allowed) return 2 * typos;
  // The user may have left out the scope, as in "update" for "Game::update".
  if (const std::size_t scope = name.rfind(':'); scope != std::string_view::npos) {
    if (const std::size_t typos = typos_to(name.substr(scope + 1)); typos <= allowed) return 2 * typos + 1;
  }
  if (wanted.size() >= kShortestSubstring && name.find(wanted) != std::string_view::npos)
    return 2 * allowed + 2;
  return std::nullopt;
}

}  // namespace

std::vector<std::string> nearest_names(std::string_view wanted, const std::vector<std::string>& names,
                                       std::size_t most) {
  const std::string lower = lower_case(wanted);
  std::vector<std::tuple<std::size_t, std::size_t, std::string_view>> ranked;
  for (const std::string& name : names) {
    if (const auto far = distance(lower, lower_case(name))) ranked.emplace_back(*far, name.size(), name);
  }
  std::sort(ranked.begin(), ranked.end());
  ranked.erase(std::unique(ranked.begin(), ranked.end()), ranked.end());
  std::vector<std::string> nearest;
  for (std::size_t i = 0; i < std::min(most, ranked.size()); ++i)
    nearest.emplace_back(std::get<2>(ranked[i]));
  return nearest;
}

std::string did_you_mean(const std::vector<std::string>& names) {
  std::string text;
  for (std::size_t i = 0; i < names.size(); ++i)
    text += (i == 0 ? " Did you mean '" : i + 1 == names.size() ? " or '" : ", '") + names[i] + "'";
  return text.empty() ? text : text + "?";
}

}  // namespace schedwhy
