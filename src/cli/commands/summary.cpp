#include "report/summary.hpp"

#include <unistd.h>

#include "cli/arguments.hpp"
#include "cli/reading.hpp"

namespace schedwhy::cli {
namespace {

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
            read_.wall_clock_option(),
        }),
        .examples = {{"schedwhy summary", "The targets of the last recording."},
                     {"schedwhy summary --thread render --histogram",
                      "One thread, its waits, and who was in its way."},
                     {"schedwhy summary night.schedwhy --all --from 7s --to 8s --format json",
                      "Every thread during one second, for a script."}},
        .file = &read_.file,
        .restrictions = {top_is_for_text(top_, read_.format_name),
                         {"--wall-clock", [this] { return read_.format() == Format::csv; },
                          "is for sentences, and this CSV has none."},
                         {"--by", [this] { return read_.format() == Format::json; },
                          "is for text and CSV: JSON holds every table."},
                         {"--by", [this] { return read_.format() == Format::csv && histogram_; },
                          "and --histogram each pick the one table of CSV: give one of them."}},
    };
  }

  Result<int> run() override {
    const std::size_t rows = TRY(parse_rows(top_.value_or("10")));
    const Reading reading = TRY(read_.open(by_ == "core" ? TraceNeeds::scheduling : TraceNeeds::totals));
    if (histogram_) TRY(reading.require_switches());
    Summary summary = TRY(summarize(*reading.file, reading.selection));
    const SummaryLayout layout{.path = read_.path(),
                               .rows = rows,
                               .rows_were_chosen = top_.has_value(),
                               .histogram = histogram_,
                               .only_table = by_.value_or("")};
    Output out(STDOUT_FILENO);
    if (read_.format() == Format::csv) {
      write_summary_csv(out, summary, layout);
    } else {
      const std::vector<Finding> findings = TRY(find_findings(*reading.file, summary));
      if (read_.format() == Format::json) {
        write_summary_json(out, summary, findings, layout);
      } else {
        write_summary_text(out, summary, findings, layout);
      }
    }
    TRY(out.finish());
    return 0;
  }

 private:
  ReadOptions read_;
  Argument top_;
  Argument by_;
  bool histogram_ = false;
};

}  // namespace

std::unique_ptr<Command> make_summary() { return std::make_unique<SummaryCommand>(); }

}  // namespace schedwhy::cli
