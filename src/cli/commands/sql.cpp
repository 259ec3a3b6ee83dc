#include "report/sql.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "cli/reading.hpp"
#include "export/query.hpp"

namespace schedwhy::cli {
namespace {

class Sql final : public Command {
 public:
  Interface interface() override {
    return {
        .usage = "[FILE] QUERY [OPTIONS]",
        .description =
            "Runs one SQLite query over the tables threads, intervals, queue_waits, wakeups, jobs, markers, "
            "samples, waits, waits_by, flows, flow_stages, findings and victims. Times are nanoseconds on "
            "the trace's clock, and "
            "what the source "
            "could not see is NULL.",
        .options = read_.after({{"--schema", "", "List the tables and their columns.", &schema_}}),
        .examples =
            {{"schedwhy sql \"SELECT name, max(duration_ns) FROM queue_waits GROUP BY 1\"",
              "The longest wait for a core, by the thread's name."},
             {"schedwhy sql perf.data \"SELECT waker_name, name, count(*) FROM wakeups GROUP BY 1, 2\"",
              "Who woke whom."}},
        .file = &read_.file,
        .second_file = &query_,
        .restrictions = {{"--thread,--pid,--cgroup,--unit,--container,--cpu,--from,--to,--all,--format",
                          [this] { return schema_; },
                          "does nothing for --schema, which is the same for every trace."}},
    };
  }

  Result<int> run() override {
    Output out(STDOUT_FILENO);
    // A single argument that names no file is the query.
    if (!query_ && read_.file && access(read_.file->c_str(), F_OK) != 0) query_.swap(read_.file);
    if (schema_) {
      if (query_) return usage_error("--schema runs no query: give one of the two.");
      for (const exports::TableKind& table : exports::table_kinds())
        write_paragraph(
            out, Terminal::of(out.fd()),
            fmt::format("CREATE TABLE {} {};", table.name, exports::column_list(exports::columns_of(table))),
            Ink::plain, 4);
      TRY(out.finish());
      return 0;
    }
    if (!query_)
      return usage_error(
          "Give a query, like \"SELECT name, queued_ns FROM threads\". See: schedwhy sql --help");
    const Reading reading = TRY(read_.open(TraceNeeds::events));
    TRY(answer(reading, out));
    TRY(out.finish());
    return 0;
  }

 private:
  Result<> answer(const Reading& reading, Output& out) const {
    const exports::Request request{*reading.file, reading.selection};
    exports::Query query(request);
    TRY(query.prepare(*query_));
    if (!read_.cpus.empty() && query.reads_only("jobs"))
      return usage_error("--cpu does nothing for the table jobs, since a job is not tied to a core.");
    return write_sql_result(
        out, read_.format(), reading.trace(), reading.selection.window,
        [&](TableSink& sink, const EscapeColumnName& escape) { return query.run(sink, out, escape); });
  }

  ReadOptions read_;
  Argument query_;
  bool schema_ = false;
};

}  // namespace

std::unique_ptr<Command> make_sql() { return std::make_unique<Sql>(); }

}  // namespace schedwhy::cli
