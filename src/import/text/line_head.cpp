#include "import/text/line_head.hpp"

#include <algorithm>
#include <array>

#include "import/text/scanner.hpp"

namespace schedwhy::imports::text {
namespace {

using Clock = LineHead::Clock;

// No column before the time is long, so a long line is not searched to its end.
constexpr std::size_t kLongestHead = 400;
constexpr std::size_t kCommWidth = 16;
constexpr std::size_t kLatencyCommWidth = 8;

// "12.000345" or "12,000345", the latency format's "345us+", or a bare count.
bool take_time(std::string_view& left, LineHead& head) {
  constexpr std::array<Nanos, 10> kScales{0,      100'000'000, 10'000'000, 1'000'000, 100'000,
                                          10'000, 1000,        100,        10,        1};
  constexpr auto kMostSeconds = static_cast<std::uint64_t>(kEndOfTime / kSecond);
  const std::size_t size = left.size();
  const std::optional<std::uint64_t> last = take_last_number(left);
  const std::size_t digits = size - left.size();
  if (!last) {
    if (size < 4 || left.substr(size - 3, 2) != "us") return false;
    left.remove_suffix(3);
    const std::optional<std::uint64_t> micros = take_last_number(left);
    if (!micros || *micros / 1'000'000 >= kMostSeconds) return false;
    head.time = static_cast<Nanos>(*micros) * kMicrosecond;
  } else if (take_last(left, '.') || take_last(left, ',')) {
    const std::optional<std::uint64_t> seconds = take_last_number(left);
    if (!seconds || *seconds >= kMostSeconds || digits >= kScales.size()) return false;
    head.time = static_cast<Nanos>(*seconds) * kSecond + static_cast<Nanos>(*last) * kScales[digits];
  } else {
    head.clock = Clock::ticks;
  }
  return take_last_blanks(left) > 0 || left.empty();
}

// The position of the interrupt's letter depends on the kernel. No other position uses the same letters, so
// all are searched.
Context context_of_letters(std::string_view flags) {
  if (take(flags, "-0x")) {  // trace-cmd report -R
    const std::optional<std::uint64_t> bits = take_hex(flags);
    if (!bits || !flags.empty()) return Context::unknown;
    return context_of_flags(*bits);
  }
  if (flags.size() < 4 || flags.size() > 10 || is_digit(flags[0])) return Context::unknown;
  Context context = Context::task;
  for (const char flag : flags) {
    if (flag == '.') continue;
    if (!is_letter(flag) && !is_digit(flag)) return Context::unknown;
    if (flag == 'h' || flag == 'H' || flag == 'z' || flag == 'Z') context = Context::interrupt;
    if (flag == 's') context = Context::softirq;
  }
  return context;
}

bool is_perf_misc(std::string_view word) {
  return !word.empty() && word.size() <= 5 && word.find_first_not_of("KUHGgMESp") == std::string_view::npos;
}

bool take_cpu(std::string_view& left, LineHead& head) {
  std::string_view rest = left;
  if (!take_last(rest, ']')) return false;
  const std::optional<std::uint64_t> cpu = take_last_number(rest);
  const bool negative = take_last(rest, '-');  // perf's "[-01]", where the core was not recorded
  if (!cpu || !take_last(rest, '[') || (take_last_blanks(rest) == 0 && !rest.empty())) return false;
  if (!negative) head.cpu = std::min(*cpu, LineHead::kAbsent - 1);
  left = rest;
  return true;
}

// "(  123)", or "(-----)" where the kernel has forgotten it.
std::uint64_t take_tgid(std::string_view& left) {
  std::string_view rest = left;
  if (!take_last(rest, ')')) return LineHead::kAbsent;
  const std::optional<std::uint64_t> tgid = take_last_number(rest);
  take_last_while(rest, [](char c) { return c == '-' || c == ' '; });
  if (!take_last(rest, '(')) return LineHead::kAbsent;
  take_last_blanks(rest);
  left = rest;
  return tgid.value_or(LineHead::kAbsent);
}

// trace-cmd puts a one-word name of an instance or a file before a line. A label of several words, or a
// number, is the prefix of some unknown log.
bool is_instance(std::string_view label) {
  return std::ranges::none_of(label, is_blank) && std::ranges::any_of(label, is_letter) &&
         !label.ends_with(']');
}

bool read_ftrace_task(std::string_view left, std::size_t width, LineHead& head) {
  const std::uint64_t pid = take_tgid(left);
  const std::optional<std::uint64_t> tid = take_last_number(left);
  if (!tid || !take_last(left, '-')) return false;
  // perf prints a thread that has been reaped as "-1" or "pid/-1".
  if (*tid == 1 && head.context == Context::unknown && (left.ends_with(' ') || left.ends_with('/')))
    return false;
  head.tid = *tid;
  head.pid = pid;
  // The thread's name is padded to a fixed width, so anything before that width is an instance's name.
  if (left.size() > width + 2 && left.substr(left.size() - width - 2, 2) == ": ") {
    std::string_view label = left.substr(0, left.size() - width - 2);
    take_blanks(label);
    if (is_instance(label)) head.instance = label;
    left.remove_prefix(left.size() - width);
  }
  take_blanks(left);
  const bool may_be_cut = width == kLatencyCommWidth && left.size() >= width;
  if (!may_be_cut && left != "<...>" && left != "<idle>") head.comm = left;
  return true;
}

std::optional<std::uint64_t> take_perf_id(std::string_view& left) {
  const std::optional<std::uint64_t> id = take_last_number(left);
  if (id == 1U && take_last(left, '-')) return LineHead::kAbsent;
  return id;
}

// Returns whether there is a tid. Where there is none, all of `left` is the name.
bool read_perf_task(std::string_view left, LineHead& head) {
  head.by_perf = true;
  std::string_view rest = left;
  const std::optional<std::uint64_t> tid = take_perf_id(rest);
  const std::optional<std::uint64_t> pid =
      tid && take_last(rest, '/') ? take_perf_id(rest) : LineHead::kAbsent;
  const bool has_tid = tid && pid && (take_last_blanks(rest) > 0 || rest.empty());
  if (has_tid) {
    head.tid = *tid;
    head.pid = *pid;
    left = rest;
  }
  take_blanks(left);
  std::string_view nameless = left;  // ":123"
  if (!take_perf_id(nameless) || nameless != ":") head.comm = left;
  return has_tid;
}

// perf script -L has the core without brackets, in a column too narrow for a tid.
void take_narrow_cpu(std::string_view& left, LineHead& head) {
  std::string_view rest = left;
  const std::optional<std::uint64_t> cpu = take_last_number(rest);
  if (!cpu || take_last_blanks(rest) == 0 || left.size() - rest.size() != 4) return;
  std::string_view name = rest;
  if (!take_perf_id(name) || take_last_blanks(name) == 0 || rest.size() - name.size() < 6) return;
  head.cpu = *cpu;
  left = rest;
}

bool read_columns(std::string_view left, LineHead& head) {
  const bool may_be_perf = head.clock == Clock::seconds;
  if (take_cpu(left, head)) {
    if (read_ftrace_task(left, kCommWidth, head)) return true;
    read_perf_task(left, head);
    return may_be_perf;
  }
  std::string_view rest = left;
  std::string_view word = take_last_word(rest);
  // From version 3.3 on, trace-cmd report -R has the flags right after the core: "[000]-0x1".
  if (const std::size_t bracket = word.find("]-0x"); bracket != std::string_view::npos) {
    word.remove_prefix(bracket + 1);
    rest = left.substr(0, left.size() - word.size());
  }
  take_last_blanks(rest);
  if (take_cpu(rest, head)) {
    head.context = context_of_letters(word);
    if (head.context != Context::unknown) return read_ftrace_task(rest, kCommWidth, head);
    read_perf_task(rest, head);
    return may_be_perf && is_perf_misc(word);
  }
  if (is_perf_misc(word)) return may_be_perf && read_perf_task(rest, head);
  if (const std::optional<std::uint64_t> cpu = take_number(word)) {
    head.context = context_of_letters(word);
    if (head.context != Context::unknown) {
      head.cpu = *cpu;
      return read_ftrace_task(rest, kLatencyCommWidth, head);
    }
  }
  take_narrow_cpu(left, head);
  // Without a tid and a core, only what follows can show that this is an event.
  return may_be_perf && (read_perf_task(left, head) || head.event.find(':') != std::string_view::npos);
}

void read_event(std::string_view right, LineHead& head) {
  const std::size_t size = right.size();
  take_blanks(right);
  if (right.starts_with("(+")) {  // trace-cmd report --ts-diff
    take_word(right);
    take_blanks(right);
  }
  std::string_view rest = right;
  if (const auto period = take_number(rest); period && (rest.empty() || is_blank(rest[0]))) {
    // Where no event is named, an address can stand here too, but in a wider column.
    constexpr std::size_t kPeriodWidth = 12;
    const bool narrow = size - rest.size() <= kPeriodWidth;
    take_blanks(rest);
    if (std::string_view next = rest; narrow || take_word(next).ends_with(':')) {
      head.period = *period;
      right = rest;
    }
  }
  rest = right;
  if (right.starts_with("PERF_RECORD_")) {
    head.event = take_while(rest, [](char c) { return is_letter(c) || is_digit(c) || c == '_'; });
  } else if (std::string_view word = rest.substr(0, rest.find(' ')); take_last(word, ':')) {
    head.event = word;
    rest.remove_prefix(word.size() + 1);
  }
  take_blanks(rest);
  head.payload = rest;
}

}  // namespace

bool parse_head(std::string_view line, LineHead& head) {
  const std::string_view start = line.substr(0, kLongestHead);
  for (std::size_t colon = start.find(':'); colon != std::string_view::npos;
       colon = start.find(':', colon + 1)) {
    if (colon + 1 < line.size() && !is_blank(line[colon + 1])) continue;
    head = {};
    std::string_view left = line.substr(0, colon);
    if (!take_time(left, head)) continue;
    read_event(line.substr(colon + 1), head);
    // A thread's name such as "1 2.0: " must not be mistaken for the tid and time columns.
    if (colon < kCommWidth + 1 && head.event.empty() && head.payload.find(": ") != std::string_view::npos)
      continue;
    if (read_columns(left, head)) return true;
  }
  return false;
}

bool parse_timeless_head(std::string_view line, LineHead& head) {
  head = {};
  head.clock = Clock::none;
  std::string_view left = line.substr(0, kLongestHead);
  if (const std::size_t colon = left.find(": "); colon != std::string_view::npos) {
    head.payload = line.substr(colon + 1);
    take_blanks(head.payload);
    left = left.substr(0, colon + 1);
  }
  if (take_last(left, ':')) {
    head.event = take_last_word(left);
    take_last_blanks(left);
  }
  // A period is padded to ten places, and a tid to no more than seven.
  std::string_view rest = left;
  if (const auto period = take_last_number(rest); period && take_last_blanks(rest) > 0) {
    if (left.size() - rest.size() > 10) {
      head.period = *period;
      left = rest;
    }
  }
  take_cpu(left, head);
  return read_perf_task(left, head);
}

}  // namespace schedwhy::imports::text
