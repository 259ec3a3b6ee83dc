#pragma once

#include <gmock/gmock.h>

#include "unit/story.hpp"

namespace schedwhy::test {

// Tests on other tools' files.
class ForeignTest : public StoryTest {
 protected:
  // Of a file with these bytes.
  Json summary_of(std::string_view bytes) const {
    write_file("foreign", bytes);
    return json_of({"summary", "foreign"});
  }

  Outcome shell(const std::string& line) const { return run({"sh", "-c", line, binary_}, launch_); }
  bool has(const std::string& program) const { return shell("command -v " + program).status == 0; }
};

inline std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

}  // namespace schedwhy::test
