#include "cli/help.hpp"

#include <fmt/format.h>

#include "base/strings.hpp"
#include "render/terminal.hpp"

namespace schedwhy::cli {
namespace {

Terminal page_of(const Output& out) {
  Terminal terminal = Terminal::of(out.fd());
  constexpr std::size_t kWidestHelp = 100;  // longer lines are hard to read
  terminal.width = std::min(terminal.width, kWidestHelp);
  return terminal;
}

void write_heading(Output& out, const Terminal& terminal, std::string_view heading) {
  out.line();
  out.line(terminal.paint(Ink::bold, heading));
}

void write_examples(Output& out, const Terminal& terminal, const Examples& examples) {
  write_heading(out, terminal, "Examples:");
  for (const auto& [line, meaning] : examples) {
    out.line("  " + line);
    write_paragraph(out, terminal, "      " + meaning, Ink::dim, 6);
  }
}

}  // namespace

Examples first_examples() {
  return {{"sudo schedwhy record -- ./game", "Record a program, and say where each thread's time went."},
          {"schedwhy timeline --thread render", "List each run of one thread in that recording."},
          {"schedwhy record --help", "The options of one command."}};
}

std::string form_of(const Option& option) {
  return fmt::format("{} {}", fmt::join(split(option.names, ','), ", "), option.value_name);
}

std::string meaning_of(const Option& option) {
  if (option.choices.empty()) return option.help;
  return fmt::format("{} One of: {}.", option.help, fmt::join(option.choices, ", "));
}

void write_overview(Output& out) {
  const Terminal terminal = page_of(out);
  write_paragraph(out, terminal, kWhatItDoes);
  out.line();
  out.line("Usage: schedwhy COMMAND [OPTIONS]");
  write_heading(out, terminal, "Commands:");
  for (const CommandEntry& command : all_commands()) {
    write_paragraph(out, terminal, fmt::format("  {:13}{}", command.name, command.purpose), Ink::plain, 15);
  }
  write_examples(out, terminal, first_examples());
}

void write_help(Output& out, std::string_view name, const Interface& interface) {
  const Terminal terminal = page_of(out);
  write_paragraph(out, terminal, fmt::format("Usage: schedwhy {} {}", name, interface.usage), Ink::plain, 4);
  out.line();
  write_paragraph(out, terminal, interface.description);
  if (!interface.options.empty()) write_heading(out, terminal, "Options:");
  constexpr std::size_t kHelpColumn = 26;
  for (const Option& option : interface.options) {
    write_paragraph(out, terminal,
                    fmt::format("  {:{}} {}", form_of(option), kHelpColumn - 3, meaning_of(option)),
                    Ink::plain, kHelpColumn);
  }
  write_examples(out, terminal, interface.examples);
}

}  // namespace schedwhy::cli
