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
  };
}

}  // namespace schedwhy::test
