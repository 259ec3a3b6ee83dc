// Times of day and names, as people copy them from a log or type them.
#include "unit/story.hpp"

namespace schedwhy::test {
namespace {

using ::testing::HasSubstr;

// 2026-12-31T23:59:58Z.
constexpr Nanos kNewYearsEve = 1'798'761'598 * kSecond;

class TimesOfDay : public StoryTest {
 protected:
  // `server` waits for a core from 2.4 s to 2.7 s.
  void tell_from(Nanos wall_clock, const std::string& end = "5000") {
    tell(
        "has 10 server sleeping 0\nhas 20 backup running 0\n2400 0 waking 10 0 timer\n"
        "2700 0 switch 20 preempted 10\n2701 0 switch 10 slept 20\n" +
            end + " end",
        {.targets = {10}, .wall_clock_start = wall_clock});
  }
  void use_zone(const std::string& zone) { launch_.environment = {"TZ=" + zone}; }
  // In milliseconds from the start of the trace.
  double start_from(const std::string& time) const {
    return (json_of({"summary", "--from", time})["window"]["start_ns"].get<double>() - kStoryStart) /
           kMillisecond;
  }
  std::string refusal(const Words& words) const {
    const Outcome outcome = schedwhy(words);
    EXPECT_NE(outcome.status, 0) << outcome.out;
    return outcome.err;
  }

  const std::string berlin_ = "CET-1CEST,M3.5.0,M10.5.0/3";
};

TEST_F(TimesOfDay, AreTakenAsLogsWriteThem) {
  tell_from(kNewYearsEve);
  use_zone(berlin_);
  for (const char* time :
       {"01:00:00.5", "1:00:00,500", "2027-01-01T00:00:00.500Z", "2027-01-01T01:00:00.500000",
        "2027-01-01 00:00:00.5 UTC", "2026-12-31T19:00:00.5-05:00", "2027-01-01 05:30:00.5+0530",
        "2027-01-01 02:00:00.5+02", "2027-01-01 01:00:00.500 CET", "2027/01/01 01:00:00.5",
        "01 Jan 2027 01:00:00.500", "Jan  1 01:00:00.5", "[01/Jan/2027:00:00:00.5 +0000]", "00:00:00.5Z",
        "Fri 2027-01-01 01:00:00.5 CET", "01:00:00.5000000000001"})
    EXPECT_EQ(start_from(time), 2500) << time;
  EXPECT_EQ(start_from("01:00"), 2000);
  EXPECT_EQ(start_from("00:30"), 0);

  // The trace crosses midnight and the year's end.
  use_zone("UTC0");
  EXPECT_EQ(start_from("23:59:59"), 1000);
  EXPECT_EQ(start_from("Jan 1 00:00:01"), 3000);
  const Json window = json_of({"summary", "--from", "00:00:00", "--to", "00:00:00"})["window"];
  EXPECT_EQ(window["end_ns"].get<Nanos>() - window["start_ns"].get<Nanos>(), kSecond);
}

TEST_F(TimesOfDay, FindingsShowThemAndAtTakesThemBack) {
  tell_from(kNewYearsEve + 123'456);
  use_zone(berlin_);
  EXPECT_THAT(schedwhy({"summary"}).out, HasSubstr("at 2.400 s"));
  EXPECT_THAT(schedwhy({"summary", "--wall-clock"}).out, HasSubstr("at 01:00:00.400"));
  for (const char* time : {"01:00:00.400", "01:00:00", "01:00"})
    EXPECT_THAT(schedwhy({"explain", "--at", time}).out,
                HasSubstr("server (pid 10) at 01:00:00.400, for 300 ms"))
        << time;
}

TEST_F(TimesOfDay, ThatCannotBePlacedAreRefusedWithTheReason) {
  tell_from(kNewYearsEve);
  use_zone("UTC0");
  for (const char* option : {"--at", "--from"})
    EXPECT_THAT(refusal({"explain", option, "01:00:00"}),
                HasSubstr("lasts from 2026-12-31T23:59:58.000+00:00 to"));
  EXPECT_THAT(refusal({"summary", "--to", "23:00"}), HasSubstr("outside the trace"));
  EXPECT_THAT(refusal({"summary", "--from", "00:00:01", "--to", "23:59:59"}), HasSubstr("later than --from"));
  EXPECT_THAT(refusal({"summary", "--from", "00:00:01 CST"}), HasSubstr("no time zone that is known here"));
  EXPECT_THAT(refusal({"summary", "--from", "2026-02-30 10:00"}), HasSubstr("calendar has no time"));
  EXPECT_THAT(refusal({"summary", "--from", "9999-01-01 10:00"}), HasSubstr("calendar has no time"));
  for (const char* time : {"25:00", "10:00:99", "noon:"})
    EXPECT_THAT(refusal({"summary", "--from", time}), HasSubstr("is not a time of day")) << time;

  tell_from(kNewYearsEve, "90000000");
  EXPECT_THAT(refusal({"summary", "--from", "00:30"}), HasSubstr("more than once"));
  // The hour that repeats when summer time ends, from 2026-10-25T00:00:00Z on.
  tell_from(1'792'886'400 * kSecond, "7200000");
  use_zone(berlin_);
  EXPECT_THAT(refusal({"summary", "--from", "2026-10-25 02:30"}), HasSubstr("more than once"));
  EXPECT_EQ(start_from("02:30 CET"), 5'400'000);

  tell_from(0);
  EXPECT_THAT(refusal({"summary", "--from", "10:00"}), HasSubstr("does not say at what time of day"));
  EXPECT_THAT(refusal({"summary", "--wall-clock"}), HasSubstr("does not say at what time of day"));
}

class NamedFilters : public StoryTest {
 protected:
  void SetUp() override {
    tell(R"(
      has 10 nginx sleeping 0
      has 11/10 pool sleeping 0
      has 20 postgres sleeping 0
      has 21 postgres sleeping 0
      has 30 app sleeping 1
      has 31 app sleeping 1
      1 0 settings 10 nginx 0-1 /system.slice/nginx.service
      1 0 settings 11/10 pool 0-1 /system.slice/nginx.service/workers
      1 0 settings 20 postgres 0-1 /system.slice/postgresql@15-main.service
      1 0 settings 21 postgres 0-1 /system.slice/postgresql@16-main.service
      2 0 names 30 - web shop-1
      2 0 names 31 - web shop-2
      9 end)");
  }
  std::vector<int> tids(const Words& filter) const {
    std::vector<int> found;
    const Json summary = json_of(Words{"summary"} + filter);
    for (const Json& row : summary["threads"]) found.push_back(row["tid"]);
    std::ranges::sort(found);
    return found;
  }
};

TEST_F(NamedFilters, ChooseProcessesUnitsAndContainers) {
  using ::testing::ElementsAre;
  EXPECT_THAT(tids({"-p", "nginx"}), ElementsAre(10, 11));
  EXPECT_THAT(tids({"--pid", "postgres,30"}), ElementsAre(20, 21, 30));
  EXPECT_THAT(tids({"--unit", "nginx"}), ElementsAre(10, 11));
  EXPECT_THAT(tids({"--unit", "postgresql@16-main.service", "--container", "shop-1/web"}),
              ElementsAre(21, 30));
  EXPECT_THAT(tids({"--unit", "system.slice", "--thread", "pool"}), ElementsAre(11));
}

TEST_F(NamedFilters, ListTheMatchesOfAnAmbiguousName) {
  EXPECT_THAT(
      schedwhy({"summary", "--unit", "postgresql"}).err,
      HasSubstr("2 matches: /system.slice/postgresql@15-main.service, /system.slice/postgresql@16-main"));
  EXPECT_THAT(schedwhy({"summary", "--container", "web"}).err,
              HasSubstr("2 matches: shop-1/web, shop-2/web"));
  EXPECT_THAT(schedwhy({"summary", "--unit", "ngin"}).err,
              HasSubstr("No thread in this trace matches --unit ngin"));
}

}  // namespace
}  // namespace schedwhy::test
