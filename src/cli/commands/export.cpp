#include <sys/stat.h>
#include <unistd.h>

#include "cli/profile_options.hpp"
#include "export/formats.hpp"
#include "render/figures.hpp"
#include "sys/output_file.hpp"

namespace schedwhy::cli {
namespace {

using Holds = exports::Format::Holds;

class Export final : public Command {
 public:
  Interface interface() override {
    Option format{"--to-format", "NAME", "What to write.", &format_};
    for (const exports::Format& known : exports::formats()) format.choices.emplace_back(known.name);
    std::vector<Option> options = read_.after(profile_.after({
        format,
        {"-o,--output", "FILE", "Where to; - for stdout, which is the default for text.", &output_},
        {"--with-pid", "", "For folded: the process's id after the thread's name.", &with_pid_},
    }));
    std::erase_if(options, [](const Option& option) { return option.names == "--format"; });
    return {
        .usage = "[FILE] --to-format NAME [-o OUT] [OPTIONS]",
        .description = "Writes a trace, ours or another tool's, in another format.",
        .options = std::move(options),
        .examples = {{"schedwhy export --to-format folded -o - | flamegraph.pl > cpu.svg", "A flame graph."}},
        .file = &read_.file,
    };
  }

  Result<int> run() override {
    if (!format_) return usage_error("Say what to write with --to-format. See: schedwhy export --help");
    const exports::Format& format = *std::ranges::find(exports::formats(), *format_, &exports::Format::name);
    const std::string path = output_.value_or("-");
    if (format.binary && (!output_ || (path == "-" && isatty(STDOUT_FILENO) != 0)))
      return usage_error(*format_ + " is not text: name a file with -o.");
    if (format.holds != Holds::stacks && (profile_.any() || with_pid_))
      return usage_error("--off-cpu, --wall, --job, --no-inline and --with-pid are for folded and pprof.");
    const ProfileQuery query = TRY(profile_.query(read_));

    const Reading reading = TRY(read_.open(format.holds == Holds::scheduling ? ReadOptions::Needs::scheduling
                                                                             : ReadOptions::Needs::anything));
    if (format.holds == Holds::scheduling) TRY(reading.require_switches());
    warn_about_losses(reading.trace());
    const exports::Request request{*reading.file,
                                   reading.selection,
                                   query,
                                   {.inlined = !profile_.no_inline},
                                   with_pid_,
                                   table_.value_or(""),
                                   host_.value_or(reading.trace().info.host)};
    // The file takes its name only when it is whole, so it may even replace the input.
    std::optional<OutputFile> file;
    if (path != "-") file.emplace(TRY(OutputFile::create(path, sudo_user())));
    Output out(file ? file->fd() : STDOUT_FILENO);
    TRY(format.write(request, out));
    TRY(out.finish());
    if (!file) return 0;
    TRY(file->publish());
    struct stat status {};
    fstat(file->fd(), &status);
    if (isatty(STDERR_FILENO) != 0) say("Saved " + path + " (" + format_bytes(status.st_size) + ").");
    return 0;
  }

 private:
  ReadOptions read_;
  ProfileArguments profile_;
  Argument format_;
  Argument output_;
  Argument table_;
  Argument host_;
  bool with_pid_ = false;
};

}  // namespace

std::unique_ptr<Command> make_export() { return std::make_unique<Export>(); }

}  // namespace schedwhy::cli
