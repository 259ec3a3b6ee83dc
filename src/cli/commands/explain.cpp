#include <fmt/core.h>
#include <unistd.h>

#include "analysis/explain/small_causes.hpp"
#include "analysis/recording_advice.hpp"
#include "base/strings.hpp"
#include "cli/arguments.hpp"
#include "cli/job_options.hpp"
#include "cli/reading.hpp"
#include "cli/stall_report.hpp"
#include "pipeline/explain_file.hpp"
#include "pipeline/profile_file.hpp"
#include "render/figures.hpp"

namespace schedwhy::cli {
namespace {

std::string preamble(const TraceInfo& info, const ChosenStalls& chosen) {
  if (chosen.rank == Suspect::Rank::stall) return {};
  if (info.sees.lacks_reasons)
    return "Nothing that the file shows stands out, but it does not show the waits after a preemption.";
  const std::string calm =
      info.sees.wakeups
          ? fmt::format("Nothing stands out: no job was slow, and no wait for a core or for I/O took {}.",
                        format_duration(kNotableStall))
          : fmt::format(
                "Without wake-ups, the trace cannot tell whether a job was slow or a woken thread "
                "waited for a core. No wait after a preemption took {}. {}.",
                format_duration(kNotableStall), advise_full_recording(info));
  if (chosen.stalls.empty()) return calm;
  return calm + (chosen.rank == Suspect::Rank::sleep
                     ? " These are the longest other waits, which may be quite ordinary."
                     : " This was the longest.");
}

class ExplainCommand final : public Command {
 public:
  Interface interface() override {
    return {
        .usage = "[FILE] [--thread NAME|TID] [--job N | --at TIME] [OPTIONS]",
        .description =
            "Says why threads were late. Each of the worst stalls or slowest jobs gets a verdict, the causes "
            "that add up "
            "to its time, followed back through the threads that it waited for, and what to try.",
        .options = read_.after(jobs_.after({
            {"--job", "N", "This job, as numbered by the jobs command.", &job_},
            {"--at", "TIME", "What was going on this long after the trace's start.", &at_},
            {"--top", "N",
             "How many stalls: 3 by default in text, otherwise 10; 1000 at most, which 0 also means.", &top_},
        })),
        .examples = {{"schedwhy explain", "The worst stalls of the last recording."},
                     {"schedwhy explain --thread render --job 412", "One slow frame, beside a typical one."},
                     {"schedwhy explain --at 7.42s", "A moment that you found in a log."}},
        .file = &read_.file,
        .restrictions = {{"--cpu", [this] { return job_.has_value(); },
                          "does not go with --job: a job is not tied to a core."}},
    };
  }

  Result<int> run() override {
    constexpr std::size_t kMostStalls = 1000;
    const bool text = read_.format() == Format::text;
    const std::size_t top = TRY(parse_count("--top", top_.value_or(text ? "3" : "10"), 0, kMostStalls));
    const StallQuery query{TRY(jobs_.options()), !read_.threads.empty(), top == 0 ? kMostStalls : top};
    if (job_ && at_) return usage_error("--job and --at each pick what to explain: give one of them.");
    const std::int64_t number = job_ ? TRY(parse_job_number(*job_)) : 0;
    const Nanos at = at_ ? TRY(value_of("--at", parse_duration(*at_))) : 0;

    const Reading reading = TRY(read_.open());
    const TraceOutline& trace = reading.trace();
    TRY(reading.require_switches());
    if (at_ && at >= trace.range.length()) {
      return Error{
          fmt::format("--at is past the end of the trace, which lasts {}. Times count from its start.",
                      format_duration(trace.range.length()))};
    }
    warn_about_losses(trace);
    ChosenStalls chosen =
        TRY(job_  ? choose_job(*reading.file, reading.selection, query, number)
            : at_ ? choose_moment(*reading.file, reading.selection, query, trace.range.start + at)
                  : choose_worst(*reading.file, reading.selection, query));
    if (text && chosen.rank == Suspect::Rank::short_wait && !top_ && !chosen.stalls.empty())
      chosen.stalls.resize(1);

    // A thousand stalls can have very many causes, so each is written as soon as it is explained.
    const EachStall each_stall = [&](const auto& write) {
      return explain_stalls_with_code(*reading.file, chosen.stalls, [&](Stall& stall, std::size_t /*place*/) {
        if (!chosen.needs_advice) stall.advice.clear();
        merge_small_rivals(trace, stall);
        write(stall);
      });
    };
    Output out(STDOUT_FILENO);
    TRY(text                             ? write_text(out, trace, chosen, each_stall)
        : read_.format() == Format::json ? write_json(out, reading, chosen, each_stall)
                                         : write_stalls_csv(out, trace, each_stall));
    TRY(out.finish());
    return 0;
  }

 private:
  static Result<> write_text(Output& out, const TraceOutline& trace, const ChosenStalls& chosen,
                             const EachStall& each_stall) {
    const Terminal terminal = Terminal::of(out.fd());
    const std::string first = preamble(trace.info, chosen);
    const bool is_whole = trace.counts.lost_events == 0 && trace.complete && trace.info.sees.wakeups;
    if (!first.empty()) write_paragraph(out, terminal, first, is_whole ? Ink::green : Ink::plain);
    std::vector<std::string> advised;
    if (!trace.info.sees.wakeups && (first.empty() || !trace.info.sees.lacks_reasons))
      advised.push_back(advise_full_recording(trace.info));
    bool follows_text = !first.empty();
    TRY(each_stall([&](Stall& stall) {
      if (std::exchange(follows_text, true)) out.line();
      std::erase_if(stall.advice, [&](const std::string& advice) {
        return std::ranges::find(advised, advice) != advised.end();
      });
      advised.insert(advised.end(), stall.advice.begin(), stall.advice.end());
      write_stall_text(out, terminal, stall);
    }));
    if (first.empty() && trace.info.imported && !trace.info.sees.wakeups) {
      out.line();
      write_paragraph(
          out, terminal,
          "The file has no wake-ups, so a longer stall could be hidden. " + advise_full_recording(trace.info),
          Ink::dim);
    }
    if (!trace.info.sees.guesses_wakers || chosen.stalls.empty()) return Ok{};
    out.line();
    write_paragraph(out, terminal,
                    "Wakers are inferred from who was on the core, and may be bystanders of an interrupt. "
                    "Record sched_waking and the irq events to be sure.",
                    Ink::dim);
    return Ok{};
  }

  static Result<> write_json(Output& out, const Reading& reading, const ChosenStalls& chosen,
                             const EachStall& each_stall) {
    JsonWriter json(out);
    json.begin_object();
    write_trace_json(json, reading);
    const bool notable = chosen.rank == Suspect::Rank::stall;
    json.field("notable", notable || reading.trace().info.sees.wakeups ? Value(Flag{notable}) : Unseen{});
    json.begin_array("stalls");
    TRY(each_stall([&](const Stall& stall) {
      json.begin_object();
      write_stall_json(json, reading.trace(), stall);
      json.end();
    }));
    json.end();
    json.end();
    return Ok{};
  }

  ReadOptions read_;
  JobArguments jobs_;
  Argument job_;
  Argument at_;
  Argument top_;
};

}  // namespace

std::unique_ptr<Command> make_explain() { return std::make_unique<ExplainCommand>(); }

}  // namespace schedwhy::cli
