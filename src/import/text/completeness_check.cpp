#include "import/text/completeness_check.hpp"

#include <fmt/core.h>

#include "base/quantities.hpp"
#include "import/text/scanner.hpp"

namespace schedwhy::imports::text {
namespace {

// Perfetto's converter prints this count in every header, whatever the trace holds.
constexpr std::uint64_t kMadeUpEntries = 30624;

bool is_prompt(std::string_view text) {
  return text.ends_with('$') || text.ends_with('#') || text.ends_with('%') || text == "^C";
}

// How people mark the place where they took lines out.
bool looks_like_omission(std::string_view text) {
  return after(text, "...") || after(text, "…") || after(text, "snip") || after(text, "omitted") ||
         text.starts_with("--");
}

}  // namespace

bool has_whole_end(std::string_view text) {
  constexpr std::size_t kFullWidth = 3;
  if (text.ends_with(']') || text.ends_with(')')) return true;
  return take_last_while(text, is_digit).size() == kFullWidth &&
         (text.ends_with(" next_prio=") || text.ends_with(" target_cpu=") || text.ends_with(" CPU:"));
}

// The missing lines can be from any core, so all cores get a loss, but only one gets the count. Returns false
// if no core has had an event.
bool CompletenessCheck::lose_on_every_core(std::optional<std::uint64_t> events) {
  bool is_counted = false;
  for (std::uint32_t cpu = 0; cpu < trace_.cores.size(); ++cpu) {
    const ForeignTrace::Core& core = trace_.cores[cpu];
    if (core.first == kEndOfTime || (is_counted && core.losing)) continue;
    trace_.lose(cpu, is_counted ? 0 : events);
    is_counted = true;
  }
  return is_counted;
}

void CompletenessCheck::on_dropped_lines(std::optional<std::uint64_t> events) {
  if (!lose_on_every_core(events)) trace_.lose(0, events);
  trace_.warn("the log left out lines, because of its rate limit. Save the trace straight to a file.");
}

void CompletenessCheck::on_event(std::string_view name) {
  // Unknown text before the first event or after the last is a title or a prompt. Between two events, it may
  // replace lines that were cut out. If a header gives the number of events, `finish` checks that instead.
  if (events_ > 0 && unparsed_since_event_ > 0) {
    may_hide_losses_ = true;
    if (events_ >= announced_ && lose_on_every_core(std::nullopt)) {
      trace_.warn(
          "text between the events may stand for lines that were taken out, so it counts as a loss. If "
          "nothing is missing, delete that text.");
    }
  }
  unparsed_since_event_ = 0;
  ++events_;
  in_free_text_ = name.ends_with("print") || name.ends_with("puts") || name == "tracing_mark_write";
}

void CompletenessCheck::on_info_line(const InfoLine& info_line) {
  if (!info_line.entries) return;
  if (*info_line.entries == kMadeUpEntries && info_line.overwritten == 0) {
    may_hide_losses_ = true;
  } else {
    announced_ += std::min<std::uint64_t>(*info_line.entries, UINT32_MAX);
  }
}

void CompletenessCheck::on_unparsed_line(const Line& line, bool is_event) {
  constexpr std::size_t kShown = 80;
  const bool names_an_event = !line.open_ended && after(line.text, " sched_") && after(line.text, "pid=");
  may_hide_losses_ |= names_an_event;
  const bool continues_marker = in_free_text_ && !names_an_event && !looks_like_omission(line.text);
  unparsed_since_event_ += is_event || continues_marker ? 0 : 1;
  if (unparsed_++ > 0) return;
  first_unparsed_ = fmt::format("line {}: {}{}", line.number, line.text.substr(0, kShown),
                                line.text.size() > kShown ? "..." : "");
}

void CompletenessCheck::take_back_unparsed_line() {
  --unparsed_;
  unparsed_since_event_ -= unparsed_since_event_ > 0 ? 1 : 0;
}

// The tools end every line, but an editor may drop the last newline.
void CompletenessCheck::on_open_end(std::string_view text, bool understood) {
  if (understood && !text.empty()) {
    end_is_doubtful_ = !has_whole_end(text) && !text.starts_with('#');
  } else if (!is_prompt(text)) {
    trace_.complete = false;
  }
}

void CompletenessCheck::finish(bool by_perf, std::optional<bool> page_is_whole) {
  if (unparsed_ > 0) {
    trace_.warn(
        format_quantity(static_cast<std::int64_t>(unparsed_), "line was", "lines were") + " not understood.",
        (unparsed_ > 1 ? "The first is " : "It is ") + first_unparsed_);
  }
  // systrace removes the start of a buffer that wrapped, and leaves the header as it was.
  const bool is_trimmed = page_is_whole == true && trace_.wrapped;
  if (events_ < announced_ && !is_trimmed) {
    trace_.complete = false;
    trace_.warn(fmt::format("the header counts {}, and the text has {}.",
                            format_quantity(static_cast<std::int64_t>(announced_), "event"),
                            format_count(static_cast<std::int64_t>(events_))));
  }
  if (page_is_whole == false || end_is_doubtful_) trace_.complete = false;
  // perf script prints its losses only with --show-lost-events.
  const bool shows_a_loss = trace_.wrapped || trace_.count(ForeignTrace::Kind::loss_begin) > 0;
  const bool all_are_there = announced_ > 0 && events_ >= announced_;
  trace_.info.sees.lacks_losses = (by_perf || may_hide_losses_) && !shows_a_loss && !all_are_there;
}

}  // namespace schedwhy::imports::text
