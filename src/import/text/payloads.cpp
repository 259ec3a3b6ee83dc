#include "import/text/payloads.hpp"

#include <algorithm>

#include "decode/event_builder.hpp"
#include "import/text/scanner.hpp"

namespace schedwhy::imports::text {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;
// The number of digits in a normal priority, and in a core as the kernel prints it.
constexpr std::size_t kFullWidth = 3;

// Removes everything up to and including the last `key`, and returns the text before that key.
[[gnu::always_inline]] inline std::optional<std::string_view> take_to_last(std::string_view& text,
                                                                           std::string_view key) {
  for (std::size_t end = text.size(); end >= key.size(); --end) {
    if (text[end - 1] != key.back()) continue;
    if (std::string_view rest = text.substr(end - key.size()); take(rest, key)) {
      const std::string_view before = text.substr(0, end - key.size());
      text = rest;
      return before;
    }
  }
  return std::nullopt;
}

bool ends_field(std::string_view rest) { return rest.empty() || is_blank(rest[0]); }

}  // namespace

inline std::optional<Tid> PayloadParser::take_tid(std::string_view& text) const {
  const std::optional<std::uint64_t> tid = take_number(text);
  if (!tid || *tid >= EventBuilder::kTidLimit || (may_be_cut_ && text.empty())) return std::nullopt;
  return ends_field(text) ? std::optional(static_cast<Tid>(*tid)) : std::nullopt;
}

// If the number is out of range or may be truncated, the priority stays unknown. The event is still usable
// without it.
inline bool PayloadParser::take_priority(std::string_view& text, Priority& priority) const {
  const std::size_t size = text.size();
  const bool negative = take(text, "-");
  const std::optional<std::uint64_t> number = take_number(text);
  if (may_be_cut_ && text.empty() && size < kFullWidth) return true;
  if (!number) return false;
  // The plugin prints the -1 of a deadline thread without its sign.
  if (negative ? *number == 1 : *number == UINT32_MAX || *number == UINT64_MAX) {
    priority = Priority::of(-1);
  } else if (!negative && *number <= std::uint64_t{Priority::kLowest}) {
    priority = Priority::of(static_cast<int>(*number));
  }
  return true;
}

inline std::optional<std::uint32_t> PayloadParser::take_cpu(std::string_view& text, std::string_view key) {
  if (!take(text, key)) {
    const std::optional<std::string_view> later = after(text, key);
    if (!later) return std::nullopt;
    text = *later;
  }
  const std::size_t size = text.size();
  const std::optional<std::uint64_t> cpu = take_number(text);
  if (!cpu || *cpu > UINT32_MAX || !ends_field(text)) return std::nullopt;
  if (may_be_cut_ && text.empty() && size < (widest_cpu_ == 0 ? kFullWidth : widest_cpu_))
    return std::nullopt;
  widest_cpu_ = std::max(widest_cpu_, size - text.size());
  return static_cast<std::uint32_t>(*cpu);
}

// Parses "NAME pid=1 prio=120". No other name may follow in the text.
[[gnu::always_inline]] inline bool PayloadParser::take_task(std::string_view& text, std::string_view pid_key,
                                                            std::string_view priority_key,
                                                            TaskFields& task) const {
  const std::optional<std::string_view> comm = take_to_last(text, pid_key);
  const std::optional<Tid> tid = comm ? take_tid(text) : std::nullopt;
  if (!tid) return false;
  task.comm = *comm;
  task.tid = *tid;
  return take(text, priority_key) && take_priority(text, task.priority) && ends_field(text);
}

// Parses "NAME:1 [120]". No other name may follow in the text.
bool PayloadParser::take_plugin_task(std::string_view& text, TaskFields& task) const {
  for (std::size_t open = text.rfind('['); open != kNowhere && open > 0; open = text.rfind('[', open - 1)) {
    std::string_view left = text.substr(0, open);
    std::string_view right = text.substr(open + 1);
    const std::optional<std::uint64_t> tid = take_last(left, ' ') ? take_last_number(left) : std::nullopt;
    if (!tid || !take_last(left, ':')) continue;
    if (*tid >= EventBuilder::kTidLimit || !take_priority(right, task.priority) || !take(right, "]")) break;
    task.comm = left;
    task.tid = static_cast<Tid>(*tid);
    text = right;
    return true;
  }
  return false;
}

std::optional<SwitchFields> PayloadParser::plugin_switch(std::string_view text) const {
  constexpr std::string_view kArrow = " ==> ";
  for (std::size_t arrow = text.find(kArrow); arrow != kNowhere; arrow = text.find(kArrow, arrow + 1)) {
    SwitchFields fields{.prev = {}, .next = {}, .state = {}, .by_plugin = true};
    std::string_view left = text.substr(0, arrow);
    std::string_view right = text.substr(arrow + kArrow.size());
    fields.state = take_last_word(left);
    if (take_plugin_task(left, fields.prev) && left == " " && take_plugin_task(right, fields.next) &&
        ends_field(right))
      return fields;
  }
  return std::nullopt;
}

std::optional<SwitchFields> PayloadParser::context_switch(std::string_view text) const {
  const std::string_view whole = text;
  if (!take(text, "prev_comm=")) return plugin_switch(whole);
  // The first match is the real one, because a thread's name is too short to hold all the keys that must
  // follow it.
  for (std::size_t size = 0; size < text.size(); ++size) {
    std::string_view rest = text.substr(size);
    if (rest[0] != ' ' || !take(rest, " prev_pid=")) continue;
    SwitchFields fields;
    const std::optional<Tid> tid = take_tid(rest);
    if (!tid || !take(rest, " prev_prio=") || !take_priority(rest, fields.prev.priority) ||
        !take(rest, " prev_state="))
      continue;
    fields.prev.comm = text.substr(0, size);
    fields.prev.tid = *tid;
    fields.state = take_word(rest);
    take(rest, " ==>");
    // If two lines have run together, next_comm would span from the first into the second. The limit on its
    // length rejects that.
    constexpr std::size_t kLongestComm = 64;
    if (take(rest, " next_comm=") && take_task(rest, " next_pid=", " next_prio=", fields.next) &&
        fields.next.comm.size() <= kLongestComm)
      return fields;
    return std::nullopt;
  }
  return plugin_switch(whole);
}

std::optional<MoveFields> PayloadParser::wake(std::string_view text) {
  MoveFields fields;
  std::optional<std::uint32_t> cpu;
  if (std::string_view rest = text; take(rest, "comm=") && take_task(rest, " pid=", " prio=", fields.task)) {
    cpu = take_cpu(rest, " target_cpu=");
  }
  if (!cpu && take_plugin_task(text, fields.task)) cpu = take_cpu(text, " CPU:");
  if (!cpu) return std::nullopt;
  fields.to = *cpu;
  return fields;
}

std::optional<MoveFields> PayloadParser::migrate(std::string_view text) {
  MoveFields fields;
  if (!take(text, "comm=") || !take_task(text, " pid=", " prio=", fields.task)) return std::nullopt;
  const std::optional<std::uint32_t> from = take_cpu(text, " orig_cpu=");
  const std::optional<std::uint32_t> to = take_cpu(text, " dest_cpu=");
  if (!from || !to) return std::nullopt;
  fields.from = *from;
  fields.to = *to;
  return fields;
}

std::optional<ForkFields> PayloadParser::fork(std::string_view text) const {
  std::optional<std::string_view> start = take_to_last(text, " child_pid=");
  const std::optional<Tid> child = start ? take_tid(text) : std::nullopt;
  if (!child) return std::nullopt;
  constexpr std::string_view kKey = " child_comm=";
  for (std::size_t key = start->find(kKey); key != kNowhere; key = start->find(kKey, key + 1)) {
    std::string_view left = start->substr(0, key);
    const std::optional<std::uint64_t> parent = take_last_number(left);
    if (parent && *parent < EventBuilder::kTidLimit && left.ends_with("pid="))
      return ForkFields{static_cast<Tid>(*parent), {start->substr(key + kKey.size()), *child, {}}};
  }
  return std::nullopt;
}

std::optional<NewTaskFields> PayloadParser::new_task(std::string_view text) const {
  const std::optional<Tid> tid = take(text, "pid=") ? take_tid(text) : std::nullopt;
  if (!tid || !take(text, " comm=")) return std::nullopt;
  const std::optional<std::string_view> comm = take_to_last(text, " clone_flags=");
  take(text, "0x");
  const std::optional<std::uint64_t> flags = take_hex(text);
  if (!comm || !flags || (may_be_cut_ && text.empty())) return std::nullopt;
  return NewTaskFields{{*comm, *tid, {}}, *flags};
}

std::optional<ExecFields> PayloadParser::exec(std::string_view text) const {
  const std::optional<std::string_view> path =
      take(text, "filename=") ? take_to_last(text, " pid=") : std::nullopt;
  const std::optional<Tid> tid = path ? take_tid(text) : std::nullopt;
  const std::optional<Tid> former = tid && take(text, " old_pid=") ? take_tid(text) : std::nullopt;
  if (!former) return std::nullopt;
  return ExecFields{*path, *tid, *former};
}

std::optional<RenameFields> PayloadParser::rename(std::string_view text) const {
  RenameFields fields;
  if (take(text, "pid=")) {
    fields.tid = take_tid(text);
    if (!fields.tid || !take(text, " ")) return std::nullopt;
  }
  const std::optional<std::string_view> names =
      take(text, "oldcomm=") ? take_to_last(text, " oom_score_adj=") : std::nullopt;
  const std::optional<std::string_view> name = names ? after(*names, " newcomm=") : std::nullopt;
  if (!name) return std::nullopt;
  fields.name = *name;
  return fields;
}

std::optional<TaskFields> PayloadParser::exit(std::string_view text) const {
  TaskFields task;
  if (!take(text, "comm=") || !take_task(text, " pid=", " prio=", task)) return std::nullopt;
  return task;
}

std::optional<BlockedFields> PayloadParser::blocked_reason(std::string_view text) const {
  const std::optional<Tid> tid = take(text, "pid=") ? take_tid(text) : std::nullopt;
  if (!tid || !(take(text, " iowait=") || take_to_last(text, " io_wait=")) || text.empty())
    return std::nullopt;
  return BlockedFields{*tid, text[0] != '0'};
}

std::optional<std::uint64_t> PayloadParser::leading_number(std::string_view& text,
                                                           std::string_view key) const {
  const std::optional<std::uint64_t> number = take(text, key) ? take_number(text) : std::nullopt;
  return may_be_cut_ && text.empty() ? std::nullopt : number;
}

}  // namespace schedwhy::imports::text
