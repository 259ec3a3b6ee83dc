#include <fmt/format.h>
#include <unistd.h>

#include "base/strings.hpp"
#include "cli/sched/commands.hpp"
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

std::string_view word_after_sched(const CommandEntry& command) {
  return split_once(command.name, ' ').second;
}

std::string words_after_sched(std::string_view separator) {
  std::vector<std::string_view> words;
  for (const CommandEntry& command : sched_commands()) words.push_back(word_after_sched(command));
  return fmt::format("{}", fmt::join(words, separator));
}

// fish looks for each word anywhere in the line, so `record` must tell itself from `sched record`.
std::string fish_condition(const CommandEntry& command) {
  const std::string seen = "__fish_seen_subcommand_from ";
  const std::string name(command.name);
  if (const std::string_view word = word_after_sched(command); !word.empty())
    return fmt::format("{0}sched; and {0}{1}", seen, word);
  if (name == "sched") return fmt::format("{0}sched; and not {0}{1}", seen, words_after_sched(" "));
  if (find_sched_command("sched " + name) != nullptr)
    return fmt::format("{0}{1}; and not {0}sched", seen, name);
  return seen + name;
}

void write_bash(Output& out) {
  out.line("_schedwhy() {");
  out.line(R"(  local word=${COMP_WORDS[COMP_CWORD]} words= options= command=${COMP_WORDS[1]} earlier)");
  out.line(R"(  COMPREPLY=())");
  out.line(R"(  [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " != *" -- "* ]] || return 0)");
  out.line(R"(  for earlier in "${COMP_WORDS[@]:0:COMP_CWORD}"; do)");
  out.line("    [[ $command != sched ]] || case $earlier in " + words_after_sched("|") +
           ") command=sched_$earlier ;; esac");
  out.line("  done");
  out.line("  [[ $command != sched || ${COMP_WORDS[COMP_CWORD - 1]} == -i ]] || words='" +
           words_after_sched(" ") + "'");
  out.line("  case $command in");
  std::string names;
  for (const CommandEntry& command : all_commands()) names += fmt::format("{} ", command.name);
  for (const CommandEntry& command : commands_with_sched()) {
    out << "    " << joined_name(command, '_') << ") options='";
    for (const CompletedOption& flag : flags_of(command)) out << flag.name << ' ';
    out.line("' ;;");
  }
  out.line("  esac");
  out.line(R"(  [[ $word != -* ]] || words=$options)");
  out.line(R"(  case "$command ${COMP_WORDS[COMP_CWORD - 1]}" in)");
  for (const CommandEntry& command : commands_with_sched()) {
    for (const CompletedOption& flag : flags_of(command)) {
      if (!flag.choices.empty())
        out.line(
            fmt::format("    '{} {}') words='{}' ;;", joined_name(command, '_'), flag.name, flag.choices));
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
  out.line("if [[ $words[1] == sched ]]; then");
  out.line("  local -i at=${words[(i)(" + words_after_sched("|") + ")]}");
  out.line("  if ((at < CURRENT)); then");
  out.line(R"(    words=("sched_$words[at]" "${(@)words[at+1,-1]}"))");
  out.line("    ((CURRENT -= at - 1))");
  out.line("  elif [[ $PREFIX != -* && $words[CURRENT-1] != (-i|--input) ]]; then");
  out.line("    compadd " + words_after_sched(" "));
  out.line("    return");
  out.line("  fi");
  out.line("fi");
  out.line("case $words[1] in");
  for (const CommandEntry& command : commands_with_sched()) {
    out.line(fmt::format(R"(  {}) _arguments -S \)", joined_name(command, '_')));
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
  const std::string after_sched = "'" + fish_condition(**find_command("sched")) + "'";
  for (const CommandEntry& command : commands_with_sched()) {
    const std::string_view word = word_after_sched(command);
    out.line(fmt::format("complete -c schedwhy -n {} -f -a {} -d '{}'",
                         word.empty() ? "__fish_use_subcommand" : after_sched,
                         word.empty() ? command.name : word, escaped(command.purpose, kSpecial)));
    for (const CompletedOption& flag : flags_of(command)) {
      const bool is_long = flag.name.starts_with("--");
      const std::string value = !flag.takes_value ? ""
                                : flag.takes_path ? " -r"
                                                  : " -x -a '" + flag.choices + "'";
      out.line(fmt::format("complete -c schedwhy -n '{}' -{} {}{} -d '{}'", fish_condition(command),
                           is_long ? 'l' : 's', flag.name.substr(is_long ? 2 : 1), value,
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
