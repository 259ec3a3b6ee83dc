// Constructed records, in the layout of a real kernel.
#include <random>
#include <regex>

#include "unit/ftrace_pages.hpp"

namespace schedwhy::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::uint8_t kHard = 0x08;
constexpr std::uint8_t kSoft = 0x10;
constexpr std::uint64_t kLoss = 0x80000000;
constexpr std::uint64_t kCountedLoss = 0xc0000000;

using Values = std::vector<std::pair<FtraceField, std::string>>;

auto replacing(const std::string& file, const std::string& pattern, const std::string& by) {
  return [=](const std::string& name, std::string& text) {
    if (name == file) text = std::regex_replace(text, std::regex(pattern), by);
  };
}

class FtraceDecoder : public testing::Test {
 protected:
  // Each comes 10 ns after the one before.
  std::string record(FtraceKind kind, Tid current, const Values& values = {}, std::uint8_t flags = 0) const {
    const auto& by_id = decoding_->format.by_id;
    const auto id = static_cast<std::uint16_t>(std::ranges::find(by_id, kind, &FtraceFormat::Event::kind) -
                                               by_id.begin());
    std::string bytes = raw(id) + raw(flags) + '\0' + raw(current);
    bytes.resize(96);
    for (const auto& [field, value] : values) {
      if (!field.is_indirect()) {
        if (field.size != 0) bytes.replace(field.offset, value.size(), value);
        continue;
      }
      const std::uint32_t start = field.place == FtraceField::Place::rel_loc ? 80 - field.offset - 4 : 80;
      bytes.replace(field.offset, 4, raw(start | 16 << 16)).replace(80, value.size(), value);
    }
    return short_record(10, bytes);
  }

  std::string switched(Tid prev, Tid next, const std::string& prev_name = "p",
                       const std::string& next_name = "n") const {
    const auto& at = format().context_switch;
    return record(FtraceKind::context_switch, prev,
                  {{at.prev_pid, raw(prev)},
                   {at.next_pid, raw(next)},
                   {at.prev_comm, prev_name},
                   {at.next_comm, next_name}});
  }
  std::string waking(Tid current, Tid tid, std::uint8_t flags = 0) const {
    return record(FtraceKind::waking, current, {{format().waking.pid, raw(tid)}}, flags);
  }
  std::string created(Tid parent, Tid tid, std::uint64_t clone_flags) const {
    const auto& at = format().new_task;
    return record(FtraceKind::new_task, parent,
                  {{at.pid, raw(tid)}, {at.comm, "p"}, {at.clone_flags, raw(clone_flags)}});
  }
  std::string started(Tid parent, Tid tid) const {
    const auto& at = format().wake_new;
    return record(FtraceKind::wake_new, parent,
                  {{at.pid, raw(tid)}, {at.prio, raw(120)}, {at.target_cpu, raw(3)}});
  }
  std::string renamed(Tid current, Tid tid, const std::string& name) const {
    return record(FtraceKind::rename, current,
                  {{format().rename.pid, raw(tid)}, {format().rename.newcomm, name}});
  }

  const Batch& decode(const std::string& records) {
    decoding_->add(0, page_of(1000, records));
    return decoding_->until();
  }
  const FtraceFormat& format() const { return decoding_->format; }
  std::string name_of(Tid tid) { return decoding_->builder.info_of(tid)->name; }

  std::unique_ptr<FtraceDecoding> decoding_ = std::make_unique<FtraceDecoding>(*format_of("amd64-rt"));
};

TEST_F(FtraceDecoder, TheWakerIsTheContextAndNotWhomItInterrupted) {
  const auto edge = [this](FtraceKind kind, std::uint8_t flags) { return record(kind, 5, {}, flags); };
  decode(waking(5, 6) + waking(5, 6, 0x80) + waking(5, 6, kHard | kSoft) + waking(5, 6, kSoft) +
         waking(5, 5) + edge(FtraceKind::timer_entry, kSoft) + waking(5, 6, kHard | kSoft) +
         edge(FtraceKind::timer_entry, kHard | kSoft) + waking(5, 6, kHard | kSoft) +
         edge(FtraceKind::timer_exit, kHard | kSoft) + waking(5, 6, kSoft) + switched(5, 7) + waking(7, 6));
  std::vector<WakerKind> kinds;
  for (const Event& event : decoding_->events(EventKind::waking)) kinds.push_back(event.waker().kind);
  using enum WakerKind;
  EXPECT_EQ(kinds, std::vector({task, task, interrupt, softirq, interrupt, timer, timer, task}));
}

TEST_F(FtraceDecoder, ALossSpansFromTheLastRecordToTheNext) {
  decoding_->add(2, page_of(1000, switched(5, 6)) + page_of(5000, "", kCountedLoss, raw(std::uint64_t{40})) +
                        page_of(9000, switched(7, 8), kCountedLoss, raw(std::uint64_t{2})));
  decoding_->until(3000);
  EXPECT_EQ(decoding_->rings[2].holder().tid, std::nullopt);
  decoding_->until();
  EXPECT_THAT(decoding_->events(EventKind::loss_begin),
              ElementsAre(Event{1010, EventKind::loss_begin, 0, 2}));
  EXPECT_THAT(decoding_->events(EventKind::loss_end),
              ElementsAre(Event{9010, EventKind::loss_end, 0, 2, 0, 0, 42}));
  EXPECT_EQ(decoding_->events(EventKind::context_switch).size(), 2U);
  EXPECT_TRUE(decoding_->rings[2].take_loss());
  EXPECT_FALSE(decoding_->rings[2].take_loss());
}

TEST_F(FtraceDecoder, ALossOfUnknownSizeOnAQuietCoreBeginsAfterWhatWasRead) {
  decoding_->add(1, page_of(1000, switched(5, 0)));
  decoding_->until(4000);
  decoding_->add(1, page_of(9000, switched(7, 8), kLoss));
  EXPECT_EQ(decoding_->until().late_events, 0);
  EXPECT_EQ(decoding_->events(EventKind::loss_begin).at(0).time, 4000);
  EXPECT_EQ(decoding_->events(EventKind::loss_end).at(0).detail, kUncounted);
}

TEST_F(FtraceDecoder, ARecordThatNoKernelWritesIsALoss) {
  const std::string cut = short_record(10, switched(5, 6).substr(4, 20));
  decode(switched(5, 6) + cut + switched(6, 5) + switched(5, 1 << 30) + switched(6, 5));
  EXPECT_EQ(decoding_->events(EventKind::context_switch).size(), 3U);
  EXPECT_EQ(decoding_->events(EventKind::loss_begin).size(), 2U);
  EXPECT_EQ(decoding_->events(EventKind::loss_end).size(), 2U);
}

TEST_F(FtraceDecoder, GarbageYieldsOnlyOrderedEventsOnRealCores) {
  const std::string pages = ftrace_fixture("amd64-rt", "cpu0.raw").value();
  std::mt19937 random(1);
  std::size_t losses = 0;
  for (int round = 0; round < 300; ++round) {
    std::string bytes = pages.substr(0, pages.size() - random() % 2 * random() % 4096);
    for (int i = 0; i < 40; ++i) bytes[random() % bytes.size()] = static_cast<char>(random());
    FtraceDecoding decoding(format());
    decoding.add(0, bytes);
    const std::vector<Event>& events = decoding.until().events;
    ASSERT_TRUE(std::ranges::is_sorted(events, {}, &Event::time));
    for (const Event& event : events) ASSERT_TRUE(!event.arg_is_cpu() || event.arg < FtraceDecoding::kCpus);
    losses += decoding.events(EventKind::loss_begin).size();
  }
  EXPECT_GT(losses, 50U);
}

TEST_F(FtraceDecoder, AnyRecordTellsWhoHoldsACore) {
  const FtraceRing& ring = decoding_->rings[0];
  EXPECT_TRUE(ring.silent());
  EXPECT_EQ(ring.holder().tid, std::nullopt);
  decoding_->add(0, page_of(1000, record(FtraceKind::timer_entry, 5) + switched(5, 6)));
  EXPECT_FALSE(ring.silent());
  EXPECT_EQ(ring.holder().tid, 5U);
  EXPECT_TRUE(ring.holder().confirmed);
  decoding_->until(2000);
  EXPECT_EQ(ring.holder().tid, 6U);
  EXPECT_FALSE(ring.holder().confirmed);
  decoding_->add(0, page_of(3000, record(FtraceKind::timer_entry, 9)));
  EXPECT_EQ(ring.holder().tid, std::nullopt) << "a switch is missing";
}

TEST_F(FtraceDecoder, CloneFlagsTellAThreadFromAProcess) {
  TaskReport parent{0, 0, 5, 5, 1, {}};
  parent.note.thread = {.pid = 5, .tid = 5, .name = "p", .cgroup = "/group"};
  decoding_->builder.snapshot(parent, State::running, false);
  decode(created(5, 6, 0x10000) + renamed(5, 6, "early") + started(5, 6) + created(5, 7, 0) + started(5, 7) +
         created(5, 8, 0x200000000) + started(5, 8));
  const auto info = [this](Tid tid) { return *decoding_->builder.info_of(tid); };
  EXPECT_EQ(info(6).process, info(5).process);
  EXPECT_EQ(info(6).name, "early");
  EXPECT_EQ(info(7).pid, 7U);
  EXPECT_EQ(info(7).cgroup, "/group");
  EXPECT_EQ(info(8).cgroup, "") << "CLONE_INTO_CGROUP";
  EXPECT_EQ(decoding_->events(EventKind::wake_new).at(0).arg, 3U);
  EXPECT_THAT(decoding_->events(EventKind::rename), IsEmpty());
}

TEST_F(FtraceDecoder, ARenameWithoutAPidIsNotPinnedOnItsAuthor) {
  decoding_ = std::make_unique<FtraceDecoding>(
      *format_of("amd64-rt", replacing("task_rename", ".*pid_t pid;.*\n", "")));
  ASSERT_EQ(format().rename.pid.size, 0);
  const auto& exec = format().exec;
  decode(
      switched(6, 5, "p", "p") + renamed(5, 6, "worker") + switched(5, 6, "p", "worker") +
      renamed(6, 6, "program") +
      record(FtraceKind::exec, 6, {{exec.pid, raw(6)}, {exec.old_pid, raw(6)}, {exec.filename, "/program"}}));
  EXPECT_EQ(name_of(5), "p");
  EXPECT_EQ(decoding_->note_of(decoding_->events(EventKind::rename).back()).thread.name, "worker");
  EXPECT_EQ(name_of(6), "program");
}

TEST_F(FtraceDecoder, NamesMayLieOutsideTheFixedFields) {
  for (const std::string place : {"__data_loc", "__rel_loc"}) {
    decoding_ = std::make_unique<FtraceDecoding>(*format_of(
        "amd64-rt",
        replacing("task_rename", R"(char newcomm\[\w+\];(.*)size:16)", place + " char[] newcomm;$1size:4")));
    ASSERT_TRUE(format().rename.newcomm.is_indirect());
    decode(renamed(5, 5, "elsewhere"));
    EXPECT_EQ(name_of(5), "elsewhere") << place;
  }
}

TEST(FtraceFormat, SaysWhatItCannotWorkWith) {
  const auto error = [](const auto& edit) {
    const Result<FtraceFormat> format = format_of("amd64-rt", edit);
    return format ? "none" : format.error().message;
  };
  const auto without = [](const std::string& file) {
    return
        [file](const std::string& name, std::string& text) { text.resize(name == file ? 0 : text.size()); };
  };
  EXPECT_THAT(error(without("sched_waking")), HasSubstr("lacks the trace event sched/sched_waking"));
  EXPECT_THAT(error(without("header_page")), HasSubstr("its trace buffer"));
  EXPECT_THAT(error(replacing("sched_switch", "prev_state", "other")), HasSubstr("prev_state"));
  EXPECT_THAT(error(replacing("sched_switch", "ID:", "junk")), HasSubstr("sched/sched_switch"));
  EXPECT_THAT(error(replacing("sched_switch", "common_pid", "junk")), HasSubstr("sched/sched_switch"));
  EXPECT_THAT(error(replacing("sched_switch", "size:16", "size:8")), HasSubstr("prev_comm"));
  EXPECT_THAT(error(replacing("sched_waking", "offset:28", "offset:99999")), HasSubstr("sched/sched_waking"));
  EXPECT_THAT(error(replacing("header_page", "size:4080", "size:4294967295")), HasSubstr("its trace buffer"));
  EXPECT_EQ(error(replacing("sched_switch", "print fmt:.*", "print fmt: ((")), "none");
  EXPECT_EQ(error(without("timer_expire_entry")), "none");
}

}  // namespace
}  // namespace schedwhy::test
