#include "import/text/info_lines.hpp"

#include "base/strings.hpp"
#include "import/text/scanner.hpp"

namespace schedwhy::imports::text {
namespace {

// "entries-in-buffer/entries-written: 10/25   #P:4", or the latency format's "latency: 0 us, #10/25, ...
// #P:4)".
void read_buffer_counts(std::string_view text, InfoLine& info_line) {
  if (std::optional<std::string_view> cpus = after(text, "#P:")) info_line.cpus = take_number(*cpus);
  text = after(text, " us, #").value_or(text);
  const std::optional<std::uint64_t> kept = take_number(text);
  const std::optional<std::uint64_t> written = take(text, "/") ? take_number(text) : std::nullopt;
  if (written) info_line.entries = kept;
  if (kept && written && *written > *kept) info_line.overwritten = *written - *kept;
}

InfoLine read_comment(std::string_view text) {
  const auto [left, right] = split_once(text, ':');
  const std::string_view key = trim(left);
  std::string_view value = trim(right);
  InfoLine info_line;
  if (key == "entries-in-buffer/entries-written" || key == "latency") read_buffer_counts(value, info_line);
  if (key == "tracer") info_line.tracer = value;
  if (key == "hostname") info_line.host = value;
  if (key == "os release") info_line.kernel = value;
  if (key == "arch") info_line.architecture = value;
  if (key == "nrcpus avail") info_line.cpus = take_number(value);
  return info_line;
}

bool is_number_between(std::string_view text, std::string_view start, std::string_view end) {
  return take(text, start) && take_number(text) && text == end;
}

}  // namespace

std::optional<LossLine> parse_loss(std::string_view line) {
  const std::size_t start = line.rfind("CPU:");
  if (start == std::string_view::npos) return std::nullopt;
  LossLine loss{.instance = trim(line.substr(0, start)), .count = {}};
  if (!loss.instance.empty() && !take_last(loss.instance, ':')) return std::nullopt;
  line.remove_prefix(start + 4);
  const std::optional<std::uint64_t> cpu = take_number(line);
  if (!cpu || !take(line, " [")) return std::nullopt;
  const bool by_kernel = take(line, "LOST ");
  loss.cpu = *cpu;
  loss.count = take_number(line);
  take_blanks(line);
  return line == (by_kernel ? "EVENTS]" : "EVENTS DROPPED]") ? std::optional(loss) : std::nullopt;
}

std::optional<DroppedLines> parse_rate_limit_notice(std::string_view line) {
  // "Suppressed 5 messages from a.service", "5 messages lost due to rate-limiting", "lost 5 messages from pid
  // 7 due to rate-limiting", and "begin to drop messages due to rate-limiting".
  std::string_view before = line.substr(0, line.find(" messages "));
  if (before.size() == line.size()) return std::nullopt;
  const std::optional<std::uint64_t> count = take_last_number(before);
  if (!(count && before.ends_with("Suppressed ")) && !after(line, " due to rate-limiting"))
    return std::nullopt;
  return DroppedLines{count};
}

std::optional<InfoLine> parse_info_line(std::string_view line) {
  take_blanks(line);
  if (take(line, "#")) return read_comment(line);
  if (std::string_view count = line; take(count, "cpus=")) {
    InfoLine info_line;
    info_line.cpus = take_number(count);
    return info_line.cpus && count.empty() ? std::optional(info_line) : std::nullopt;
  }
  const bool by_trace_cmd = is_number_between(line, "version = ", "") ||
                            is_number_between(line, "CPU ", " is empty") ||
                            line.find(" [SUBBUFFER START]") != std::string_view::npos;
  const bool by_atrace = line == "TRACE:" || line.starts_with("capturing trace...") || line == "done";
  const bool of_kernel_stack = line.starts_with("=>");
  if (by_trace_cmd || by_atrace || of_kernel_stack || line == "PERF_RECORD_FINISHED_ROUND") return InfoLine();
  return std::nullopt;
}

}  // namespace schedwhy::imports::text
