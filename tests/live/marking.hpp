#pragma once

#include "live/live_test.hpp"

namespace schedwhy::test {

// For the tests of markers. `Base` is LiveTest or SourceTest.
template <class Base>
class Marking : public Base {
 protected:
  Words recorder(const Words& arguments) const {
    return Words{this->binary_, "record", "-q", "--source", this->source_} + arguments;
  }
  Outcome record(const Words& command) const {
    Outcome outcome = run(recorder(Words{"--"} + command), this->launch_);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome;
  }

  std::vector<Json> marks(const Words& arguments = {}) const {
    return this->schedwhy(Words{"events", "--kind", "mark", "--format", "json"} + arguments).json_lines();
  }
  // As "begin physics".
  Words told(const Words& arguments = {}) const {
    Words words;
    for (const Json& mark : marks(arguments))
      words.push_back(mark["kind"].get<std::string>() + " " + mark["text"].get<std::string>());
    return words;
  }
  Json trace() const { return this->json_of({"summary"})["trace"]; }
};

}  // namespace schedwhy::test
