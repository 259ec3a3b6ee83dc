#include "report/summary.hpp"

#include <fmt/core.h>

#include "query/findings/evidence.hpp"
#include "render/figures.hpp"
#include "render/text_table.hpp"
#include "report/findings.hpp"
#include "report/mention.hpp"
#include "report/stalls/advice_text.hpp"
#include "report/suggest.hpp"
#include "report/summary_columns.hpp"
#include "report/warnings.hpp"

namespace schedwhy {
namespace {

// A machine with no more cores than this shows them all.
constexpr std::size_t kFewCores = 16;
constexpr std::size_t kNoteIndent = 6;

class SummaryPage {
 public:
  SummaryPage(Output& out, Summary& summary, std::span<const Finding> findings, const SummaryLayout& layout)
      : out_(out),
        terminal_(Terminal::of(out.fd())),
        summary_(summary),
        trace_(*summary.trace),
        findings_(findings),
        layout_(layout) {}

  void write() {
    write_header();
    if (summary_.threads.empty()) {
      out_.line();
      return say("No thread that was asked for lived in this time, or ran on these cores.");
    }
    if (!trace_.info.sees.lacks_cores) write_findings();
    const auto wanted = [this](std::string_view table) {
      return layout_.only_table.empty() || layout_.only_table == table;
    };
    if (wanted("thread")) write_rows(thread_columns(summary_), summary_.threads, "thread", "threads");
    if (layout_.only_table == "process") {
      write_rows(process_columns(summary_), summary_.processes, "process", "processes");
    } else if (wanted("process") && processes_add_something()) {
      write_rows(process_columns(summary_), summary_.programs(), "program", "programs");
    }
    if (wanted("core") && !trace_.info.sees.lacks_cores) write_cores();
    if (layout_.histogram) write_histogram();
    if (!trace_.info.sees.lacks_cores) write_next_steps();
  }

 private:
  void say(std::string_view text, Ink ink = Ink::plain) { write_paragraph(out_, terminal_, text, ink); }
  TextTable table() {
    out_.line();
    return {out_, terminal_, trace_.range.start};
  }
  std::string at(Nanos time) const { return seconds_into(trace_, time); }
  std::size_t shown(std::size_t rows) const {
    return layout_.rows == 0 ? rows : std::min(rows, layout_.rows);
  }

  void write_header() {
    const EventCounts& counts = trace_.counts;
    std::string text =
        fmt::format("{} {} on {}", trace_.info.sees.switches ? "Recorded" : "Sampled",
                    format_duration(trace_.range.length()),
                    trace_.info.sees.lacks_cores
                        ? "cores that the file does not name"
                        : format_quantity(static_cast<std::int64_t>(trace_.info.online.size()), "core"));
    if (trace_.info.imported) text += ", in " + trace_.info.source;
    if (trace_.info.sees.switches) {
      text += ": " + format_quantity(counts.switches, "switch", "switches") + ", ";
      text += describe_losses(trace_);
      if (counts.gaps > 0) text += ", " + format_quantity(counts.gaps, "gap");
      if (counts.late_events > 0) text += ", " + format_quantity(counts.late_events, "event") + " late";
    }
    if (counts.marks > 0 || counts.lost_marks > 0) text += "; " + format_quantity(counts.marks, "marker");
    if (counts.lost_marks > 0) text += ", and " + format_count(counts.lost_marks) + " lost";
    if (trace_.info.sampling.has_stacks()) text += "; " + format_quantity(counts.samples, "stack");
    if (counts.lost_samples > 0) text += ", and " + format_count(counts.lost_samples) + " lost";
    if (counts.dropped_stacks > 0)
      text += "; " + format_quantity(counts.dropped_stacks, "stack") + " beyond the budget";
    if (!trace_.damaged.empty()) text += "; damaged";
    if (!trace_.complete) text += "; cut short";
    text += ".";
    if (!layout_.saved.empty()) text += " " + layout_.saved;
    const TimeRange& window = summary_.selection.window;
    if (window != trace_.range)
      text += fmt::format(" Shown: {} to {}.", moment_text(trace_, window.start),
                          moment_text(trace_, window.end));
    say(text);
    std::string blind = describe_blind_spots(trace_.info);
    if (shows_all_queued(trace_.info))
      blind += " ALL QUEUED is the kernel's total, with the waits after wake-ups.";
    if (!blind.empty()) say(blind, Ink::dim);
  }

  // With one thread to a process and all of them shown, the table would say the same again.
  bool processes_add_something() const {
    return shown(summary_.threads.size()) < summary_.threads.size() ||
           summary_.processes.size() < summary_.threads.size() ||
           std::ranges::any_of(
               summary_.processes, [](const SummaryRow& row) { return !row.info->container.empty(); });
  }

  void write_rows(Columns<SummaryRow> columns, const std::vector<SummaryRow>& rows, std::string_view one,
                  std::string_view many) {
    const std::size_t count = shown(rows.size());
    write_table(std::move(columns), std::span(rows).first(count), table());
    if (count == rows.size()) return;
    Nanos running = 0;
    for (const SummaryRow& row : std::span(rows).subspan(count)) running += row.totals->in(State::running);
    say(fmt::format("... and {} more {}, which {}. --top 0 shows all.",
                    format_count(static_cast<std::int64_t>(rows.size() - count)),
                    rows.size() - count == 1 ? one : many,
                    running > 0 ? "ran for " + format_duration(running) : "did not run"),
        Ink::dim);
  }

  void write_cores() {
    std::vector<CoreRow> cores = summary_.cores;
    const std::size_t count =
        cores.size() <= kFewCores && !layout_.rows_were_chosen ? cores.size() : shown(cores.size());
    if (count < cores.size()) {
      std::ranges::stable_sort(cores, std::greater(), [](const CoreRow& row) {
        return std::pair(row.time.selected, row.time.busy);
      });
      cores.resize(count);
    }
    write_table(core_columns(summary_), cores, table());
    if (count < summary_.cores.size()) {
      say(fmt::format("... and {} more cores, which these threads used less.", summary_.cores.size() - count),
          Ink::dim);
    }
    if (const auto own = summary_.recorder_running(); own > 0) {
      say(fmt::format("The recorder itself ran for {}, {} of one core.", format_duration(*own),
                      percent_of(*own, summary_.selection.window.length())),
          Ink::dim);
    }
  }

  void write_histogram() {
    const Histogram& waits = summary_.overall.waits;
    if (waits.count() == 0) return;
    write_table(histogram_columns(waits), waits.bars(), table());
    say(fmt::format("{}: p50 {}, p99 {}, worst {}.", format_quantity(waits.count(), "wait"),
                    format_duration(waits.percentile(50).value_or(0)),
                    format_duration(waits.percentile(99).value_or(0)), format_duration(waits.max())));
  }

  // Right after a recording, a healthy program gets one line.
  bool is_shown(const Finding& finding) const {
    return finding.severity == Severity::problem || finding.is_about_trace ||
           (layout_.saved.empty() && !finding.is_repeat);
  }

  void write_problem(const Finding& finding, int number) {
    const std::string label = fmt::format("{}. ", number);
    write_paragraph(out_, terminal_, label + finding_text(trace_, finding),
                    number == 1 ? Ink::yellow : Ink::plain, label.size());
    if (finding.stall() == nullptr) return;
    constexpr std::size_t kMostAdvice = 2;
    const std::vector<std::string> advice = advice_texts(trace_, *finding.stall());
    for (const std::string& text : std::span(advice).first(std::min(advice.size(), kMostAdvice)))
      write_paragraph(out_, terminal_, std::string(label.size(), ' ') + "Try: " + text, Ink::plain,
                      label.size());
  }

  void write_findings() {
    if (!has_problem(findings_) && std::ranges::none_of(findings_, &Finding::is_about_trace)) {
      out_.line();
      const bool shows_notes =
          std::ranges::any_of(findings_, [this](const Finding& one) { return is_shown(one); });
      const NoFindings none = (shows_notes ? describe_no_problem(summary_, findings_) : std::nullopt)
                                  .value_or(describe_no_findings(summary_));
      const bool hides_long_note = !shows_notes && std::ranges::any_of(findings_, [](const Finding& one) {
        return one.length() >= kNoticeableCost;
      });
      say(hides_long_note ? "No problem stands out. summary has notes on where the time went." : none.text,
          none.reassuring ? Ink::green : Ink::plain);
    }
    int problems = 0;
    for (const Finding& finding : findings_) {
      if (!is_shown(finding)) continue;
      out_.line();
      if (finding.severity == Severity::problem) {
        write_problem(finding, ++problems);
      } else {
        write_paragraph(out_, terminal_, "Note: " + finding_text(trace_, finding), Ink::plain, kNoteIndent);
      }
    }
  }

  void write_next_steps() {
    std::string first = suggest("jobs", layout_.path);
    std::string second = suggest("map", layout_.path);
    if (!trace_.info.sees.switches) {
      first = suggest("cores", layout_.path);
      second.clear();
    } else if (const auto found = std::ranges::find_if(
                   findings_, [this](const Finding& one) { return one.range && is_shown(one); });
               found != findings_.end()) {
      const Finding& top = *found;
      const Nanos margin = top.range->length() / 2 + kMillisecond;
      const std::string window =
          fmt::format(" --from {}s --to {}s", at(trace_.range.clamp(top.range->start - margin)),
                      at(top.range->end + margin));
      first = suggest("explain", layout_.path);
      if (const std::uint32_t tid = trace_.threads[*top.thread].tid; tid != 0)
        first += fmt::format(" --thread {}", tid);
      second += (trace_.info.sees.other_threads ? " --all" : "") + window;
    }
    out_.line();
    write_paragraph(out_, terminal_, "Next: " + first, Ink::plain, 8);
    if (!second.empty()) write_paragraph(out_, terminal_, "      " + second, Ink::plain, 8);
    if (trace_.info.sees.sites && trace_.info.sees.switches)
      write_paragraph(out_, terminal_, "      " + suggest("waits", layout_.path), Ink::plain, 8);
    if (trace_.counts.samples > 0)
      write_paragraph(out_, terminal_, "      " + suggest("report", layout_.path), Ink::plain, 8);
  }

  Output& out_;
  Terminal terminal_;
  Summary& summary_;
  const TraceOutline& trace_;
  std::span<const Finding> findings_;
  const SummaryLayout& layout_;
};

}  // namespace

void write_summary_text(Output& out, Summary& summary, std::span<const Finding> findings,
                        const SummaryLayout& layout) {
  SummaryPage(out, summary, findings, layout).write();
}

}  // namespace schedwhy
