#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/export_options.hpp"
#include "cli/indexing.hpp"
#include "cli/output_files.hpp"
#include "cli/profile_options.hpp"
#include "cli/view/baseline.hpp"
#include "export/redaction.hpp"
#include "export/tables.hpp"
#include "render/figures.hpp"
#include "store/trace_output.hpp"

namespace schedwhy::cli {
namespace {

using Holds = exports::Format::Holds;

class Export final : public Command {
 public:
  Interface interface() override {
    Option format{"--to-format", "NAME", "What to write.", &format_};
    for (const exports::Format& known : exports::formats()) format.choices.emplace_back(known.name);
    Option table{"--table", "NAME", "For csv: which table. The default is intervals.", &table_};
    for (const exports::TableKind& known : exports::table_kinds()) table.choices.emplace_back(known.name);
    std::vector<Option> options = read_.after(profile_.after({
        format,
        {"-o,--output", "FILE", "Where to; - for stdout, which is the default for text.", &output_},
        table,
        {"--host", "NAME", "The machine's name in what is written, instead of the trace's own.", &host_},
        {"--flame", "", "For svg: a flame graph instead of a timeline. --off-cpu, --wall and --job imply it.",
         &flame_},
        {"--compare", "FILE", "For html: an earlier trace, to show what changed since.", &compare_},
        {"--with-pid", "", "For folded: the process's id after the thread's name.", &with_pid_},
    }));
    std::erase_if(options, [](const Option& option) {
      return option.names == "--format" || option.names == "--no-index";
    });
    std::ranges::find(options, "--all", &Option::names)->help =
        "Every thread in full: also the names, paths, markers and stacks of other programs.";
    return {
        .usage = "[FILE] --to-format NAME [-o OUT] [OPTIONS]",
        .description =
            "Writes a trace, ours or another tool's, in another format. It holds the selected threads in "
            "full: the targets, or every thread if the trace has none. Of the others it holds the times, and "
            "a name only for those that took their core or woke them, also along a chain of wakers. An "
            "option that would do nothing for the format is refused.",
        .options = std::move(options),
        .examples = {{"schedwhy export --to-format perfetto -o trace.pftrace", "For Perfetto's UI."},
                     {"schedwhy export perf.data --to-format schedwhy --from 5s --to 6s -o slice.schedwhy",
                      "One second of another tool's file."},
                     {"schedwhy export --to-format csv --table threads --all -o threads.csv",
                      "A table to load with other machines'."},
                     {"schedwhy export --to-format folded -o - | flamegraph.pl > cpu.svg", "A flame graph."}},
        .file = &read_.file,
        .restrictions = export_restrictions([this] { return kind(); }),
    };
  }

  Result<int> run() override {
    if (!format_) return usage_error("Say what to write with --to-format. See: schedwhy export --help");
    const exports::Format& format = *std::ranges::find(exports::formats(), *format_, &exports::Format::name);
    const std::string path = output_.value_or("-");
    if (format.binary && (!output_ || (path == "-" && isatty(STDOUT_FILENO) != 0)))
      return usage_error(*format_ + " is not text: name a file with -o.");
    const ProfileQuery query = TRY(profile_.query());

    const Reading reading = TRY(read_.open(format.holds == Holds::scheduling ? TraceNeeds::scheduling
                                           : format.holds == Holds::stacks   ? TraceNeeds::anything
                                                                             : TraceNeeds::events));
    if (format.holds == Holds::scheduling) TRY(reading.require_switches());
    TRY(exports::redact(*reading.file, reading.selection, host_));
    if (const std::int64_t stacks = reading.trace().counts.samples;
        stacks > 0 && format.holds == Holds::scheduling && format.name != "html") {
      say(fmt::format(
          "{} holds no stacks, so it leaves out {}. The formats schedwhy, html and pprof keep them.",
          format.name, format_count(stacks)));
    } else if (reading.trace().stacks->sites.size() > 1 && format.holds == Holds::scheduling &&
               format.name != "html") {
      say(fmt::format("{} holds no objects or stacks of waits. The formats schedwhy and html keep them.",
                      format.name));
    }
    const std::shared_ptr<ViewerBaseline> baseline = TRY(open_baseline(read_, compare_));
    if (baseline) TRY(exports::redact(*baseline->file, baseline->selection, host_));
    const std::string input = read_.path();
    const exports::Request request{.file = *reading.file,
                                   .selection = reading.selection,
                                   .profile = query,
                                   .functions = {.inlined = !profile_.no_inline},
                                   .with_pid = with_pid_,
                                   .table = kind().table,
                                   .title = input.substr(input.rfind('/') + 1),
                                   .flame = kind().flame,
                                   .baseline = baseline};
    std::optional<OutputFile> file;
    if (path != "-")
      file.emplace(TRY(OutputFile::create(
          path, sudo_user(),
          rules_for(path, export_rules(format.name == "schedwhy"), {input, compare_.value_or(input)}))));
    Output out(file ? file->fd() : STDOUT_FILENO);
    TRY(format.write(request, out));
    TRY(out.finish());
    if ((reading.selection.every_thread || (baseline && baseline->selection.every_thread)) && !read_.all) {
      say("This trace has no targets, so the export holds every program's names and paths: narrow it with "
          "--pid, --thread or --cgroup, or confirm with --all.");
    }
    if (!file) return 0;
    TRY(publish_and_tell(*file));
    if (format.name == "schedwhy") index_export(*file);
    struct stat status{};
    fstat(file->fd(), &status);
    if (isatty(STDERR_FILENO) != 0) say("Saved " + file->path() + " (" + format_bytes(status.st_size) + ").");
    return 0;
  }

 private:
  static void index_export(const OutputFile& file) {
    // An export that holds no event cannot be opened, and needs no index.
    if (const Result<store::TraceFile> written = reopen_trace(file)) {
      IndexCompletion completion(*written);
      complete_index(completion, file, export_rules(true).writer, false, 0);
    }
  }

  ExportKind kind() const {
    return {format_.value_or(""), table_.value_or("intervals"), flame_ || profile_.any(),
            profile_.job.has_value()};
  }

  ReadOptions read_;
  ProfileArguments profile_;
  Argument format_;
  Argument output_;
  Argument table_;
  Argument host_;
  Argument compare_;
  bool with_pid_ = false;
  bool flame_ = false;
};

}  // namespace

std::unique_ptr<Command> make_export() { return std::make_unique<Export>(); }

}  // namespace schedwhy::cli
