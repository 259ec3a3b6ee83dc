#include <fmt/format.h>
#include <unistd.h>

#include "base/strings.hpp"
#include "cli/help.hpp"
#include "cli/sched/commands.hpp"
#include "sys/output_file.hpp"

namespace schedwhy::cli {
namespace {

std::string roff(std::string_view text) {
  std::string escaped = text.starts_with('.') ? "\\&" : "";
  for (const char c : text) {
    escaped += c == '\\'   ? "\\e"
               : c == '-'  ? "\\-"
               : c == '\'' ? "\\(aq"
               : c == '"'  ? "\\(dq"
                           : std::string(1, c);
  }
  return escaped;
}

std::string head(const std::string& name, std::string_view purpose, std::string_view call,
                 std::string_view usage, std::string_view description) {
  return fmt::format(
      ".TH {} 1 \"\" \"schedwhy {}\" \"User Commands\"\n.nh\n.ad l\n.SH NAME\n{} \\- {}\n"
      ".SH SYNOPSIS\n.B {}\n{}\n.SH DESCRIPTION\n{}\n",
      roff(name), version(), roff(name), roff(purpose), call, roff(usage), roff(description));
}

std::string item(std::string_view term, std::string_view meaning) {
  return fmt::format(".TP\n\\fB{}\\fR\n{}\n", roff(term), roff(meaning));
}

std::string examples_section(const Examples& examples) {
  std::string text = ".SH EXAMPLES\n";
  for (const auto& [line, meaning] : examples) text += item(line, meaning);
  return text;
}

std::string overview_page() {
  std::string page = head("schedwhy", "when each thread was not running, and why", "schedwhy",
                          "COMMAND [OPTIONS]", kWhatItDoes);
  page += ".SH COMMANDS\n";
  for (const CommandEntry& command : commands_with_sched())
    page += item(fmt::format("schedwhy-{}(1)", joined_name(command, '-')), command.purpose);
  page += ".SH EXIT STATUS\n" + item("0", "Success.") + item("1", "A failure, whose cause is on stderr.") +
          item("2", "A mistake on the command line.") +
          ".PP\nA command that runs another, and \\fBcheck\\fR, say on their own pages how they differ.\n";
  return page + examples_section(first_examples());
}

std::string page_of(const CommandEntry& entry) {
  const std::unique_ptr<Command> command = entry.make();
  const Interface interface = command->interface();
  std::string page = head(fmt::format("schedwhy-{}", joined_name(entry, '-')), entry.purpose,
                          fmt::format("schedwhy {}", entry.name), interface.usage, interface.description);
  if (!interface.options.empty()) page += ".SH OPTIONS\n";
  for (const Option& option : interface.options) page += item(trim(form_of(option)), meaning_of(option));
  return page + examples_section(interface.examples) + ".SH SEE ALSO\n.BR schedwhy (1)\n";
}

Result<> save(const std::string& path, std::string_view page) {
  OutputFile file = TRY(OutputFile::create(path, std::nullopt,
                                           {.writer = "man",
                                            .signature = ".TH schedwhy",
                                            .earlier = OutputRules::Earlier::replaced,
                                            .mode = 0644,
                                            .option = "--into"}));
  if (const Result<> written = write_all(file.fd(), page); !written)
    return Error{"Cannot write " + path + ": " + written.error().message + "."};
  return file.publish();
}

class Man final : public Command {
 public:
  Interface interface() override {
    return {
        .usage = "[COMMAND | --into FOLDER]",
        .description = "Writes the manual page of schedwhy, or of one command, in the format that man reads.",
        .options = {{"--into", "FOLDER", "Save every page in this folder instead.", &folder_}},
        .examples = {{"schedwhy man record | man -l -", "Read a page that is not installed."},
                     {"sudo schedwhy man --into /usr/local/share/man/man1", "Install them all."}},
        .file = &name_,
    };
  }

  Result<int> run() override {
    if (folder_ && name_) return usage_error("--into saves every page: leave it out, or the command's name.");
    if (folder_) {
      TRY(save(*folder_ + "/schedwhy.1", overview_page()));
      for (const CommandEntry& command : commands_with_sched())
        TRY(save(fmt::format("{}/schedwhy-{}.1", *folder_, joined_name(command, '-')), page_of(command)));
      return 0;
    }
    const std::string page = name_ ? page_of(*TRY(find_command(*name_))) : overview_page();
    Output out(STDOUT_FILENO);
    out.write(page);
    TRY(out.finish());
    return 0;
  }

 private:
  Argument name_;
  Argument folder_;
};

}  // namespace

std::unique_ptr<Command> make_man() { return std::make_unique<Man>(); }

}  // namespace schedwhy::cli
