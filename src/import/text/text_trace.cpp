// Reads the text that ftrace, trace-cmd report, systrace and perf script print.

#include <fmt/core.h>

#include "base/quantities.hpp"
#include "import/readers.hpp"
#include "import/text/completeness_check.hpp"
#include "import/text/event_lines.hpp"
#include "import/text/frame_line.hpp"
#include "import/text/info_lines.hpp"
#include "import/text/lines.hpp"
#include "import/text/log_prefix.hpp"
#include "import/text/sample_lines.hpp"
#include "import/text/systrace_page.hpp"

namespace schedwhy::imports {
namespace text {
namespace {

std::uint32_t narrow(std::uint64_t number) {
  return number == LineHead::kAbsent
             ? UINT32_MAX
             : static_cast<std::uint32_t>(std::min<std::uint64_t>(number, UINT32_MAX - 1));
}

// Two events of one core are out of order only if one interrupted the writing of the other, which takes less
// than this.
constexpr Nanos kLongestSwap = kMillisecond;
// Such swaps are rare. If more than one switch in this many goes back in time, the times are wrong.
constexpr std::int64_t kSwitchesPerSwap = 10;

class TextTrace {
 public:
  TextTrace(ForeignTrace& trace, const std::string& log_prefix)
      : trace_(trace),
        events_(trace),
        samples_(trace),
        completeness_(trace),
        log_(log_prefix),
        knew_prefix_(!log_prefix.empty()) {}

  void take(Line line) {
    if (!page_ && understood_ == 0 && SystracePage::starts_at(line.text)) page_.emplace();
    if (page_) {
      const SystracePage::Part part = page_->unwrap(line.text);
      const auto listed = part == SystracePage::Part::threads ? parse_listed_thread(line.text) : std::nullopt;
      if (listed) trace_.list_thread(listed->tid, listed->pid, listed->name);
      if (part != SystracePage::Part::trace) return;
    } else if (const std::optional<std::string_view> message = log_.unwrap(line.text)) {
      line.text = *message;
    } else {
      if (line.open_ended) completeness_.on_open_end(line.text, false);
      return;
    }
    line.text = without_tabs(line.text, untabbed_);
    if (line.open_ended) events_.expect_cut();
    if (line.text.empty()) samples_.end();
    const std::int64_t events_before = understood_;
    const bool understood = line.text.empty() || (!line.too_long && take_line(line));
    if (!understood) completeness_.on_unparsed_line(line, understood_ > events_before);
    if (line.open_ended && !page_) completeness_.on_open_end(line.text, understood);
  }

  bool has_met_a_trace() const { return understood_ > 0 || in_ticks_ > 0 || has_info_lines_ || page_; }

  Result<> finish(const std::string& file_name) {
    samples_.finish();
    trace_.info.source = by_perf_ ? "perf script" : "ftrace text";
    trace_.info.clock = "unknown";
    trace_.may_be_per_task = by_perf_;
    if (in_ticks_ > understood_) return clock_named("counter", file_name).error();
    if (understood_ == 0 && !has_info_lines_) {
      return Error{
          file_name +
          " is not a schedwhy trace, and none of its lines is an event of ftrace or of perf script. Make one "
          "with: schedwhy record -- COMMAND"};
    }
    if (jump_back_ != 0 ||
        kSwitchesPerSwap * trace_.backward_switches > trace_.count(ForeignEvent::Kind::context_switch)) {
      return Error{
          fmt::format("{} has times that run backwards{}, as after perf script --deltatime or when two "
                      "traces are joined. Print one trace, with its own times.",
                      file_name, jump_back_ != 0 ? fmt::format(" in line {}", jump_back_) : "")};
    }
    if (trace_.backward_switches > 0) {
      trace_.warn(fmt::format("{} out of order, by at most {}, and sorted by time.",
                              format_quantity(trace_.backward_switches, "switch was", "switches were"),
                              format_duration(kLongestSwap)));
    }
    if (!knew_prefix_ && !log_.learnt_prefix().empty())
      trace_.warn(
          "the lines have a prefix that shows only at the first stack. Names before that may include it.");
    if (timeless_ > 0) trace_.warn("the samples have no times, so --from and --to mean nothing.");
    completeness_.finish(by_perf_, page_ ? std::optional(!page_->is_in_trace()) : std::nullopt);
    return Ok{};
  }

 private:
  bool take_line(const Line& line) {
    const std::string_view text = line.text;
    if (samples_.is_open() && is_laid_out_as_frame(text)) return take_frame(line);
    if (LineHead head; text[0] != '#' && parse_head(text, head)) return take_event(head, line);
    // Some logs take the indentation off, and then only its module marks a frame.
    const bool may_be_frame = text[0] == ' ' || text[0] == '\t' || text.ends_with(')');
    if (samples_.is_open() && may_be_frame && take_frame(line)) return true;
    if (const std::optional<LossLine> loss = parse_loss(text)) {
      trace_.lose(narrow(loss->cpu), loss->count);
      return true;
    }
    // A thread's name may start like a comment.
    if (LineHead head; text[0] == '#' && !text.starts_with("# ") && parse_head(text, head))
      return take_event(head, line);
    if (const std::optional<InfoLine> info_line = parse_info_line(text))
      return take_info_line(*info_line, text);
    if (const std::optional<DroppedLines> dropped = parse_rate_limit_notice(text))
      return take_dropped(*dropped);
    return take_timeless(line);
  }

  bool take_dropped(const DroppedLines& dropped) {
    samples_.cut_short();
    samples_.end();
    // With stacks, an event has any number of lines.
    completeness_.on_dropped_lines(has_frames_ ? std::nullopt : dropped.count);
    return true;
  }

  bool take_frame(const Line& line) {
    has_frames_ = true;
    if (!line.open_ended || has_whole_end(line.text)) return samples_.take_frame(line.text);
    samples_.cut_short();
    return true;
  }

  // Handles a sample that was printed without a time. Its first line can be recognised only when a frame
  // follows it.
  bool take_timeless(const Line& line) {
    const std::string_view text = line.text;
    LineHead head;
    if (is_laid_out_as_frame(text) && parse_timeless_head(last_unparsed_, head) &&
        SampleLines::is_sampled(head.event)) {
      head.time = ++timeless_;
      completeness_.take_back_unparsed_line();
      take_event(head, {});
      last_unparsed_.clear();
      return take_frame(line);
    }
    samples_.end();
    last_unparsed_ = text;
    return false;
  }

  bool take_info_line(const InfoLine& info_line, std::string_view text) {
    completeness_.on_info_line(info_line);
    // A second header begins another recording, and nothing is known of the time between the two.
    const bool is_second = info_line.cpus && std::exchange(understood_at_header_, understood_) < understood_;
    for (std::uint32_t cpu = 0; is_second && cpu < trace_.cores.size(); ++cpu) {
      if (trace_.cores[cpu].first_switch != kEndOfTime) trace_.lose(cpu, std::nullopt);
    }
    has_info_lines_ |= info_line.cpus || !info_line.tracer.empty();
    trace_.set_cpu_count(info_line.cpus.value_or(0));
    trace_.overwritten += info_line.overwritten;
    trace_.wrapped |= info_line.overwritten > 0 || text.ends_with("buffer started ####");
    if (!info_line.host.empty()) trace_.info.host = info_line.host;
    if (!info_line.kernel.empty()) trace_.info.kernel = info_line.kernel;
    if (!info_line.architecture.empty()) trace_.info.architecture = info_line.architecture;
    return true;
  }

  bool take_event(const LineHead& head, const Line& line) {
    if (samples_.is_open()) samples_.end();
    const bool is_in_ticks = head.clock == LineHead::Clock::ticks;
    in_ticks_ += is_in_ticks ? 1 : 0;
    if (is_in_ticks || (line.open_ended && head.event.empty())) return false;
    ++understood_;
    completeness_.on_event(head.event);
    by_perf_ |= head.by_perf;
    CommonFields common{std::max<Nanos>(head.time, 1), narrow(head.cpu), narrow(head.tid), head.context,
                        head.by_perf ? Ids::local_current : Ids::global};
    if (head.pid != LineHead::kAbsent) trace_.set_process(common.time, common.current, narrow(head.pid));
    if (!head.comm.empty()) trace_.list_thread(common.current, 0, head.comm);
    if (!head.by_perf) return take_tracepoint(head, common, line);
    if (head.event.starts_with("PERF_RECORD_")) return events_.take_perf_record(head, common);
    if (SampleLines::is_sampled(head.event) && tracepoint_named(head.event) == Tracepoint::other) {
      samples_.begin_sample(head, common);
      return true;
    }
    const bool understood = take_tracepoint(head, common, line);
    samples_.begin_tracepoint(head, common);
    return understood;
  }

  bool take_tracepoint(const LineHead& head, CommonFields& common, const Line& line) {
    const std::int64_t backward_before = trace_.backward_switches;
    const bool understood = events_.take_tracepoint(head, common);
    if (trace_.backward_switches > backward_before && jump_back_ == 0 &&
        trace_.cores[common.cpu].last - common.time > kLongestSwap)
      jump_back_ = line.number;
    // An event whose line is mangled counts as lost.
    if (!understood && !line.open_ended && events_.changes_states(head.event))
      trace_.lose(head.cpu == LineHead::kAbsent ? 0 : common.cpu, 1);
    return understood;
  }

  ForeignTrace& trace_;
  EventLines events_;
  SampleLines samples_;
  CompletenessCheck completeness_;
  LogUnwrapper log_;
  bool knew_prefix_;  // The log's prefix was known from the first line on.
  std::optional<SystracePage> page_;
  bool has_frames_ = false;
  bool by_perf_ = false;
  bool has_info_lines_ = false;
  std::int64_t understood_ = 0;
  std::int64_t understood_at_header_ = 0;
  std::int64_t in_ticks_ = 0;
  std::int64_t jump_back_ = 0;  // The first line whose time jumps back, or 0.
  Nanos timeless_ = 0;
  std::string untabbed_;
  std::string last_unparsed_;
};

// Returns a reader of the input's first lines. It consumes nothing of the input.
Result<LineReader> first_lines(const store::InputFile& input) {
  const ByteSource bytes = [rest = input.head()](char* buffer, std::size_t size) mutable {
    const std::size_t given = rest.copy(buffer, size);
    rest.remove_prefix(given);
    return given;
  };
  return LineReader(TRY(as_plain_text(bytes, input.head(), input.name())));
}

// A sample's first line comes before the frame that shows the prefix, so this looks ahead.
std::string learn_log_prefix(const store::InputFile& input) {
  Result<LineReader> lines = first_lines(input);
  LogUnwrapper log;
  for (Line line; lines && log.learnt_prefix().empty() && lines->next(line);) log.unwrap(line.text);
  return log.learnt_prefix();
}

}  // namespace
}  // namespace text

bool is_text(const store::InputFile& input) { return text::looks_like_text(input.head()); }

bool starts_with_events(const store::InputFile& input) {
  Result<text::LineReader> lines = text::first_lines(input);
  if (!lines) return false;
  ForeignTrace trace;
  text::TextTrace text(trace, text::learn_log_prefix(input));
  for (text::Line line; !text.has_met_a_trace() && lines->next(line);) text.take(line);
  return text.has_met_a_trace();
}

Result<> read_text(store::InputFile& input, ForeignTrace& trace) {
  const text::ByteSource bytes = [&input](char* buffer, std::size_t size) {
    return input.read({buffer, size});
  };
  text::LineReader lines(TRY(text::as_plain_text(bytes, input.head(), input.name())));
  text::TextTrace text(trace, text::learn_log_prefix(input));
  for (text::Line line; lines.next(line);) text.take(line);
  if (lines.failure()) return *lines.failure();
  return text.finish(input.name());
}

}  // namespace schedwhy::imports
