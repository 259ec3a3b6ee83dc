#include "unit/story.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include "base/strings.hpp"
#include "decode/event_builder.hpp"
#include "event/flow_id.hpp"
#include "event/names.hpp"
#include "event/stacks.hpp"

namespace schedwhy::test {
namespace {

using Line = std::vector<std::string_view>;

std::uint32_t number(std::string_view word) {
  if (word == "-") return EventBuilder::kUnseenTid;
  const auto value = parse_number<std::uint32_t>(word);
  if (!value) throw std::invalid_argument("not a number: " + std::string(word));
  return *value;
}

CpuId core(std::string_view word) { return static_cast<CpuId>(number(word)); }

template <class Enum>
Enum by_name(std::string_view word) {
  for (std::uint8_t i = 0; i < 32; ++i) {
    if (name_of(static_cast<Enum>(i)) == word) return static_cast<Enum>(i);
  }
  throw std::invalid_argument("no such word: " + std::string(word));
}

std::string unescape(std::string_view word) {
  std::string text;
  for (std::size_t i = 0; i < word.size(); ++i) {
    const bool escaped = word[i] == '%';
    text += escaped ? static_cast<char>(parse_number<std::uint8_t>(word.substr(i + 1, 2), 16).value_or('?'))
                    : word[i];
    if (escaped) i += 2;
  }
  return text;
}

TaskReport task(Nanos time, CpuId cpu, std::string_view ids, std::string_view name) {
  const auto [tid, pid] = split_once(ids, '/');
  TaskReport report{time, cpu, number(tid), number(pid.empty() ? tid : pid), 0, {}};
  ThreadInfo& info = report.note.thread;
  info.tid = report.tid;
  info.pid = report.pid;
  info.priority = Priority::of(120, 0);
  info.name = unescape(name);
  return report;
}

Waker waker(std::string_view word) {
  if (word == "timer") return {WakerKind::timer, 0};
  if (word == "irq") return {WakerKind::interrupt, 24};
  if (word == "softirq") return {WakerKind::softirq, 3};
  return {WakerKind::task, number(word)};
}

void tell_extra(EventBuilder& builder, Nanos time, CpuId cpu, std::string_view verb, const Line& words) {
  const auto length = [&](std::size_t i) { return i < words.size() ? ms(number(words[i])) : 0; };
  if (verb == "priority") {
    TaskReport report = task(time, cpu, words.at(0), "");
    const auto level = static_cast<int>(number(words.at(1)));
    report.note.thread.priority = Priority::of(level, level < 100 ? 1 : 0);
    builder.settings(report);
  } else if (verb == "settings") {
    TaskReport report = task(time, cpu, words.at(0), words.at(1));
    report.note.thread.affinity = *CpuSet::parse(words.at(2));
    report.note.thread.cgroup = words.at(3);
    builder.settings(report);
  } else if (verb == "throttle" || verb == "quota") {
    builder.quota(time, std::string(words.at(0)), {length(1), length(2), length(3), length(4)});
    if (verb == "throttle") builder.throttle_group(time, cpu, std::string(words[0]), cpu);
  } else if (verb == "unthrottle") {
    builder.unthrottle_group(time, cpu, cpu);
  } else if (verb == "names") {
    const auto name = [&](std::size_t place) {
      return place < words.size() && words[place] != "-" ? unescape(words[place]) : std::string();
    };
    builder.name_process(time, number(words.at(0)), {name(1), name(2), name(3)});
  } else if (verb == "faults") {
    builder.faults(time, cpu, number(words.at(0)), {number(words.at(1)), number(words.at(2))}, true);
  } else if (verb == "steal") {
    builder.steal(time, cpu, length(0), length(1));
  } else if (verb == "frequency") {
    using enum FrequencyOrigin;
    const FrequencyOrigin origin = words.size() == 1 ? set : words[1] == "polled" ? polled : measured;
    builder.frequency(time, cpu, {static_cast<Megahertz>(number(words.at(0))), origin});
  } else if (verb == "idle_exit") {
    builder.idle_exit(
        time, cpu,
        {static_cast<std::uint16_t>(number(words.at(1))), static_cast<std::uint8_t>(number(words[0]))});
  } else if (verb == "firmware") {
    builder.firmware(time, {{number(words.at(0))}, static_cast<Megahertz>(number(words.at(1)))});
  } else if (verb == "enter" || verb == "leave") {
    builder.interrupt(time, cpu, waker(words.at(0)), verb == "enter");
  } else {
    throw std::invalid_argument("no such event: " + std::string(verb));
  }
}

void tell_event(EventBuilder& builder, Nanos time, CpuId cpu, std::string_view verb, const Line& words) {
  if (verb == "switch") {
    const auto [reason, mark] = split_once(words.at(1), '!');
    const int detail =
        static_cast<int>(by_name<SwitchReason>(reason)) | (words[1].ends_with('!') ? kWakeUnderWay : 0);
    builder.context_switch(time, cpu, number(words[0]), {}, static_cast<std::uint8_t>(detail),
                           number(words.at(2)), {},
                           words.size() > 3 ? by_name<WaitCall>(words[3]) : WaitCall::unknown);
  } else if (verb == "waking") {
    builder.waking(time, cpu, number(words.at(0)), core(words.at(1)), waker(words.at(2)));
    if (words.size() > 3) builder.was_iowait(number(words[0]));
  } else if (verb == "wakeup") {
    builder.wakeup(time, cpu, number(words.at(0)), core(words.at(1)));
  } else if (verb == "migrate") {
    builder.migrate(time, cpu, number(words.at(0)), core(words.at(1)), core(words.at(2)));
  } else if (verb == "fork") {
    const TaskReport child = task(time, cpu, words.at(0), words.at(1));
    builder.fork(child, number(words.at(2)));
    builder.wake_new(time, cpu, child.tid, cpu, number(words[2]));
  } else if (verb == "exec") {
    TaskReport report = task(time, cpu, words.at(0), words.at(1));
    if (words.size() > 3) report.note.path = words[3];
    builder.exec(report, number(words.at(2)));
  } else if (verb == "rename") {
    builder.rename(task(time, cpu, words.at(0), words.at(1)), true);
  } else if (verb == "exit") {
    TaskReport report = task(time, cpu, words.at(0), words.at(1));
    if (words.size() > 2)
      report.note.counters = {ms(number(words[2])), 0, number(words.at(3)), 0, number(words.at(4))};
    builder.exit(report);
  } else if (verb == "snapshot") {
    builder.snapshot(task(time, cpu, words.at(0), words.at(1)), by_name<State>(words.at(2)), false);
  } else if (verb == "loss_begin") {
    builder.loss_begin(time, cpu);
  } else if (verb == "loss_end") {
    builder.loss_end(time, cpu, number(words.at(0)));
    builder.begin_snapshot();
  } else if (verb == "mark") {
    const TaskReport maker = task(time, cpu, words.at(0), words.at(2));
    const auto kind = by_name<MarkKind>(words.at(1));
    const std::string value(words.size() > 3 ? words[3] : "0");
    builder.mark({.time = time,
                  .pid = maker.pid,
                  .tid = maker.tid,
                  .kind = kind,
                  .text = maker.note.thread.name,
                  .value = is_flow_mark(kind) ? flow_id_as_value(std::stoull(value)) : std::stod(value)});
  } else if (verb == "marks_lost") {
    builder.lose_marks(time, number(words.at(0)));
  } else if (verb == "offline") {
    builder.offline(time, cpu);
  } else if (verb == "resync") {
    builder.end_snapshot(time, {});
  } else {
    tell_extra(builder, time, cpu, verb, words);
  }
}

void tell_first_snapshot(EventBuilder& builder, const std::vector<Line>& lines, const TraceInfo& info) {
  CpuSet busy;
  for (const Line& words : lines) {
    if (words[0] != "has") continue;
    TaskReport report = task(kStoryStart - 1, core(words.at(4)), words[1], words[2]);
    if (words.size() > 5) report.note.thread.affinity = *CpuSet::parse(words[5]);
    const auto state = by_name<State>(words[3]);
    if (state == State::running || state == State::unknown) busy.add(report.cpu);
    builder.snapshot(report, state, false);
  }
  CpuSet idle;
  for (const CpuId cpu : info.online.list()) {
    if (info.sees.other_threads && !busy.contains(cpu)) idle.add(cpu);
  }
  builder.end_snapshot(kStoryStart - 1, idle);
}

StackId stack_of(StackInterner& stacks, std::string_view text) {
  std::vector<std::tuple<ModuleId, std::uint64_t, StackTable::Symbol>> places;
  for (const std::string_view frame : split(text, ';')) {
    const char sign = frame.front();
    if (sign == '?') {
      places.emplace_back(stacks.module("[kernel]", "", true),
                          *parse_number<std::uint64_t>(frame.substr(1), 16), StackTable::Symbol());
      continue;
    }
    const TextId function =
        stacks.text(unescape(frame.substr(sign == '+' || sign == '@' || sign == '!' ? 1 : 0)));
    if (sign != '+')
      places.emplace_back(stacks.module(sign == '!'   ? "[kernel]"
                                        : sign == '@' ? "/lib/libc.so.6"
                                                      : "/bin/app",
                                        "", sign == '!'),
                          0, StackTable::Symbol());
    std::vector<StackTable::Frame>& frames = std::get<StackTable::Symbol>(places.back()).frames;
    frames.insert(frames.begin(), {function});
  }
  StackId stack = kNoStack;
  for (const auto& [module, offset, symbol] : places)
    stack = stacks.push(stack, stacks.location(module, offset, symbol));
  return stack;
}

void tell_site(EventBuilder& builder, StackInterner& stacks, Nanos time, std::string_view verb,
               const Line& words) {
  const auto text = [&](std::size_t i) { return words.at(i) == "-" ? "" : unescape(words[i]); };
  const auto id = static_cast<SiteId>(stacks.table()->sites.size());
  if (verb != "site") {
    stacks.set_site(id, {.stack = stack_of(stacks, words.at(2))});
    if (verb == "wakes") return builder.wake_sample(time, number(words[0]), number(words[1]), id);
    return builder.run_sample(time, number(words[0]), id, ms(number(words[1])), words.size() > 3);
  }
  stacks.set_site(id, {stacks.text(text(1)),
                       {by_name<ObjectKind>(text(2)), text(3)},
                       stack_of(stacks, words.at(4) == "-" ? "" : words[4])});
  const TaskReport waiter = task(time, 0, words[0], "");
  const TaskReport holder = task(time, 0, words.size() > 5 ? words[5] : "0", "");
  builder.wait_site({time, waiter.pid, waiter.tid, id, false, holder.pid, holder.tid});
}

}  // namespace

void StoryTest::tell(std::string_view story, const StoryOptions& options) {
  TraceInfo info{.source = "story", .sees = options.sees, .start = kStoryStart};
  info.online = *CpuSet::parse(options.cpus);
  info.cpu_slots = info.online.list().back() + 1U;
  info.capacities = options.capacities;
  info.top_frequencies = options.top_frequencies;
  info.wall_clock_start = options.wall_clock_start;
  info.sampling = options.sampling;
  info.command = options.command;
  info.has_targets = !options.targets.empty();
  info.kernel = options.kernel;
  info.real_time_runtime = options.real_time_runtime;
  info.real_time_period = options.real_time_runtime > 0 ? kSecond : 0;
  EventBuilder builder(info.cpu_slots);
  builder.set_recorder(options.recorders);
  for (const std::uint32_t pid : options.targets) builder.add_target(pid);
  const Descriptor file(open(path("trace.schedwhy").c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644));
  TraceWriter writer(file.get(), info, options.limits);
  ASSERT_TRUE(writer.open());

  std::vector<Line> lines;
  for (const std::string_view line : split(story, '\n')) {
    if (Line words = split(split_once(line, '#').first, ' '); !words.empty())
      lines.push_back(std::move(words));
  }
  tell_first_snapshot(builder, lines, info);
  StackInterner stacks;
  builder.batch().stacks = stacks.table();
  for (const Line& words : lines) {
    if (words[0] == "has") continue;
    const Nanos time = at(std::stod(std::string(words[0])));
    builder.advance(time);
    ASSERT_TRUE(writer.add(builder.batch()));
    builder.batch().clear();
    if (words.at(1) == "end") break;
    if (const bool leaves = words.at(2) == "leaves"; leaves || words[2] == "sample") {
      const auto weight = static_cast<std::uint32_t>(leaves ? 0 : ms(number(words.at(4))));
      builder.sample_of(number(words.at(3)), {time, core(words[1]), leaves ? kLeavingCore : std::uint8_t{0},
                                              0, 0, stack_of(stacks, words.back()), weight});
    } else if (words[2] == "found_running") {
      builder.found_running(time, number(words.at(3)));
    } else if (words[2] == "site" || words[2] == "runs" || words[2] == "wakes") {
      tell_site(builder, stacks, time, words[2], {words.begin() + 3, words.end()});
    } else {
      tell_event(builder, time, core(words[1]), words[2], {words.begin() + 3, words.end()});
    }
  }
  ASSERT_TRUE(writer.close());
}

Json StoryTest::thread(const std::string& name, const Words& filters) const {
  Json row = named(json_of(Words{"summary", "--all"} + filters)["threads"], name);
  EXPECT_EQ(sum_of_states(row), row["lifetime_ns"]) << row;
  return row;
}

std::string StoryTest::states_of(const std::string& name) const {
  const Json timeline = json_of({"timeline", "--states", "--all", "--thread", name});
  const auto time = [](const Json& ns) { return (ns.get<double>() - kStoryStart) / kMillisecond; };
  std::vector<std::string> parts;
  for (const Json& row : timeline["intervals"]) {
    parts.push_back(fmt::format("{}{} {}-{}", row["state"].get<std::string>(),
                                row["detail"].is_null() ? "" : "/" + row["detail"].get<std::string>(),
                                time(row["start_ns"]), time(row["end_ns"])));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace schedwhy::test
