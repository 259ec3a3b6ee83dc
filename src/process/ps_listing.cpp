#include "process/ps_listing.hpp"

#include <fmt/format.h>

#include "base/strings.hpp"
#include "process/line_layout.hpp"
#include "render/csv.hpp"
#include "render/json.hpp"
#include "render/terminal.hpp"

namespace schedwhy::process {
namespace {

std::size_t ps_line_width(const Output& out, const PsRequest& request) {
  constexpr std::size_t kWide = 132;
  const std::size_t width = request.width.value_or(Terminal::of(out.fd()).width);
  return request.widenings > 1    ? Terminal::kUnlimited
         : request.widenings == 1 ? std::max(width, kWide)
                                  : width;
}

}  // namespace

void write_column_list(Output& out) {
  const Terminal terminal = Terminal::of(out.fd());
  for (const Field& field : all_fields()) {
    for (const Form& form : field.forms) {
      for (const std::string_view name : split(form.names, ' ')) {
        write_paragraph(out, terminal, fmt::format("{:18} {:18} {}", name, form.heading, field.meaning),
                        Ink::plain, 38);
      }
    }
  }
}

Result<bool> write_processes(Output& out, const PsRequest& request) {
  Host host;
  ScanPlan plan = request.selection.plan(host);
  plan.threads = request.threads;
  Needs needs = needs_of(request.columns);
  for (const SortKey& key : request.order) needs |= key.field->needs;
  ProcessTable table = TRY(ProcessTable::open(std::move(plan)));
  Rows rows = TRY(table.scan(needs));
  if (request.only_running)
    std::erase_if(rows, [](const Task* task) { return task->stat.state != 'R' && task->stat.state != 'D'; });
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
    const std::size_t width = ps_line_width(out, request);
    const std::size_t lines = (least_width(request.columns, host, kShortestCommand) + width - 1) / width;
    const LineLayout layout(request.columns, host, width * lines, LineLayout::Cut::silently);
    if (request.headings && layout.has_headings()) out.line(layout.headings());
    for (std::size_t i = 0; i < rows.size(); ++i)
      out.line(layout.line(*rows[i], request.tree ? branches[i] : std::string_view()));
  }
  return !rows.empty();
}

}  // namespace schedwhy::process
