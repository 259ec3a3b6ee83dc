#include <fmt/format.h>
#include <unistd.h>

#include "base/strings.hpp"
#include "cli/command.hpp"
#include "render/output.hpp"

namespace schedwhy::cli {
namespace {

struct CompletedOption {
  std::string name;
  std::string meaning;
  bool takes_value;
  bool takes_path;
  std::string choices;  // with spaces between them
};

std::vector<CompletedOption> flags_of(const CommandEntry& entry) {
  std::vector<CompletedOption> flags{{"--help", "The options of this command", false, false, ""}};
  for (const Option& option : entry.make()->interface().options) {
    const std::string_view value = option.value_name;
    const std::string first_sentence = option.help.substr(0, (option.help + " ").find(". "));
    for (const std::string_view name : split(option.names, ',')) {
      if (!name.starts_with('-')) continue;
      flags.push_back({std::string(name), first_sentence,
                       !value.empty() && !value.starts_with('[') && option.is_value == nullptr,
                       value == "FILE" || value == "OUT" || value == "PATH" || value == "FOLDER",
                       fmt::format("{}", fmt::join(option.choices, " "))});
    }
  }
  return flags;
}

// Each of `special` gets a backslash.
std::string escaped(std::string_view text, std::string_view special) {
  std::string result;
  for (const char c : text)
    result += special.find(c) == std::string_view::npos ? std::string(1, c) : std::string{'\\', c};
  return result;
}

void write_bash(Output& out) {
  out.line("_schedwhy() {");
  out.line(R"(  local word=${COMP_WORDS[COMP_CWORD]} words= options=)");
  out.line(R"(  COMPREPLY=())");
  out.line(R"(  [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " != *" -- "* ]] || return 0)");
  out.line(R"(  case ${COMP_WORDS[1]} in)");
  std::string names;
  for (const CommandEntry& command : all_commands()) {
    names += fmt::format("{} ", command.name);
    out << "    " << command.name << ") options='";
    for (const CompletedOption& flag : flags_of(command)) out << flag.name << ' ';
    out.line("' ;;");
  }
  out.line("  esac");
  out.line(R"(  [[ $word != -* ]] || words=$options)");
  out.line(R"(  case "${COMP_WORDS[1]} ${COMP_WORDS[COMP_CWORD - 1]}" in)");
  for (const CommandEntry& command : all_commands()) {
    for (const CompletedOption& flag : flags_of(command)) {
      if (!flag.choices.empty())
        out.line(fmt::format("    '{} {}') words='{}' ;;", command.name, flag.name, flag.choices));
    }
  }
  out.line("  esac");
  out.line("  ((COMP_CWORD > 1)) || words='" + names + "--help --version'");
  out.line(R"(  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word"))");
  out.line("}");
  out.line("complete -o default -F _schedwhy schedwhy");
}

void write_zsh(Output& out) {
  constexpr std::string_view kSpecial = R"(\"$`[]:)";
  out.line("#compdef schedwhy");
  out.line("if ((CURRENT == 2)); then");
  out.line("  local -a names=(");
  for (const CommandEntry& command : all_commands())
    out.line(fmt::format(R"(    "{}:{}")", command.name, escaped(command.purpose, kSpecial)));
  out.line("  )");
  out.line("  _describe command names");
  out.line("  return");
  out.line("fi");
  out.line("shift words");
  out.line("((CURRENT--))");
  out.line("case $words[1] in");
  for (const CommandEntry& command : all_commands()) {
    out.line(fmt::format(R"(  {}) _arguments -S \)", command.name));
    for (const CompletedOption& flag : flags_of(command)) {
      const std::string value = !flag.takes_value       ? ""
                                : !flag.choices.empty() ? ":value:(" + flag.choices + ")"
                                : flag.takes_path       ? ":file:_files"
                                                        : ":value: ";
      out.line(fmt::format(R"(    "*{}[{}]{}" \)", flag.name, escaped(flag.meaning, kSpecial), value));
    }
    out.line("    '*:file:_files' ;;");
  }
  out.line("esac");
}

void write_fish(Output& out) {
  constexpr std::string_view kSpecial = R"(\')";
  for (const CommandEntry& command : all_commands()) {
    out.line(fmt::format("complete -c schedwhy -n __fish_use_subcommand -f -a {} -d '{}'", command.name,
                         escaped(command.purpose, kSpecial)));
    for (const CompletedOption& flag : flags_of(command)) {
      const bool is_long = flag.name.starts_with("--");
      const std::string value = !flag.takes_value ? ""
                                : flag.takes_path ? " -r"
                                                  : " -x -a '" + flag.choices + "'";
      out.line(fmt::format("complete -c schedwhy -n '__fish_seen_subcommand_from {}' -{} {}{} -d '{}'",
                           command.name, is_long ? 'l' : 's', flag.name.substr(is_long ? 2 : 1), value,
                           escaped(flag.meaning, kSpecial)));
    }
  }
}

class Completions final : public Command {
 public:
  Interface interface() override {
    return {
        .usage = "bash | zsh | fish",
        .description = "Writes a script that completes commands, options and their values in that shell.",
        .options = {},
        .examples = {{"source <(schedwhy completions bash)", "For this shell only."},
                     {"schedwhy completions zsh > ~/.zfunc/_schedwhy", "Into a folder of zsh's fpath."},
                     {"schedwhy completions fish > ~/.config/fish/completions/schedwhy.fish", "For fish."}},
        .file = &shell_,
    };
  }

  Result<int> run() override {
    const auto write = shell_ == "bash"   ? write_bash
                       : shell_ == "zsh"  ? write_zsh
                       : shell_ == "fish" ? write_fish
                                          : nullptr;
    if (write == nullptr) return usage_error("Name a shell: bash, zsh or fish.");
    Output out(STDOUT_FILENO);
    write(out);
    TRY(out.finish());
    return 0;
  }

 private:
  Argument shell_;
};

}  // namespace

std::unique_ptr<Command> make_completions() { return std::make_unique<Completions>(); }

}  // namespace schedwhy::cli
