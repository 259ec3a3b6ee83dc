// A game loop that reports, for each slow frame, whether its own code was to blame. Three frames stall on
// purpose.
#include <pthread.h>
#include <sched.h>
#include <schedwhy/schedwhy.hpp>

#include <cstdio>
#include <thread>

namespace {

using namespace std::chrono_literals;
using schedwhy::Clock;

constexpr auto kBudget = 16ms;

void compute_for(Clock::duration time) {
  for (const auto end = Clock::now() + time; Clock::now() < end;) {
  }
}

// The hogs inherit this thread's affinity to one core, so they leave it only a fifth of that core's time.
void compute_beside_hogs() {
  const auto end = Clock::now() + 60ms;
  std::thread hogs[4];
  for (std::thread& hog : hogs) {
    hog = std::thread([end] { compute_for(end - Clock::now()); });
    pthread_setname_np(hog.native_handle(), "hog");
  }
  compute_for(end - Clock::now());
  for (std::thread& hog : hogs) hog.join();
}

void play_frame(int number) {
  compute_for(2ms);
  if (number == 10) compute_for(30ms);
  if (number == 20) std::this_thread::sleep_for(30ms);
  if (number == 30) compute_beside_hogs();
}

double ms(std::optional<schedwhy::Duration> time) { return static_cast<double>(time.value().count()) / 1e6; }

void report(int number, const schedwhy::Split& frame) {
  const char* verdict = frame.verdict == schedwhy::Verdict::own_work    ? "my own work"
                        : frame.verdict == schedwhy::Verdict::scheduler ? "not my fault: preempted"
                        : frame.verdict == schedwhy::Verdict::waiting   ? "I was waiting"
                                                                        : "unknown";
  std::printf("frame %d took %.1f ms: %s\n ", number, ms(frame.range.length()), verdict);
  if (frame.running) std::printf(" running %.1f ms", ms(frame.running));
  if (frame.preempted)
    std::printf(", preempted %.1f ms, waiting %.1f ms", ms(frame.preempted), ms(frame.waiting));
  if (frame.unknown >= 50us) std::printf(", unknown %.1f ms", ms(frame.unknown));
  std::puts(frame.basis == schedwhy::Basis::totals ? " (from the kernel's totals)" : "");
}

void list(const std::vector<schedwhy::Interval>& off_core, schedwhy::TimePoint frame_start) {
  for (const schedwhy::Interval& off : off_core) {
    if (off.range.length() < 1ms || off.state == schedwhy::State::unknown) continue;
    std::printf("  at %.1f ms: %s for %.1f ms", ms(off.range.start - frame_start),
                off.state == schedwhy::State::queued ? "queued" : "waiting", ms(off.range.length()));
    if (off.from_cpu && off.to_cpu) std::printf(", from core %d to %d", *off.from_cpu, *off.to_cpu);
    std::puts("");
  }
}

}  // namespace

int main() try {
  // With privilege, a history also knows which other threads kept this one from running.
  std::optional<schedwhy::History> history;
  try {
    if ((history.emplace().info().sees & SCHEDWHY_SEES_OTHER_THREADS) == 0) history.reset();
  } catch (const schedwhy::Exception&) {
    // The frames below can be measured without a history.
  }

  cpu_set_t one_core;
  CPU_ZERO(&one_core);
  CPU_SET(sched_getcpu(), &one_core);
  sched_setaffinity(0, sizeof one_core, &one_core);

  schedwhy::Thread self;
  std::vector<schedwhy::Range> slow_frames;
  for (int number = 1; number <= 40; ++number) {
    self.begin_frame();
    play_frame(number);
    const schedwhy::Split frame = self.end_frame();
    if (frame.range.length() > kBudget) {
      report(number, frame);
      if (frame.basis != schedwhy::Basis::totals) list(self.off_core(frame.range), frame.range.start);
      slow_frames.push_back(frame.range);
    }
    std::this_thread::sleep_until(frame.range.start + kBudget);
  }

  // The explanations come after the loop, because a history lags a little behind the present.
  for (const schedwhy::Range& frame : slow_frames) {
    if (history) std::printf("\n%s", history->explain(frame).text.c_str());
  }
} catch (const schedwhy::Exception& failure) {
  std::fprintf(stderr, "frame_stalls: %s\n", failure.what());
  return 1;
}
