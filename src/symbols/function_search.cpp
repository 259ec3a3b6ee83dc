#include "symbols/function_search.hpp"

#include <algorithm>
#include <cctype>

#include "symbols/function_name.hpp"

namespace schedwhy {
namespace {

struct Match {
  const FunctionSymbol* symbol;
  FunctionName name;

  bool has(std::string_view suffix) const { return name.clone.find(suffix) != std::string::npos; }
};

// Returns a word that the mangled name must contain, so that few names need to be demangled. It is empty if
// the mangling may abbreviate the word, as it does for operators and for the best-known names of std.
std::string_view required_word(std::string_view typed) {
  if (typed.find("operator") != std::string_view::npos || typed.starts_with("std::")) return {};
  typed = typed.substr(0, typed.find_first_of("(<["));
  std::size_t start = typed.size();
  while (start > 0 &&
         (std::isalnum(static_cast<unsigned char>(typed[start - 1])) != 0 || typed[start - 1] == '_'))
    --start;
  return typed.substr(start);
}

// Leaves out the lesser matches, unless there are no others.
template <class IsLesser>
void prefer_others_to(std::vector<Match>& matches, const IsLesser& is_lesser) {
  if (!std::ranges::all_of(matches, is_lesser)) std::erase_if(matches, is_lesser);
}

// Removes each secondary entry point if the function also has a primary one, since one call would pass both.
template <class IsSecond>
void drop_second_entries(std::vector<Match>& matches, const IsSecond& is_second) {
  std::vector<std::string> covered;
  for (const Match& match : matches) {
    if (!is_second(match)) covered.push_back(match.name.signature());
  }
  std::sort(covered.begin(), covered.end());
  std::erase_if(matches, [&](const Match& match) {
    return is_second(match) && std::ranges::binary_search(covered, match.name.signature());
  });
}

}  // namespace

FunctionEntries find_function(const SymbolTable& table, std::string_view typed) {
  const std::string_view word = required_word(typed);
  std::vector<Match> matches;
  for (const FunctionSymbol& symbol : table.functions()) {
    if (symbol.name.find(word) == std::string::npos) continue;
    FunctionName name = FunctionName::of(symbol.name);
    // A clone that is asked for by its exact name counts as a function of its own.
    if (symbol.name == typed) name.clone.clear();
    const bool same_symbol =
        std::string_view(symbol.name).substr(0, symbol.name.size() - name.clone.size()) == typed;
    if (same_symbol || name.answers_to(typed)) matches.push_back({&symbol, std::move(name)});
  }

  FunctionEntries found;
  std::erase_if(matches, [](const Match& match) { return match.has(".cold"); });
  found.split = std::ranges::any_of(matches, [](const Match& match) { return match.has(".part"); });
  prefer_others_to(matches, [](const Match& match) { return match.symbol->old_version; });
  drop_second_entries(matches, [](const Match& match) { return match.has(".part"); });
  // The deleting destructor (D0) calls the ordinary one.
  drop_second_entries(matches, [](const Match& match) { return match.symbol->name.ends_with("D0Ev"); });

  for (const Match& match : matches) {
    if (!found.entries.empty() && found.entries.back().address == match.symbol->address) continue;
    found.entries.push_back(*match.symbol);
    found.signatures.push_back(match.name.signature());
  }
  std::sort(found.signatures.begin(), found.signatures.end());
  found.signatures.erase(std::unique(found.signatures.begin(), found.signatures.end()),
                         found.signatures.end());
  return found;
}

std::vector<std::string> function_names(const SymbolTable& table) {
  // Longer names are left out of suggestions.
  constexpr std::size_t kLongestToSuggest = 512;
  std::vector<std::string> names;
  for (const FunctionSymbol& symbol : table.functions()) {
    std::string name = FunctionName::of(symbol.name).qualified;
    if (name.size() <= kLongestToSuggest) names.push_back(std::move(name));
  }
  return names;
}

}  // namespace schedwhy
