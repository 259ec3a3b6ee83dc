#include "cli/help.hpp"

#include <fmt/format.h>

#include "base/strings.hpp"
#include "render/terminal.hpp"

namespace schedwhy::cli {
namespace {

Terminal page_of(const Output& out) {
  Terminal terminal = Terminal::of(out.fd());
  terminal.width = std::min<std::size_t>(terminal.width, 100);
  return terminal;
}

void write_heading(Output& out, const Terminal& terminal, std::string_view heading) {
  out.line();
  out.line(terminal.paint(Ink::bold, heading));
}

void write_examples(Output& out, const Terminal& terminal,
                    const std::vector<std::pair<std::string, std::string>>& examples) {
  write_heading(out, terminal, "Examples:");
  for (const auto& [line, meaning] : examples) {
    out.line("  " + line);
    write_paragraph(out, terminal, "      " + meaning, Ink::dim, 6);
  }
}

}  // namespace

void write_overview(Output& out, std::span<const CommandEntry> commands) {
  const Terminal terminal = page_of(out);
  write_paragraph(out, terminal, "schedwhy says when each thread of a program was not running, and why.");
  out.line();
  out.line("Usage: schedwhy COMMAND [OPTIONS]");
  write_heading(out, terminal, "Commands:");
  for (const CommandEntry& command : commands) {
    write_paragraph(out, terminal, fmt::format("  {:10}{}", command.name, command.purpose), Ink::plain, 12);
  }
  write_examples(
      out, terminal,
      {{"sudo schedwhy record -- ./game", "Record a program, and say where each thread's time went."},
       {"schedwhy timeline --thread render", "List each run of one thread in that recording."},
       {"schedwhy record --help", "The options of one command."}});
}

void write_help(Output& out, std::string_view name, const Interface& interface) {
  const Terminal terminal = page_of(out);
  write_paragraph(out, terminal, fmt::format("Usage: schedwhy {} {}", name, interface.usage), Ink::plain, 4);
  out.line();
  write_paragraph(out, terminal, interface.description);
  write_heading(out, terminal, "Options:");
  constexpr std::size_t kHelpColumn = 26;
  for (const Option& option : interface.options) {
    const std::string form =
        fmt::format("  {} {}", fmt::join(split(option.names, ','), ", "), option.value_name);
    const std::string choices =
        option.choices.empty() ? "" : fmt::format(" One of: {}.", fmt::join(option.choices, ", "));
    write_paragraph(out, terminal, fmt::format("{:{}} {}{}", form, kHelpColumn - 1, option.help, choices),
                    Ink::plain, kHelpColumn);
  }
  write_examples(out, terminal, interface.examples);
}

}  // namespace schedwhy::cli
