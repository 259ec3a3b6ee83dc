#include <unistd.h>

#include "analysis/summary_columns.hpp"
#include "analysis/thread_fields.hpp"
#include "cli/arguments.hpp"
#include "cli/reading.hpp"
#include "cli/summary_text.hpp"
#include "event/names.hpp"
#include "pipeline/summarize.hpp"
#include "render/csv.hpp"

namespace schedwhy::cli {
namespace {

Columns<Finding> finding_columns(const TraceOutline& trace) {
  const Columns<Finding> what{
      {{"kind"}, [](const Finding& row) { return row.kind; }},
      {{"text"}, [](const Finding& row) { return row.text; }},
      {{"start_ns"},
       [](const Finding& row) { return row.range ? Value(Instant{row.range->start}) : NotApplicable{}; }},
      {{"duration_ns"},
       [](const Finding& row) { return row.range ? Value(Duration{row.range->length()}) : NotApplicable{}; }},
  };
  return what + identity_columns<Finding>("pid", "tid", "name", [&trace](const Finding& row) {
           return row.thread ? &trace.threads[*row.thread] : nullptr;
         });
}

class SummaryCommand final : public Command {
 public:
  Interface interface() override {
    return {
        .usage = "[FILE] [OPTIONS]",
        .description =
            "Says where the time of each thread and process went, how long they waited for a core, how busy "
            "the cores were, and who was in the way. FILE is trace.schedwhy by default, and may be another "
            "tool's.",
        .options = read_.after({
            {"--top", "N", "Rows of each table in text: 10 by default, 0 for all.", &top_},
            {"--by",
             "TABLE",
             "Only this table, in text or CSV. CSV gives threads by default.",
             &by_,
             {"thread", "process", "core"}},
            {"--histogram", "", "Add the distribution of waits for a core.", &histogram_},
        }),
        .examples = {{"schedwhy summary", "The targets of the last recording."},
                     {"schedwhy summary --thread render --histogram",
                      "One thread, its waits, and who was in its way."},
                     {"schedwhy summary night.schedwhy --all --from 7s --to 8s --format json",
                      "Every thread during one second, for a script."}},
        .file = &read_.file,
        .restrictions = {top_is_for_text(top_, read_.format_name),
                         {"--by", [this] { return read_.format() == Format::json; },
                          "is for text and CSV: JSON holds every table."},
                         {"--by", [this] { return read_.format() == Format::csv && histogram_; },
                          "and --histogram each pick the one table of CSV: give one of them."}},
    };
  }

  Result<int> run() override {
    const std::size_t rows = TRY(parse_rows(top_.value_or("10")));
    const Reading reading =
        TRY(read_.open(by_ == "core" ? ReadOptions::Needs::scheduling : ReadOptions::Needs::totals));
    if (histogram_) TRY(reading.require_switches());
    Summary summary =
        TRY(summarize(*reading.file, reading.selection, {.findings = read_.format() != Format::csv}));
    Output out(STDOUT_FILENO);
    if (read_.format() == Format::json) {
      write_json(out, reading, summary);
    } else if (read_.format() == Format::csv) {
      warn_about_losses(reading.trace());
      write_csv(out, summary);
    } else {
      write_summary_text(out, summary,
                         {.path = read_.file.value_or(std::string(kDefaultTrace)),
                          .rows = rows,
                          .rows_were_chosen = top_.has_value(),
                          .histogram = histogram_,
                          .only_table = by_.value_or("")});
    }
    TRY(out.finish());
    return 0;
  }

 private:
  void write_csv(Output& out, const Summary& summary) const {
    if (histogram_) {
      write_table(histogram_columns(summary.overall.waits), summary.overall.waits.bars(), CsvTable(out));
    } else if (by_ == "core") {
      write_table(core_columns(summary), summary.cores, CsvTable(out));
    } else if (by_ == "process") {
      write_table(process_columns(summary), summary.processes, CsvTable(out));
    } else {
      write_table(thread_columns(summary), summary.threads, CsvTable(out));
    }
  }

  void write_rows(JsonWriter& json, std::string_view key, const Columns<SummaryRow>& columns,
                  const std::vector<SummaryRow>& rows) const {
    json.begin_array(key);
    for (const SummaryRow& row : rows) {
      json.begin_object();
      json.fields(columns, row);
      json.begin_object("unknown_reasons");
      for (int why = static_cast<int>(Detail::no_evidence); why < kDetails; ++why) {
        const Nanos time = row.totals->in(static_cast<Detail>(why));
        if (time > 0) json.field(std::string(name_of(static_cast<Detail>(why))) + "_ns", Duration{time});
      }
      json.end();
      if (histogram_)
        write_table(histogram_columns(row.totals->waits), row.totals->waits.bars(),
                    JsonArray(json, "histogram"));
      json.end();
    }
    json.end();
  }

  void write_json(Output& out, const Reading& reading, const Summary& summary) const {
    JsonWriter json(out);
    json.begin_object();
    write_trace_json(json, reading, [&] {
      json.field("recorder_running_ns", or_unseen<Duration>(summary.recorder_running()));
    });
    write_rows(json, "threads", thread_columns(summary), summary.threads);
    write_rows(json, "processes", process_columns(summary), summary.processes);
    write_table(core_columns(summary), summary.cores, JsonArray(json, "cores"));
    if (histogram_)
      write_table(histogram_columns(summary.overall.waits), summary.overall.waits.bars(),
                  JsonArray(json, "histogram"));
    write_table(finding_columns(reading.trace()), summary.findings, JsonArray(json, "findings"));
    json.end();
  }

  ReadOptions read_;
  Argument top_;
  Argument by_;
  bool histogram_ = false;
};

}  // namespace

std::unique_ptr<Command> make_summary() { return std::make_unique<SummaryCommand>(); }

}  // namespace schedwhy::cli
