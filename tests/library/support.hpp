#pragma once

#include <gtest/gtest.h>
#include <schedwhy/schedwhy.hpp>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <thread>

// These tests know only the public headers, as any program that uses the library does.

namespace schedwhy::test {

using namespace std::chrono_literals;

struct SourceCase {
  std::string name;
  bool privileged = false;
};
inline std::ostream& operator<<(std::ostream& out, const SourceCase& source) { return out << source.name; }
inline std::string case_name(const ::testing::TestParamInfo<SourceCase>& info) { return info.param.name; }

// Those that this kernel can have, best first.
std::vector<SourceCase> privileged_sources();
std::vector<SourceCase> sources_with_switches();
std::vector<SourceCase> all_sources();

// Each test gets back the privilege and the affinity that it started with, and has a folder of its own.
class LibraryTest : public ::testing::Test {
 protected:
  LibraryTest();
  ~LibraryTest() override;

  // Skips the test where the source cannot work. Those that need no privilege run as nobody.
  void use(const SourceCase& source);
  std::string path(const std::string& name) const { return folder_ / name; }

  std::filesystem::path folder_;
  std::vector<int> cpus_;  // that we may use
};

class UnprivilegedTest : public LibraryTest {
 protected:
  void SetUp() override { use({"perf"}); }
};

class SourceTest : public LibraryTest, public ::testing::WithParamInterface<SourceCase> {
 protected:
  void SetUp() override { use(GetParam()); }
  const std::string& source() const { return GetParam().name; }
};

void pin_to(int cpu);
void name_thread(const char* name);
// Until the thread has had that much of a core, however busy the machine is.
void compute_for(Duration time);
Duration own_cpu_time();

// Threads named "hog" that spin on one core.
class Hogs {
 public:
  Hogs(int cpu, int count);
  ~Hogs();

 private:
  std::atomic<bool> stop_ = false;
  std::vector<std::thread> threads_;
};

// A forked child that runs `body`, and has no more privilege than the test has just now.
class Child {
 public:
  explicit Child(const std::function<void()>& body);
  Child(const Child&) = delete;
  ~Child();

  int pid() const { return pid_; }
  // Whether it ended by itself, with none of its expectations failed.
  bool succeeded();

 private:
  int pid_ = 0;
};

Duration sum_of_parts(const Split& split);
// Expects them to cover the range in order, without gaps.
void expect_tiling(const std::vector<Interval>& intervals, Range range);
const Interval& longest(const std::vector<Interval>& intervals, State state);
const Usage& named(const std::vector<Usage>& threads, std::string_view name);
double ms(std::optional<Duration> time);

template <class Call>
schedwhy_status status_of(Call call) {
  try {
    call();
  } catch (const Exception& failure) {
    return failure.status();
  }
  return SCHEDWHY_OK;
}

}  // namespace schedwhy::test
