#include <sys/syscall.h>

#include <cstring>

#include "support.hpp"

namespace schedwhy::test {
namespace {

int ignore(const schedwhy_interval* /*interval*/, void* /*user*/) { return 0; }

// A released struct may only grow. These are its sizes with pointers of 8 bytes and of 4.
template <class T>
constexpr bool kept(std::size_t wide, std::size_t narrow) {
  return sizeof(T) >= (sizeof(void*) == 8 ? wide : narrow) && std::has_unique_object_representations_v<T>;
}
static_assert(kept<schedwhy_info>(48, 40) && kept<schedwhy_split>(96, 96) && kept<schedwhy_filter>(48, 40) &&
              kept<schedwhy_thread_options>(24, 16) && kept<schedwhy_history_options>(32, 24) &&
              kept<schedwhy_cores_options>(32, 24) && kept<schedwhy_watch_options>(80, 56) &&
              kept<schedwhy_recording_options>(40, 24));

TEST(Misuse, ADeadlineThreadIsToldWhyItCanStartNoHelper) {
  constexpr std::uint64_t kResetOnFork = 1;
  for (const std::uint64_t flags : {std::uint64_t{0}, kResetOnFork}) {
    bool is_deadline = false;
    std::thread([&] {
      struct {
        std::uint32_t size, policy;
        std::uint64_t flags, nice_and_priority, runtime, deadline, period;
      } attributes{sizeof attributes, SCHED_DEADLINE, flags, 0, 20'000'000, 100'000'000, 100'000'000};
      is_deadline = syscall(SYS_sched_setattr, 0, &attributes, 0) == 0;
      if (!is_deadline) return;
      schedwhy_history* history = nullptr;
      EXPECT_EQ(schedwhy_history_open(nullptr, &history), flags == 0 ? SCHEDWHY_E_UNSUPPORTED : SCHEDWHY_OK);
      if (flags == 0) EXPECT_NE(std::strstr(schedwhy_last_error(), "has the policy SCHED_DEADLINE"), nullptr);
      schedwhy_history_close(history);
    }).join();
    if (!is_deadline) GTEST_SKIP() << "SCHED_DEADLINE needs root.";
  }
}

TEST(Misuse, NullHandlesAndResultsAreErrors) {
  schedwhy_split split{.size = sizeof split};
  schedwhy_info info{.size = sizeof info};
  const schedwhy_summary* summary = nullptr;
  const schedwhy_explanation* explanation = nullptr;
  const schedwhy_notice* notice = nullptr;
  schedwhy_recording* recording = nullptr;
  schedwhy_trace* trace = nullptr;
  int fd = 0;
  const Thread self;
  const std::vector<schedwhy_status> statuses{
      schedwhy_thread_open(nullptr, nullptr),
      schedwhy_thread_info(nullptr, &info),
      schedwhy_thread_info(self.get(), nullptr),
      schedwhy_frame_begin(nullptr),
      schedwhy_frame_end(nullptr, &split),
      schedwhy_frame_end(self.get(), nullptr),
      schedwhy_thread_split(nullptr, 0, 1, &split),
      schedwhy_thread_split(self.get(), 0, 1, nullptr),
      schedwhy_thread_intervals(nullptr, 0, 1, ignore, nullptr),
      schedwhy_thread_intervals(self.get(), 0, 1, nullptr, nullptr),
      schedwhy_history_open(nullptr, nullptr),
      schedwhy_history_info(nullptr, &info),
      schedwhy_history_split(nullptr, 0, 0, 1, 0, &split),
      schedwhy_history_intervals(nullptr, 0, 0, 1, 0, ignore, nullptr),
      schedwhy_history_explain(nullptr, 0, 0, 1, 0, &explanation),
      schedwhy_trace_explain(nullptr, nullptr, &explanation),
      schedwhy_cores(0, 1, nullptr, nullptr),
      schedwhy_sampler_open(0, nullptr, nullptr),
      schedwhy_sampler_sample(nullptr, &summary),
      schedwhy_watch_open(nullptr, nullptr),
      schedwhy_watch_info(nullptr, &info),
      schedwhy_watch_fd(nullptr, &fd),
      schedwhy_watch_next(nullptr, 0, &notice),
      schedwhy_recording_start(nullptr, nullptr, &recording),
      schedwhy_recording_stop(nullptr),
      schedwhy_recording_info(nullptr, &info),
      schedwhy_trace_open(nullptr, &trace),
      schedwhy_trace_info(nullptr, &info),
      schedwhy_trace_summary(nullptr, nullptr, &summary),
      schedwhy_trace_intervals(nullptr, nullptr, ignore, nullptr),
  };
  EXPECT_EQ(statuses, std::vector<schedwhy_status>(statuses.size(), SCHEDWHY_E_INVALID));
  EXPECT_STREQ(schedwhy_last_error(), "The handle is NULL.");
  EXPECT_EQ(fd, -1);
  schedwhy_thread_close(nullptr);
  schedwhy_history_close(nullptr);
  schedwhy_sampler_close(nullptr);
  schedwhy_watch_close(nullptr);
  schedwhy_recording_close(nullptr);
  schedwhy_trace_close(nullptr);
  schedwhy_summary_free(nullptr);
  schedwhy_explanation_free(nullptr);
}

TEST(Misuse, FramesMustBeBegun) {
  Thread self;
  EXPECT_EQ(status_of([&] { self.end_frame(); }), SCHEDWHY_E_INVALID);
  self.begin_frame();
  const TimePoint between = Clock::now();
  self.begin_frame();
  EXPECT_GE(self.end_frame().range.start, between);
  EXPECT_EQ(status_of([&] { self.end_frame(); }), SCHEDWHY_E_INVALID);
}

TEST(Misuse, BadValuesAreNamed) {
  const auto expect_refusal = [](const char* words, auto call) {
    EXPECT_EQ(status_of(call), SCHEDWHY_E_INVALID) << words;
    EXPECT_NE(std::strstr(schedwhy_last_error(), words), nullptr) << schedwhy_last_error();
  };
  const TimePoint now = Clock::now();
  expect_refusal("ends before", [&] { Thread().split({now, now - 1s}); });
  expect_refusal("future", [&] { Thread().split({now + 1h, now + 2h}); });
  expect_refusal("start_ns", [&] { Thread().split({TimePoint::min(), now}); });
  expect_refusal("capacity", [] { Thread({.capacity = SIZE_MAX}); });
  expect_refusal("'bpf'", [] { Thread({.source = "bpf"}); });
  expect_refusal("'magic'", [] { History({.source = "magic"}); });
  expect_refusal("span_ns", [] { History({.span = -1s}); });
  expect_refusal("buffer_bytes", [] { Sampler(0, {.buffer_bytes = 1}); });
  expect_refusal("pid", [] { cores(-1, 1ms); });
  expect_refusal("window_ns", [] { cores(0, 0ms); });
  expect_refusal("no pids", [] { Watch({.pids = {0}, .all = true}); });
  EXPECT_EQ(status_of([] { cores(INT32_MAX, 1ms); }), SCHEDWHY_E_NOT_FOUND);
  EXPECT_EQ(std::strstr(schedwhy_last_error(), "--"), nullptr);
}

TEST(Misuse, StructsOfOtherVersionsAreUnderstoodOrRefused) {
  schedwhy_thread* thread = nullptr;
  struct {
    schedwhy_thread_options known;
    std::int64_t added;
  } options{};
  EXPECT_EQ(schedwhy_thread_open(&options.known, &thread), SCHEDWHY_E_INVALID);
  options = {{.size = sizeof options}, 1};
  EXPECT_EQ(schedwhy_thread_open(&options.known, &thread), SCHEDWHY_E_UNSUPPORTED);
  EXPECT_EQ(thread, nullptr);
  options.added = 0;
  ASSERT_EQ(schedwhy_thread_open(&options.known, &thread), SCHEDWHY_OK);

  struct {
    schedwhy_split known;
    std::int64_t added;
  } frame{{.size = 8}, 7};
  ASSERT_EQ(schedwhy_frame_begin(thread), SCHEDWHY_OK);
  EXPECT_EQ(schedwhy_frame_end(thread, &frame.known), SCHEDWHY_E_INVALID);
  frame.known.size = sizeof frame;
  EXPECT_EQ(schedwhy_frame_end(thread, &frame.known), SCHEDWHY_OK);
  EXPECT_EQ(frame.known.size, sizeof frame.known);
  EXPECT_EQ(frame.added, 7);
  schedwhy_thread_close(thread);

  const schedwhy_history_options flagged{.size = sizeof flagged, .flags = 1U << 31};
  schedwhy_history* history = nullptr;
  EXPECT_EQ(schedwhy_history_open(&flagged, &history), SCHEDWHY_E_UNSUPPORTED);
}

}  // namespace
}  // namespace schedwhy::test
