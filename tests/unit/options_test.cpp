// Every option takes effect, or is refused with the reason.
#include "base/strings.hpp"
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

TEST_F(Options, OneThatWouldDoNothingIsRefused) {
  // The words that follow `|` are the option that would be ignored.
  for (const std::string_view line : {"summary --format json | --top 3",
                                      "summary --format csv | --top 3",
                                      "summary --format json | --by core",
                                      "summary --format csv --histogram | --by core",
                                      "jobs --format json | --top 3",
                                      "cores --format csv | --top 3",
                                      "diff trace.schedwhy trace.schedwhy --format json | --top 3",
                                      "map --format csv | --step 1ms",
                                      "explain --job 1 | --cpu 0",
                                      "explain | --top 1001",
                                      "cores trace.schedwhy | --buffer-size 1M",
                                      "check --max-queue 1s | --keep-root",
                                      "check --max-queue 1s | --infer",
                                      "check --max-queue 1s | --mark frame",
                                      "check --max-queue 1s | --mark-syscall read",
                                      "check --max-queue 1s | -o out",
                                      "view | --buffer-size 1M",
                                      "view | --keep-root",
                                      "view | --mark-function main",
                                      "view | --mark-ftrace",
                                      "view --live | --from 1s",
                                      "watch trace.schedwhy | --keep-root",
                                      "watch trace.schedwhy | --mark-usdt a:b",
                                      "watch -d 1ms | --keep-root",
                                      "watch -d 1ms | --mark-syscall read",
                                      "watch -d 1ms --metrics m.prom | --format json",
                                      "record -d 1ms | --keep-root",
                                      "record -d 1ms --source proc | --buffer-size 1M",
                                      "record -p 1 -d 1ms --source proc | --irq",
                                      "record -d 1ms --no-off-cpu | --off-cpu",
                                      "record -d 1ms | --call-graph fp,4096",
                                      "stat -d 1ms | --keep-root",
                                      "stat -d 1ms -e cycles | --source ftrace",
                                      "stat -d 1ms -e cycles | --buffer-size 1M",
                                      "stat --format json | --list",
                                      "report --no-children | --children",
                                      "report --format json | -g caller",
                                      "report --format json | -n",
                                      "report --format csv | -n",
                                      "report | --infer",
                                      "report --job 1 | --deadline 1ms",
                                      "top -n 1 -U root | -u root",
                                      "top -n 1 --format json | -w 100",
                                      "top -n 1 --format csv | -E m",
                                      "top -n 1 --format csv | -1",
                                      "top -n 1 --columns pid | -c",
                                      "top -n 1 --columns pid | -S",
                                      "top --format json | -O",
                                      "ps --format csv | --no-headers",
                                      "ps --format json | --cols 40",
                                      "ps -ww | --cols 40",
                                      "ps -o pid | -P",
                                      "ps | -y",
                                      "ps u | -f",
                                      "ps u | v",
                                      "ps --no-headers | --headers",
                                      "ps --format json | L"}) {
    SCOPED_TRACE(line);
    Words words;
    for (const std::string_view word : split(line, ' ')) words.emplace_back(word);
    const std::string ignored = *words.erase(std::ranges::find(words, "|"));
    expect_refused(words, ignored);
  }
}

TEST_F(Options, NoneTakesASecondValueInThePlaceOfItsFirst) {
  expect_refused({"summary", "--from", "1ms", "--from=2ms"},
                 "--from takes one value, and was given '1ms' and '2ms'");
  expect_refused({"check", "--max-queue", "1ms", "--max-queue", "1s"}, "--max-queue takes one value");
  expect_refused({"record", "-o", "a", "--output", "b", "true"}, "-o takes one value");
  expect_refused({"report", "-i", "a", "b"}, "not both 'a' and 'b'");
  expect_refused({"ps", "--format", "json", "--format", "csv"}, "was given two");
  expect_refused({"ps", "--cols", "40", "--width", "50"}, "was given two");
  expect_refused({"ps", "--sched=no"}, "takes no value");
  EXPECT_EQ(json_of({"summary", "--format", "json", "--top", "0", "--thread", "render", "--thread",
                     "audio"})["threads"]
                .size(),
            2U);
}

TEST_F(Options, TopCutsTheTableOfCoresToo) {
  EXPECT_THAT(schedwhy({"summary", "--by", "core"}).out, HasSubstr("\n   1 "));
  EXPECT_THAT(schedwhy({"summary", "--by", "core", "--top", "1"}).out, testing::Not(HasSubstr("\n   1 ")));
}

}  // namespace
}  // namespace schedwhy::test
