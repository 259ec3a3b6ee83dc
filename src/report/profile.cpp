#include "report/profile.hpp"

#include <fmt/core.h>

#include "render/escape.hpp"
#include "render/figures.hpp"

namespace schedwhy {
namespace {

class GraphWriter {
 public:
  GraphWriter(Output& out, const CallGraph& graph, const ReportOptions& options)
      : out_(out), graph_(graph), options_(options) {}

  void write(const CallGraph::Row& row, bool has_symbol) {
    if (percent_of(graph_, row.children) < options_.least_branch) return;
    const std::vector<CallGraph::Branch> first = branches(row.visits);
    if (first.empty()) return;
    const std::string margin(12, ' ');
    out_.line(margin + "|");
    if (has_symbol) out_.line(margin + "---" + printable(graph_.label_of(row.function)));
    write_below(first, has_symbol ? row.children : 0, margin + (has_symbol ? "   " : ""));
    out_.line();
  }

 private:
  std::vector<CallGraph::Branch> branches(std::span<const CallGraph::Visit> visits) const {
    std::vector<CallGraph::Branch> all = graph_.branches(visits, *options_.graph);
    std::erase_if(
        all, [&](const auto& branch) { return percent_of(graph_, branch.weight) < options_.least_branch; });
    return all;
  }

  void write_below(std::vector<CallGraph::Branch> below, std::int64_t weight, const std::string& margin) {
    // A call that takes all of its parent's weight needs no figure.
    for (; below.size() == 1 && below.front().weight == weight; below = branches(below.front().visits))
      out_.line(margin + printable(graph_.label_of(below.front().function)));
    for (const CallGraph::Branch& branch : below) {
      const char rail = &branch == &below.back() ? ' ' : '|';
      out_.line(margin + "|");
      out_.line(fmt::format("{}{}--{:.2f}%--{}", margin, rail, percent_of(graph_, branch.weight),
                            printable(graph_.label_of(branch.function))));
      write_below(branches(branch.visits), branch.weight, margin + rail + std::string(10, ' '));
    }
  }

  Output& out_;
  const CallGraph& graph_;
  const ReportOptions& options_;
};

std::string padded(const std::string& text, std::size_t width) {
  return text + std::string(width - std::min(width, display_width(text)), ' ');
}

}  // namespace

double percent_of(const CallGraph& graph, std::int64_t weight) {
  const std::int64_t total = graph.profile().total;
  return total > 0 ? 100 * static_cast<double>(weight) / static_cast<double>(total) : 0;
}

std::vector<std::string> describe_profile(const CallGraph& graph) {
  const Profile& profile = graph.profile();
  const TraceOutline& trace = graph.trace();
  const Sampling& sampling = trace.info.sampling;
  const std::string total =
      profile.weighs_time ? format_duration(profile.total) : format_count(profile.total) + " events";
  std::vector<std::string> lines{
      profile.kind == ProfileKind::on_cpu ? fmt::format("Samples: {} of event '{}', about {}",
                                                        format_count(profile.samples), sampling.event, total)
      : profile.kind == ProfileKind::off_cpu
          ? fmt::format("Off the cores: {} in {}", total, format_quantity(profile.samples, "wait"))
          : fmt::format("Wall time: {}, on and off the cores", total)};
  if (trace.counts.lost_samples > 0)
    lines.push_back("Lost samples in the whole trace: " + format_count(trace.counts.lost_samples));
  if (100 * profile.cut_short > profile.samples) {
    lines.push_back(
        format_percent(static_cast<double>(profile.cut_short), static_cast<double>(profile.samples)) +
        " of the stacks stop before the thread's first function");
  }
  if (!sampling.kernel && profile.kind != ProfileKind::off_cpu)
    lines.emplace_back("Time inside the kernel was not sampled");
  return lines;
}

void write_report_text(Output& out, const CallGraph& graph, const std::vector<CallGraph::Row>& rows,
                       const ReportOptions& options) {
  for (const std::string& line : describe_profile(graph)) out.line("# " + printable(line));
  out.line("#");

  const std::vector<SortBy>& keys = options.keys;
  std::vector<std::size_t> widths;
  for (const SortBy key : keys) widths.push_back(heading_of(key).size());
  std::vector<std::string> cells;
  for (const CallGraph::Row& row : rows) {
    for (std::size_t i = 0; i < keys.size(); ++i) {
      const std::string& cell = cells.emplace_back(printable(graph.text_of(keys[i], row)));
      widths[i] = std::max(widths[i], std::min<std::size_t>(display_width(cell), 60));
    }
  }
  const auto write_line = [&](std::string line, const auto& cell_of) {
    for (std::size_t i = 0; i < keys.size(); ++i)
      line += "  " + padded(cell_of(i), i + 1 < keys.size() ? widths[i] : 0);
    out.line(line);
  };
  write_line(fmt::format("# {}{}", options.children ? "Children      Self" : "Overhead",
                         options.counts ? "       Samples" : ""),
             [&](std::size_t i) { return std::string(heading_of(keys[i])); });
  write_line(fmt::format("# ........{}{}", options.children ? "  ........" : "",
                         options.counts ? "  ............" : ""),
             [&](std::size_t i) { return std::string(widths[i], '.'); });
  out.line("#");

  GraphWriter tree(out, graph, options);
  for (std::size_t place = 0; place < rows.size() && !out.failed(); ++place) {
    const CallGraph::Row& row = rows[place];
    std::string line = options.children ? fmt::format("{:9.2f}%", percent_of(graph, row.children)) : "";
    line += fmt::format("{:9.2f}%", percent_of(graph, row.self));
    if (options.counts) line += fmt::format("{:14}", row.samples);
    write_line(std::move(line), [&](std::size_t i) { return cells[place * keys.size() + i]; });
    if (options.graph) tree.write(row, std::ranges::count(keys, SortBy::symbol) > 0);
  }
}

Columns<CallGraph::Row> report_columns(const CallGraph& graph, const ReportOptions& options) {
  Columns<CallGraph::Row> columns;
  const auto add = [&](std::string_view key, auto value) { columns.push_back({{key}, std::move(value)}); };
  if (options.children)
    add("children_percent",
        [&](const CallGraph::Row& row) { return Ratio{percent_of(graph, row.children)}; });
  add("self_percent", [&](const CallGraph::Row& row) { return Ratio{percent_of(graph, row.self)}; });
  if (options.children) add("children", [](const CallGraph::Row& row) { return Count{row.children}; });
  add("self", [](const CallGraph::Row& row) { return Count{row.self}; });
  add("samples", [](const CallGraph::Row& row) { return Count{row.samples}; });
  const TraceOutline& trace = graph.trace();
  for (const SortBy key : options.keys) {
    if (key == SortBy::command)
      add("command", [&](const CallGraph::Row& row) { return graph.text_of(SortBy::command, row); });
    if (key == SortBy::pid)
      add("pid", [&](const CallGraph::Row& row) { return id_or_unseen(trace.threads[row.thread].pid); });
    if (key == SortBy::tid)
      add("tid", [&](const CallGraph::Row& row) { return id_or_unseen(trace.threads[row.thread].tid); });
    if (key == SortBy::module)
      add("shared_object",
          [&](const CallGraph::Row& row) { return text_or_none(graph.function(row.function).module); });
    if (key == SortBy::line)
      add("line",
          [&](const CallGraph::Row& row) { return text_or_unseen(graph.function(row.function).line); });
    if (key != SortBy::symbol) continue;
    add("symbol", [&](const CallGraph::Row& row) { return graph.function(row.function).name; });
    add("kernel", [&](const CallGraph::Row& row) { return Flag{graph.function(row.function).kernel}; });
    add("inlined", [&](const CallGraph::Row& row) { return Flag{graph.function(row.function).inlined}; });
  }
  return columns;
}

}  // namespace schedwhy
