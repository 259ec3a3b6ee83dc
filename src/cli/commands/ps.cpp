#include <unistd.h>

#include "cli/command.hpp"
#include "process/ps_listing.hpp"

namespace schedwhy::cli {
namespace {

class Ps final : public Command {
 public:
  Interface interface() override {
    // PsRequest parses the arguments, so these options serve only --help.
    const auto option = [](const char* names, const char* value, const char* help) {
      return Option{names, value, help, static_cast<bool*>(nullptr)};
    };
    return {
        .usage = "[OPTIONS]",
        .description =
            "Lists processes with the options, columns and exit status of procps's ps, and with "
            "columns for the time that they waited for a core. The status is 1 if none is listed.",
        .options = {option("-e,-A,ax", "", "Every process."),
                    option("-p,--ppid,-s", "ID,...", "By process, parent or session."),
                    option("-u,-U,-G", "NAME,...", "By effective user, real user or real group."),
                    option("-C,-t", "NAME,...", "By name, or by terminal."),
                    option("-N", "", "All but those."),
                    option("-f,-F,-l,-j,u", "", "The usual sets of columns."),
                    option("-o", "COLUMN,...", "Your own: name, name=Heading or name:width."),
                    option("--sched", "", "Add %QUEUED, PRE/s, MIG/s and CORES, over each one's life."),
                    option("L", "", "List the columns, and what each means."),
                    option("-L,-T,H", "", "A row for each thread."),
                    option("-H,--forest", "", "Children below their parents."),
                    option("--sort", "[-]COLUMN,...", "The order; a minus puts the largest first."),
                    option("--no-headers", "", "No line of headings."),
                    option("-w,--cols", "[N]", "Wider lines on a terminal; -ww has no limit."),
                    option("--format", "NAME", "text, json or csv.")},
        .examples = {{"schedwhy ps -eo pid,pcpu,pqueued,comm --sort -pqueued",
                      "Who has waited most for a core."},
                     {"schedwhy ps -L -p 4121 -o tid,comm,psr,vruntime,migrations",
                      "The threads of a process, with lines of /proc/PID/sched."}},
        .unparsed = &words_,
    };
  }

  Result<int> run() override {
    Result<process::PsRequest> request = process::PsRequest::parse(words_);
    if (!request) {
      const bool of_column = request.error().code == process::kUnknownColumn;
      return usage_error(request.error().message +
                         (of_column ? " See: schedwhy ps L" : " See: schedwhy ps --help"));
    }
    Output out(STDOUT_FILENO);
    bool listed = true;
    if (request->lists_columns) {
      process::write_column_list(out);
    } else {
      listed = TRY(process::write_processes(out, *request));
    }
    TRY(out.finish());
    return listed ? 0 : 1;
  }

 private:
  std::vector<std::string> words_;
};

}  // namespace

std::unique_ptr<Command> make_ps() { return std::make_unique<Ps>(); }

}  // namespace schedwhy::cli
