// The only file that includes CLI11, which is slow to compile.
#include <CLI/CLI.hpp>

#include "base/nearest_names.hpp"
#include "base/strings.hpp"
#include "cli/command.hpp"

namespace schedwhy::cli {
namespace {

// Whether the next word is this option's value. In "-ao", the last letter decides.
bool wants_next_word(const Interface& interface, const std::string& word) {
  const auto takes_value = [&](const std::string& name) {
    return std::any_of(interface.options.begin(), interface.options.end(), [&](const Option& option) {
      const auto names = split(option.names, ',');
      return !option.value_name.empty() && std::find(names.begin(), names.end(), name) != names.end();
    });
  };
  if (word.starts_with("--")) return takes_value(word);
  for (std::size_t i = 1; i < word.size(); ++i) {
    if (takes_value({'-', word[i]})) return i + 1 == word.size();
  }
  return false;
}

// The user's command must reach exec byte for byte, so no parser gets to see it.
void take_command(const Interface& interface, std::vector<std::string>& arguments) {
  auto word = arguments.begin();
  // Where a word could also be a file, the command needs its "--".
  while (word != arguments.end() && *word != "--" && (word->starts_with('-') || interface.file != nullptr)) {
    word +=
        word->starts_with('-') && wants_next_word(interface, *word) && word + 1 != arguments.end() ? 2 : 1;
  }
  interface.command->assign(word != arguments.end() && *word == "--" ? word + 1 : word, arguments.end());
  arguments.erase(word, arguments.end());
}

void declare(CLI::App& app, const Option& option) {
  if (bool* const* flag = std::get_if<bool*>(&option.value)) {
    app.add_flag(option.names, **flag);
  } else if (Argument* const* single = std::get_if<Argument*>(&option.value)) {
    app.add_option_function<std::string>(option.names,
                                         [value = *single](const std::string& text) { *value = text; })
        ->take_last();
  } else {
    app.add_option(option.names, *std::get<std::vector<std::string>*>(option.value))->allow_extra_args(false);
  }
}

Result<> check_choice(const Option& option) {
  if (option.choices.empty()) return Ok{};
  const Argument& value = *std::get<Argument*>(option.value);
  if (!value || std::find(option.choices.begin(), option.choices.end(), *value) != option.choices.end())
    return Ok{};
  return usage_error(option.names + " cannot be '" + *value + "'. Choose from " +
                     CLI::detail::join(option.choices, ", ") + ".");
}

Error unknown_option(const Interface& interface, const std::string& word) {
  // Every letter is one slip from every other, so only long names are compared.
  std::vector<std::string> names;
  for (const Option& option : interface.options) {
    for (const std::string_view name : split(option.names, ',')) {
      if (name.starts_with("--") && word.starts_with("--")) names.emplace_back(name);
    }
  }
  return usage_error("There is no option " + word + "." +
                     did_you_mean(nearest_names(split_once(word, '=').first, names, 2)));
}

}  // namespace

Result<bool> parse_arguments(const Interface& interface, std::vector<std::string> arguments) {
  if (interface.unparsed != nullptr) {
    *interface.unparsed = arguments;
    return std::find(arguments.begin(), arguments.end(), "--help") == arguments.end();
  }
  if (interface.command != nullptr) take_command(interface, arguments);
  CLI::App app;
  app.allow_extras();
  for (const Option& option : interface.options) declare(app, option);
  if (interface.file != nullptr) {
    app.add_option_function<std::string>("FILE", [&](const std::string& path) { *interface.file = path; });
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
    if (extra.starts_with('-')) return unknown_option(interface, extra);
    return usage_error("'" + extra + "' is one argument too many." +
                       (interface.command != nullptr ? " A command goes after --." : ""));
  }
  for (const Option& option : interface.options) TRY(check_choice(option));
  return true;
}

}  // namespace schedwhy::cli
