#include <fmt/format.h>
#include <unistd.h>

#include "base/strings.hpp"
#include "cli/command.hpp"
#include "cli/task_listing.hpp"
#include "process/line_layout.hpp"
#include "process/ps_request.hpp"
#include "render/csv.hpp"
#include "render/json.hpp"
#include "render/terminal.hpp"

namespace schedwhy::cli {
namespace {

using namespace process;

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
    Result<PsRequest> request = PsRequest::parse(words_);
    if (!request) {
      const bool of_column = request.error().message.starts_with("There is no column");
      return usage_error(request.error().message +
                         (of_column ? " See: schedwhy ps L" : " See: schedwhy ps --help"));
    }
    Output out(STDOUT_FILENO);
    bool listed = true;
    if (request->lists_columns) {
      write_column_list(out);
    } else {
      listed = TRY(list(out, *request));
    }
    TRY(out.finish());
    return listed ? 0 : 1;
  }

 private:
  static Result<bool> list(Output& out, const PsRequest& request) {
    Host host;
    ScanPlan plan = request.selection.plan(host);
    plan.threads = request.threads;
    Needs needs = needs_of(request.columns);
    for (const SortKey& key : request.order) needs |= key.field->needs;
    ProcessTable table = TRY(ProcessTable::open(std::move(plan)));
    Rows rows = TRY(table.scan(needs));
    if (request.only_running)
      std::erase_if(rows,
                    [](const Task* task) { return task->stat.state != 'R' && task->stat.state != 'D'; });
    if (request.in_order_of_pids) {
      std::ranges::stable_sort(rows, {}, [&pids = request.selection.pids](const Task* task) {
        return std::ranges::find(pids, task->pid);
      });
    }
    if (!request.order.empty()) sort_rows(rows, request.order, host);
    const std::vector<std::string> branches =
        request.tree ? arrange_as_tree(rows, *request.tree) : std::vector<std::string>();

    if (request.format == "json") {
      JsonWriter json(out);
      json.begin_object();
      write_table(data_columns(request.columns, host), rows,
                  JsonArray(json, request.threads ? "threads" : "processes"));
      json.end();
    } else if (request.format == "csv") {
      write_table(data_columns(request.columns, host), rows, CsvTable(out));
    } else {
      // Columns that do not fit get whole further lines, as in procps.
      constexpr int kShortestCommand = 3;
      const std::size_t width = line_width(out, request);
      const std::size_t lines = (least_width(request.columns, host, kShortestCommand) + width - 1) / width;
      const LineLayout layout(request.columns, host, width * lines, LineLayout::Cut::silently);
      if (request.headings && layout.has_headings()) out.line(layout.headings());
      for (std::size_t i = 0; i < rows.size(); ++i)
        out.line(layout.line(*rows[i], request.tree ? branches[i] : std::string_view()));
    }
    return !rows.empty();
  }

  static std::size_t line_width(const Output& out, const PsRequest& request) {
    constexpr std::size_t kWide = 132;
    const std::size_t width = request.width.value_or(Terminal::of(out.fd()).width);
    return request.widenings > 1    ? Terminal::kUnlimited
           : request.widenings == 1 ? std::max(width, kWide)
                                    : width;
  }

  std::vector<std::string> words_;
};

}  // namespace

std::unique_ptr<Command> make_ps() { return std::make_unique<Ps>(); }

}  // namespace schedwhy::cli
