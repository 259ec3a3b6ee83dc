// The only file that includes CLI11, which is slow to compile.
#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "base/nearest_names.hpp"
#include "base/strings.hpp"
#include "cli/command.hpp"

namespace schedwhy::cli {
namespace {

// Returns the option that takes the next word as its value, or null. In a group like "-ao", only the last
// letter can.
const Option* wants_next_word(const Interface& interface, const std::string& word) {
  const auto taking_value = [&](const std::string& name) -> const Option* {
    for (const Option& option : interface.options) {
      const auto names = split(option.names, ',');
      if (!option.value_name.empty() && std::find(names.begin(), names.end(), name) != names.end())
        return &option;
    }
    return nullptr;
  };
  if (word.starts_with("--")) return taking_value(word);
  for (std::size_t i = 1; i < word.size() && word.starts_with('-'); ++i) {
    if (const Option* option = taking_value({'-', word[i]})) return i + 1 == word.size() ? option : nullptr;
  }
  return nullptr;
}

void add_implied_values(const Interface& interface, std::vector<std::string>& arguments) {
  for (auto word = arguments.begin(); word != arguments.end(); ++word) {
    const Option* option = wants_next_word(interface, *word);
    if (option != nullptr && option->is_value != nullptr &&
        (word + 1 == arguments.end() || !option->is_value(word[1])))
      word = arguments.insert(word + 1, option->implied);
  }
}

// The user's command must reach exec byte for byte, so no parser gets to see it.
void take_command(const Interface& interface, std::vector<std::string>& arguments) {
  auto word = arguments.begin();
  // Where a word could also be a file, the command needs its "--".
  while (word != arguments.end() && *word != "--" && (word->starts_with('-') || interface.file != nullptr)) {
    const Option* option = word + 1 != arguments.end() ? wants_next_word(interface, *word) : nullptr;
    // Where the value may be left out, the next word may be another option.
    word += option != nullptr && (option->is_value == nullptr || !word[1].starts_with('-')) ? 2 : 1;
  }
  interface.command->assign(word != arguments.end() && *word == "--" ? word + 1 : word, arguments.end());
  arguments.erase(word, arguments.end());
}

const CLI::Option* declare(CLI::App& app, const Option& option) {
  if (bool* const* flag = std::get_if<bool*>(&option.value)) return app.add_flag(option.names, **flag);
  if (Argument* const* single = std::get_if<Argument*>(&option.value)) {
    const auto set = [value = *single](const std::string& text) { *value = text; };
    return app.add_option_function<std::string>(option.names, set)->take_last();
  }
  return app.add_option(option.names, *std::get<std::vector<std::string>*>(option.value))
      ->allow_extra_args(false);
}

// `values` is what the command line gave for the option, each time that it named it.
Result<> check_takes_effect(const Interface& interface, const Option& option,
                            const std::vector<std::string>& values) {
  const std::vector<std::string_view> names = split(option.names, ',');
  if (const auto clash = std::ranges::adjacent_find(values, std::not_equal_to());
      clash != values.end() && std::holds_alternative<Argument*>(option.value)) {
    return usage_error(
        fmt::format("{} takes one value, and was given '{}' and '{}'.", names.front(), clash[0], clash[1]));
  }
  for (const Restriction& restriction : interface.restrictions) {
    const std::vector<std::string_view> restricted = split(restriction.options, ',');
    const auto name = std::ranges::find_first_of(restricted, names);
    if (name != restricted.end() && restriction.applies())
      return usage_error(fmt::format("{} {}", *name, restriction.reason));
  }
  return Ok{};
}

Result<> check_choice(const Option& option) {
  if (option.choices.empty()) return Ok{};
  const Argument& value = *std::get<Argument*>(option.value);
  if (!value || std::find(option.choices.begin(), option.choices.end(), *value) != option.choices.end())
    return Ok{};
  return usage_error(option.names + " cannot be '" + *value + "'." +
                     did_you_mean(nearest_names(*value, option.choices, 1)) + " Choose from " +
                     CLI::detail::join(option.choices, ", ") + ".");
}

// In "-m1024" and in "-Iw", the option is the first letter.
Result<> check_not_lacking(const Interface& interface, std::string_view word) {
  const std::string_view name = word.starts_with("--") ? split_once(word, '=').first : word.substr(0, 2);
  for (const LackingOptions& lacking : interface.lacking) {
    if (std::ranges::count(split(lacking.names, ','), name) != 0)
      return usage_error(fmt::format("schedwhy lacks perf's option {}. {}", name, lacking.instead));
  }
  return Ok{};
}

Error unknown_option(const Interface& interface, const std::string& word) {
  // Any two short options differ by one letter, so only long names are worth suggesting.
  std::vector<std::string> names;
  for (const Option& option : interface.options) {
    for (const std::string_view name : split(option.names, ',')) {
      if (name.starts_with("--") ? word.size() > 2 : "-" + std::string(name) == word)
        names.emplace_back(name);
    }
  }
  return usage_error("There is no option " + word + "." +
                     did_you_mean(nearest_names(split_once(word, '=').first, names, 2)));
}

// With one dash, "-pid" would be taken for -p with the value "id".
Result<> check_dashes(const Interface& interface, const std::vector<std::string>& arguments) {
  for (std::size_t place = 0; place < arguments.size() && arguments[place] != "--"; ++place) {
    const std::string& word = arguments[place];
    const std::string meant = "-" + std::string(split_once(word, '=').first);
    const auto has_name = [&meant](const Option& option) {
      return std::ranges::count(split(option.names, ','), meant) > 0;
    };
    if (meant.size() > 4 && std::ranges::any_of(interface.options, has_name))
      return usage_error("There is no option " + word + "." + did_you_mean({meant}));
    if (wants_next_word(interface, word) != nullptr) ++place;
  }
  return Ok{};
}

}  // namespace

Result<bool> parse_arguments(const Interface& interface, std::vector<std::string> arguments) {
  if (interface.unparsed != nullptr) {
    *interface.unparsed = arguments;
    return arguments != std::vector<std::string>{"-h"} &&
           std::find(arguments.begin(), arguments.end(), "--help") == arguments.end();
  }
  const bool has_several_words = arguments.size() > 1;
  if (interface.command != nullptr) take_command(interface, arguments);
  add_implied_values(interface, arguments);
  TRY(check_dashes(interface, arguments));
  CLI::App app;
  app.allow_extras();
  std::vector<const CLI::Option*> declared;
  for (const Option& option : interface.options) declared.push_back(declare(app, option));
  Argument file;
  if (interface.file != nullptr) {
    app.add_option_function<std::string>("FILE", [&](const std::string& path) { file = path; });
  }
  if (interface.second_file != nullptr) {
    app.add_option_function<std::string>("SECOND",
                                         [&](const std::string& path) { *interface.second_file = path; });
  }
  try {
    std::reverse(arguments.begin(), arguments.end());
    app.parse(arguments);
  } catch (const CLI::CallForHelp&) {
    return false;
  } catch (const CLI::ArgumentMismatch& error) {
    return usage_error(std::string(split_once(error.what(), ':').first) + " needs a value.");
  } catch (const CLI::ParseError& error) {
    return usage_error(std::string(error.what()) + ".");
  }
  for (const std::string& extra : app.remaining()) {
    if (extra == "--") continue;
    TRY(check_not_lacking(interface, extra));
    if (extra.starts_with('-')) return unknown_option(interface, extra);
    return usage_error("'" + extra + "' is one argument too many." +
                       (interface.command != nullptr ? " A command goes after --." : ""));
  }
  if (file) {
    // An option, such as report's -i, may have named the file already.
    if (interface.file->value_or(*file) != *file)
      return usage_error("Give one file, not both '" + **interface.file + "' and '" + *file + "'.");
    *interface.file = file;
  }
  for (const Option& option : interface.options) TRY(check_choice(option));
  for (std::size_t i = 0; i < declared.size(); ++i) {
    const Option& option = interface.options[i];
    if (declared[i]->empty()) continue;
    if (option.names == interface.alone && has_several_words)
      return usage_error(std::string(split_once(option.names, ',').first) + " goes with no other argument.");
    TRY(check_takes_effect(interface, option, declared[i]->results()));
  }
  return true;
}

}  // namespace schedwhy::cli
