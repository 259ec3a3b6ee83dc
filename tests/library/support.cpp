#include "support.hpp"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>

namespace schedwhy::test {
namespace {

constexpr uid_t kNobody = 65534;
constexpr const char* kParanoia = "/proc/sys/kernel/perf_event_paranoid";

// A guest is ours to change, and is thrown away afterwards.
bool perf_is_allowed() {
  if (getenv("SCHEDWHY_GUEST") != nullptr) std::ofstream(kParanoia) << 2;
  int level = 0;
  return std::ifstream(kParanoia) >> level && level <= 2;
}

}  // namespace

std::vector<SourceCase> privileged_sources() {
  std::vector<SourceCase> sources{{"ftrace", true}};
  if (std::filesystem::exists("/sys/kernel/btf/vmlinux")) sources.insert(sources.begin(), {"bpf", true});
  return sources;
}

std::vector<SourceCase> sources_with_switches() {
  std::vector<SourceCase> sources = privileged_sources();
  sources.push_back({"perf"});
  return sources;
}

std::vector<SourceCase> all_sources() {
  std::vector<SourceCase> sources = sources_with_switches();
  sources.push_back({"proc"});
  return sources;
}

LibraryTest::LibraryTest() {
  std::string pattern = std::filesystem::temp_directory_path() / "schedwhy-library-XXXXXX";
  folder_ = mkdtemp(pattern.data());
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) cpus_.push_back(cpu);
  }
}

LibraryTest::~LibraryTest() {
  if (getuid() == kNobody) std::ignore = setresuid(0, 0, 0);
  cpu_set_t allowed;
  CPU_ZERO(&allowed);
  for (const int cpu : cpus_) CPU_SET(cpu, &allowed);
  sched_setaffinity(0, sizeof allowed, &allowed);
  std::filesystem::remove_all(folder_);
}

void LibraryTest::use(const SourceCase& source) {
  if (cpus_.size() < 2) GTEST_SKIP() << "needs two cores";
  if (source.privileged && geteuid() != 0) GTEST_SKIP() << "needs root";
  if (source.name == "perf" && !perf_is_allowed()) GTEST_SKIP() << "perf_event_paranoid is above 2";
  if (source.privileged || geteuid() != 0) return;
  ASSERT_EQ(chown(folder_.c_str(), kNobody, kNobody), 0);
  // The saved id gives no right but that to come back.
  ASSERT_EQ(setresuid(kNobody, kNobody, 0), 0);
  prctl(PR_SET_DUMPABLE, 1);
}

void pin_to(int cpu) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(cpu, &one);
  sched_setaffinity(0, sizeof one, &one);
}

void name_thread(const char* name) { prctl(PR_SET_NAME, name); }

Duration own_cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

void compute_for(Duration time) {
  for (const Duration end = own_cpu_time() + time; own_cpu_time() < end;) {
  }
}

Hogs::Hogs(int cpu, int count) {
  std::atomic<int> ready = 0;
  for (int i = 0; i < count; ++i) {
    threads_.emplace_back([this, cpu, &ready] {
      name_thread("hog");
      pin_to(cpu);
      for (++ready; !stop_.load(std::memory_order_relaxed);) {
      }
    });
  }
  while (ready < count) std::this_thread::sleep_for(1ms);
}

Hogs::~Hogs() {
  stop_ = true;
  for (std::thread& thread : threads_) thread.join();
}

Child::Child(const std::function<void()>& body) {
  std::array<int, 2> ready{};
  if (pipe(ready.data()) != 0) throw std::runtime_error("no pipe");
  std::fflush(nullptr);
  pid_ = fork();
  if (pid_ == 0) {
    std::ignore = setresuid(getuid(), getuid(), getuid());
    prctl(PR_SET_DUMPABLE, 1);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    close(ready[1]);
    EXPECT_NO_THROW(body());
    std::fflush(nullptr);
    _exit(::testing::Test::HasFailure() ? 1 : 0);
  }
  close(ready[1]);
  std::ignore = read(ready[0], &ready[1], 1);
  close(ready[0]);
}

Child::~Child() {
  if (pid_ > 0) kill(pid_, SIGKILL);
  succeeded();
}

bool Child::succeeded() {
  int status = -1;
  if (pid_ > 0) waitpid(std::exchange(pid_, 0), &status, 0);
  return status == 0;
}

Duration sum_of_parts(const Split& split) {
  Duration sum = split.unknown;
  for (const auto& part : {split.running, split.preempted, split.waiting, split.wakeup_delay})
    sum += part.value_or(0ns);
  EXPECT_GE(split.unknown, 0ns);
  return sum;
}

void expect_tiling(const std::vector<Interval>& intervals, Range range) {
  TimePoint reached = range.start;
  for (const Interval& interval : intervals) {
    ASSERT_EQ(interval.range.start, std::exchange(reached, interval.range.end));
    ASSERT_GT(interval.range.length(), 0ns);
  }
  EXPECT_EQ(reached, range.end);
}

const Interval& longest(const std::vector<Interval>& intervals, State state) {
  const Interval* found = nullptr;
  for (const Interval& interval : intervals) {
    if (interval.state == state && (found == nullptr || interval.range.length() > found->range.length()))
      found = &interval;
  }
  if (found == nullptr) throw std::runtime_error("no interval has that state");
  return *found;
}

const Usage& named(const std::vector<Usage>& threads, std::string_view name) {
  for (const Usage& thread : threads) {
    if (thread.name == name) return thread;
  }
  throw std::runtime_error("no thread is named " + std::string(name));
}

double ms(std::optional<Duration> time) { return static_cast<double>(time.value().count()) / 1e6; }

}  // namespace schedwhy::test
