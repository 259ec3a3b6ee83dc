// What ftrace, trace-cmd report, systrace and perf script print.

#include <fmt/core.h>

#include "import/readers.hpp"
#include "import/text/event_lines.hpp"
#include "import/text/frame_line.hpp"
#include "import/text/lines.hpp"
#include "import/text/remarks.hpp"
#include "import/text/sample_lines.hpp"
#include "import/text/systrace_page.hpp"
#include "render/figures.hpp"

namespace schedwhy::imports {
namespace text {
namespace {

std::uint32_t narrow(std::uint64_t number) {
  return number == LineHead::kAbsent
             ? UINT32_MAX
             : static_cast<std::uint32_t>(std::min<std::uint64_t>(number, UINT32_MAX - 1));
}

class TextTrace {
 public:
  explicit TextTrace(ForeignTrace& trace) : trace_(trace), events_(trace), samples_(trace) {}

  void take(Line line) {
    if (!page_ && understood_ == 0 && SystracePage::starts_at(line.text)) page_.emplace();
    if (page_) {
      const SystracePage::Part part = page_->unwrap(line.text);
      const auto listed = part == SystracePage::Part::threads ? parse_listed_thread(line.text) : std::nullopt;
      if (listed) trace_.list_thread(listed->tid, listed->pid, listed->name);
      if (part != SystracePage::Part::trace) return;
    }
    if (line.text.empty()) return samples_.end_at_empty_line();
    if (line.open_ended) events_.expect_cut();
    if (!line.too_long && take_line(line)) return;
    if (strange_++ > 0) return;
    constexpr std::size_t kShown = 80;
    first_strange_ = fmt::format("line {}: {}{}", line.number, line.text.substr(0, kShown),
                                 line.text.size() > kShown ? "..." : "");
  }

  Result<> finish(const std::string& file_name) {
    samples_.finish();
    trace_.info.source = by_perf_ ? "perf script" : "ftrace text";
    trace_.info.clock = "unknown";
    trace_.may_be_per_task = by_perf_;
    trace_.how_to_record = by_perf_ ? "sudo perf sched record" : "sudo trace-cmd record -e sched -e task";
    if (in_ticks_ > understood_) return clock_named("counter", file_name).error();
    if (understood_ == 0 && !has_remarks_) {
      return Error{
          file_name +
          " is not a schedwhy trace, and none of its lines is an event of ftrace or of perf script. Make one "
          "with: schedwhy record -- COMMAND"};
    }
    if (coreless_ > 0 && trace_.range.end == 0)
      return Error{file_name +
                   " does not say on which core each event was. Print it with: perf script -F +cpu"};
    if (10 * trace_.backward_switches > trace_.count(ForeignEvent::Kind::context_switch)) {
      return Error{
          file_name +
          " has times that run backwards, as after perf script --deltatime or when two traces are joined. "
          "Print one trace, with its own times."};
    }
    if (coreless_ > 0)
      trace_.warn("left out the events that have no core. Print it with: perf script -F +cpu");
    if (timeless_ > 0) trace_.warn("the samples have no times, so --from and --to mean nothing.");
    if (strange_ > 0) {
      trace_.warn(fmt::format("{} not understood{} {}", format_quantity(strange_, "line was", "lines were"),
                              strange_ > 1 ? ". The first is" : ",", first_strange_));
    }
    return Ok{};
  }

 private:
  bool take_line(const Line& line) {
    const std::string_view text = line.text;
    if (samples_.is_open() && is_laid_out_as_frame(text)) return samples_.take_frame(text);
    if (LineHead head; text[0] != '#' && parse_head(text, head)) return take_event(head, line.open_ended);
    if (samples_.is_open() && (text[0] == ' ' || text[0] == '\t') && samples_.take_frame(text)) return true;
    if (const std::optional<LossLine> loss = parse_loss(text)) {
      trace_.lose(narrow(loss->cpu), loss->count);
      return true;
    }
    // A thread's name may start like a comment.
    if (LineHead head; text[0] == '#' && !text.starts_with("# ") && parse_head(text, head))
      return take_event(head, line.open_ended);
    if (const std::optional<Remark> remark = parse_remark(text)) return take_remark(*remark, text);
    return take_timeless(text);
  }

  // Only the frame below it shows that such a line was a sample's.
  bool take_timeless(std::string_view text) {
    LineHead head;
    if (is_laid_out_as_frame(text) && parse_timeless_head(last_strange_, head) &&
        SampleLines::is_sampled(head.event)) {
      head.time = ++timeless_;
      --strange_;
      take_event(head, false);
      last_strange_.clear();
      return samples_.take_frame(text);
    }
    samples_.end();
    last_strange_ = text;
    return false;
  }

  bool take_remark(const Remark& remark, std::string_view text) {
    has_remarks_ |= remark.cpus || !remark.tracer.empty();
    trace_.set_cpu_count(remark.cpus.value_or(0));
    trace_.overwritten += remark.overwritten;
    trace_.wrapped |= remark.overwritten > 0 || text.ends_with("buffer started ####");
    if (!remark.host.empty()) trace_.info.host = remark.host;
    if (!remark.kernel.empty()) trace_.info.kernel = remark.kernel;
    if (!remark.architecture.empty()) trace_.info.architecture = remark.architecture;
    return true;
  }

  bool take_event(const LineHead& head, bool may_be_cut) {
    if (samples_.is_open()) samples_.end();
    const bool is_in_ticks = head.clock == LineHead::Clock::ticks;
    in_ticks_ += is_in_ticks ? 1 : 0;
    if (is_in_ticks || (may_be_cut && head.event.empty())) return false;
    ++understood_;
    by_perf_ |= head.by_perf;
    const Spot spot{std::max<Nanos>(head.time, 1), narrow(head.cpu), narrow(head.tid), head.context,
                    head.by_perf ? Ids::local_current : Ids::global};
    if (head.pid != LineHead::kAbsent) trace_.set_process(spot.time, spot.current, narrow(head.pid));
    if (!head.comm.empty()) trace_.list_thread(spot.current, 0, head.comm);
    if (!head.by_perf) return events_.take_tracepoint(head, spot);
    if (head.event.starts_with("PERF_RECORD_")) return events_.take_perf_record(head, spot);
    if (SampleLines::is_sampled(head.event) && tracepoint_named(head.event) == Tracepoint::other) {
      samples_.begin_sample(head, spot);
      return true;
    }
    samples_.begin_tracepoint(head, spot);
    coreless_ += head.cpu == LineHead::kAbsent ? 1 : 0;
    return head.cpu == LineHead::kAbsent || events_.take_tracepoint(head, spot);
  }

  ForeignTrace& trace_;
  EventLines events_;
  SampleLines samples_;
  std::optional<SystracePage> page_;
  bool by_perf_ = false;
  bool has_remarks_ = false;
  std::int64_t understood_ = 0;
  std::int64_t in_ticks_ = 0;
  std::int64_t coreless_ = 0;
  std::int64_t strange_ = 0;
  Nanos timeless_ = 0;
  std::string first_strange_;
  std::string last_strange_;
};

}  // namespace
}  // namespace text

bool is_text(const store::InputFile& input) { return text::looks_like_text(input.head()); }

Result<> read_text(store::InputFile& input, ForeignTrace& trace) {
  const text::ByteSource bytes = [&input](char* buffer, std::size_t size) {
    return input.read({buffer, size});
  };
  text::LineReader lines(text::as_plain_text(bytes, input.head(), input.name()));
  text::TextTrace text(trace);
  for (text::Line line; lines.next(line);) text.take(line);
  if (lines.failure()) return *lines.failure();
  return text.finish(input.name());
}

}  // namespace schedwhy::imports
