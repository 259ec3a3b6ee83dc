// Real pages, held against the text that their kernel printed for them.
#include <fmt/format.h>

#include <regex>

#include "unit/ftrace_pages.hpp"

namespace schedwhy::test {
namespace {

struct Kernel {
  std::string guest;
  std::size_t word_size = 0;
  std::size_t page_size = 0;
};

std::ostream& operator<<(std::ostream& out, const Kernel& kernel) { return out << kernel.guest; }

using Lines = std::multiset<std::string>;

class FtraceKernels : public testing::TestWithParam<Kernel> {
 protected:
  FtraceKernels() {
    decoding_.states = PrevStates(ftrace_fixture(guest_, "release").value());
    for (CpuId cpu = 0; cpu < FtraceDecoding::kCpus; ++cpu)
      decoding_.add(cpu, ftrace_fixture(guest_, fmt::format("cpu{}.raw", cpu)).value_or(""));
    for (const Event& event : decoding_.until().events) {
      if (event.has_note()) tids_[event.thread] = decoding_.note_of(event).thread.tid;
    }
  }

  // "CPU TIME DETAILS" of each such event, as the kernel has it and as we do.
  Lines theirs(const std::string& pattern, const std::string& details) const {
    const std::regex line(R"(\[0*(\d+)\] \S+ +([\d.]+): )" + pattern);
    const std::string text = ftrace_fixture(guest_, "trace.txt").value();
    Lines lines;
    for (auto match = std::sregex_iterator(text.begin(), text.end(), line); match != std::sregex_iterator();
         ++match)
      lines.insert(match->format("$1 $2 " + details));
    EXPECT_FALSE(lines.empty()) << pattern;
    return lines;
  }
  Lines ours(EventKind kind, const std::function<std::string(const Event&)>& details) {
    Lines lines;
    for (const Event& event : decoding_.events(kind)) {
      const Nanos micros = (event.time + 500) / 1000;
      if (const std::string text = details(event); !text.empty())
        lines.insert(fmt::format("{} {}.{:06} {}", event.cpu, micros / 1'000'000, micros % 1'000'000, text));
    }
    return lines;
  }

  std::string guest_ = GetParam().guest;
  FtraceDecoding decoding_{*format_of(guest_)};
  std::map<ThreadId, Tid> tids_;
};

TEST_P(FtraceKernels, Sizes) {
  EXPECT_EQ(decoding_.format.word_size, GetParam().word_size);
  EXPECT_EQ(decoding_.format.page_size, GetParam().page_size);
  EXPECT_THAT(decoding_.events(EventKind::loss_begin), testing::IsEmpty());
}

TEST_P(FtraceKernels, Switches) {
  using enum SwitchReason;
  for (const auto& [letters, reason] :
       {std::pair("R\\+?", preempted), {"[SI]", sleep}, {"D", block}, {"[XZ]", exit}}) {
    const auto pair = [&, reason = reason](const Event& event) {
      return event.reason() == reason ? fmt::format("{} {}", tids_[event.thread], tids_[event.other]) : "";
    };
    EXPECT_EQ(
        ours(EventKind::context_switch, pair),
        theirs(fmt::format(R"(sched_switch: .* prev_pid=(\d+) \S+ prev_state={} .* next_pid=(\d+))", letters),
               "$3 $4"));
  }
}

TEST_P(FtraceKernels, WakeupsAndMigrations) {
  const auto place = [&](const Event& event) { return fmt::format("{} {}", tids_[event.thread], event.arg); };
  const Lines wakings = ours(EventKind::waking, place);
  EXPECT_GT(wakings.size(), 5U);
  EXPECT_THAT(wakings,
              testing::IsSubsetOf(theirs(R"(sched_waking: .* pid=(\d+) .*target_cpu=0*(\d+))", "$3 $4")));
  EXPECT_EQ(ours(EventKind::wake_new, place),
            theirs(R"(sched_wakeup_new: .* pid=(\d+) .*target_cpu=0*(\d+))", "$3 $4"));
  EXPECT_EQ(ours(EventKind::migrate, place),
            theirs(R"(sched_migrate_task: .* pid=(\d+) .*orig_cpu=(\d+) dest_cpu=(?!\4)(\d+))", "$3 $5"));
}

TEST_P(FtraceKernels, TheWorkloadsLife) {
  const ThreadId id = decoding_.events(EventKind::exec).at(0).thread;
  std::string life;
  for (const Event& event : decoding_.builder.batch().events) {
    if (event.thread != id) continue;
    if (event.kind == EventKind::fork) life += "born ";
    if (event.kind == EventKind::exec) life += decoding_.note_of(event).path + " ";
    if (event.kind == EventKind::rename) life += decoding_.note_of(event).thread.name + " ";
    if (event.kind == EventKind::waking && event.waker().kind == WakerKind::timer) life += "timer ";
    if (event.kind == EventKind::exit) life += "exit";
  }
  EXPECT_THAT(life, testing::MatchesRegex("born .*sh /bin/sh renamed .*sleep /bin/sleep timer exit"));
}

INSTANTIATE_TEST_SUITE_P(Guests, FtraceKernels,
                         testing::Values(Kernel{"amd64-rt", 8, 4096}, Kernel{"armhf", 4, 4096},
                                         Kernel{"arm64-16k", 8, 16384}));

}  // namespace
}  // namespace schedwhy::test
