#pragma once

#include <string>
#include <vector>

namespace schedwhy::test {

// A source, and what the tests may expect of it.
struct SourceUnderTest {
  std::string name;
  bool as_nobody = false;
  bool sees_switches = true;
  bool sees_wakeups = true;
};

inline std::vector<SourceUnderTest> all_sources() {
  return {
      {.name = "bpf"},
      {.name = "ftrace"},
      {.name = "perf", .as_nobody = true, .sees_wakeups = false},
      {.name = "proc", .as_nobody = true, .sees_switches = false, .sees_wakeups = false},
  };
}

}  // namespace schedwhy::test
