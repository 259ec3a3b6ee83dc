// Every option takes effect, or is refused with the reason.
#include "unit/game_story.hpp"

namespace schedwhy::test {
namespace {

using testing::HasSubstr;

class Options : public GameTest {
 protected:
  void expect_refused(const Words& arguments, const std::string& words) const {
    const Outcome outcome = schedwhy(arguments);
    EXPECT_EQ(outcome.status, 2) << testing::PrintToString(arguments);
    EXPECT_THAT(outcome.err, HasSubstr(words)) << testing::PrintToString(arguments);
  }
};

TEST_F(Options, ALimitNeedsItsUnit) {
  const std::vector<Words> limits{{"check", "--deadline"},
                                  {"check", "--max-queue"},
                                  {"check", "--max-p99-queue"},
                                  {"jobs", "--deadline"},
                                  {"explain", "--deadline"},
                                  {"view", "--deadline"},
                                  {"report", "--job", "1", "--deadline"},
                                  {"export", "--to-format", "html", "--deadline"},
                                  {"watch", "trace.schedwhy", "--longer-than"},
                                  {"watch", "--metrics", "m.prom", "--deadline"},
                                  {"record", "--last", "60", "--deadline"},
                                  {"record", "--last", "60", "--longer-than"}};
  for (const Words& limit : limits) {
    expect_refused(limit + Words{"16.7"},
                   "needs a unit: ns, us, ms, s, m or h. Did you mean " + limit.back() + " 16.7ms?");
  }
  for (const auto& [number, unit] : {std::pair("0.016", "s"), {"16667", "us"}, {"16666667", "ns"}})
    expect_refused({"jobs", "--deadline", number}, std::string(number) + unit + "?");
}

TEST_F(Options, ZeroAndPointsInTimeNeedNoUnit) {
  EXPECT_THAT(schedwhy({"check", "--max-queue", "0"}).out, HasSubstr("BROKEN"));
  EXPECT_EQ(json_of({"summary", "--from", "0.02"})["window"]["start_ns"], at(20));
}

}  // namespace
}  // namespace schedwhy::test
