// The arithmetic and the forms of stat, on readings that are written out here.
#include <fcntl.h>
#include <linux/perf_event.h>

#include "capture/counters/core_pmus.hpp"
#include "capture/counters/event_names.hpp"
#include "report/stat/count_writer.hpp"
#include "support/scratch.hpp"

namespace schedwhy::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Status = Figure::Status;

constexpr std::uint64_t kWholeSecond = kSecond;

EventReadings of_one_thread(std::vector<CounterReading> parts) { return {.places = {{7, std::move(parts)}}}; }
EventReadings counted_throughout(std::uint64_t count) {
  return of_one_thread({{count, kWholeSecond, kWholeSecond}});
}

class StatReadings : public ScratchTest {
 protected:
  Counts count(const Words& names, Readings readings) {
    layout_.events = *find_events(names);
    layout_.command = {"./game"};
    readings.range = {kSecond, 3 * kSecond};
    return count_up(layout_.events, readings, layout_.per_thread);
  }

  template <class... More>
  std::string written(const Counts& counts, auto make_writer, More... more) {
    const Descriptor file(open(path("out").c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600));
    Output out(file.get());
    const std::unique_ptr<CountWriter> writer = make_writer(out, layout_, more...);
    writer->write(counts);
    writer->finish();
    EXPECT_TRUE(out.finish());
    return read_file("out");
  }

  CountLayout layout_;
};

TEST(StatScaling, EachThreadIsScaledByItsOwnShare) {
  const std::vector<PlaceReading> places{{1, {{100, 1000, 250}}}, {2, {{900, 1000, 1000}}}};
  const Figure sum = sum_counters(places);
  EXPECT_EQ(sum.amount, 1300);
  EXPECT_EQ(sum.status, Status::scaled);
  EXPECT_EQ(sum.running, 1250);
}

TEST(StatScaling, TimeOnTheOtherKindOfCoreIsNotMadeUpFor) {
  const std::vector<PlaceReading> places{{1, {{3000, 100'000, 75'000}, {400, 100'020, 25'000}}}};
  EXPECT_EQ(sum_counters(places).amount, 3400);
  EXPECT_EQ(sum_counters(places).status, Status::counted);
}

TEST(StatScaling, BigAndLittleCoresThatAlsoMultiplexAreScaledOnce) {
  const std::vector<PlaceReading> places{{1, {{1500, 1000, 375}, {200, 1000, 125}}}};
  EXPECT_EQ(sum_counters(places).amount, 3400);
  EXPECT_EQ(sum_counters(places).status, Status::scaled);
}

TEST(StatScaling, ACounterThatNeverHadItsTurnIsNoZero) {
  const PlaceReading starved{1, {{0, 1000, 0}}};
  const PlaceReading asleep{2, {{0, 0, 0}}};
  EXPECT_EQ(sum_counters(std::vector{starved, asleep}).status, Status::not_counted);
  EXPECT_EQ(sum_counters(std::vector{asleep}).status, Status::counted);
  EXPECT_EQ(sum_counters(std::vector{starved, PlaceReading{3, {{50, 1000, 1000}}}}).amount, 100);
}

TEST_F(StatReadings, EachKindOfCoreGetsACounter) {
  for (const auto& [name, type, file, cpus] : {std::array{"cpu_core", "4\n", "cpus", "0-1\n"},
                                               {"cpu_atom", "10\n", "cpus", "2\n"},
                                               {"uncore_imc", "12\n", "cpumask", "0\n"}}) {
    std::filesystem::create_directory(path(name));
    write_file(name + std::string("/type"), type);
    write_file(name + std::string("/") + file, cpus);
  }
  const std::vector<CorePmu> pmus = find_core_pmus(folder_).value();
  const std::vector<CountedEvent> events = *find_events({"instructions", "cs", "r3c"});
  using Parts = std::vector<CounterPart>;
  EXPECT_THAT(ways_to_count(events[0], pmus, -1),
              ElementsAre(Parts{{0, 0x4'0000'0001, -1}, {0, 0xa'0000'0001, -1}},
                          Parts{{0, 1, 0}, {0, 1, 1}, {0, 1, 2}}));
  EXPECT_THAT(ways_to_count(events[0], pmus, 2), ElementsAre(Parts{{0, 0xa'0000'0001, 2}}, Parts{{0, 1, 2}}));
  EXPECT_THAT(ways_to_count(events[1], pmus, -1), ElementsAre(Parts{{PERF_TYPE_SOFTWARE, 3, -1}}));
  EXPECT_THAT(ways_to_count(events[2], pmus, -1), ElementsAre(Parts{{4, 0x3c, -1}, {10, 0x3c, -1}}));
  EXPECT_THAT(ways_to_count(events[0], {pmus[0]}, -1), ElementsAre(Parts{{0, 1, -1}}));
}

TEST_F(StatReadings, TheFormsHavePerfsDerivedFiguresAndMarkEstimates) {
  const Counts counts =
      count({"task-clock", "cycles", "instructions", "branches", "branch-misses", "cache-misses"},
            {.events = {counted_throughout(kSecond),
                        of_one_thread({{1'500'000'000, kWholeSecond, kWholeSecond / 2}}),
                        counted_throughout(4'500'000'000),
                        counted_throughout(800'000'000),
                        counted_throughout(10'000'000),
                        {.refusal = EventReadings::Refusal::not_supported}}});
  EXPECT_THAT(written(counts, text_count_writer), testing::StartsWith(R"(
 Performance counter stats for './game':

           1000.00 msec task-clock                #    0.500 CPUs utilized
     3,000,000,000      cycles                    #    3.000 GHz                   (50.00%)
     4,500,000,000      instructions              #     1.50 insn per cycle
       800,000,000      branches                  #  800.000 M/sec
        10,000,000      branch-misses             #    1.25% of all branches
   <not supported>      cache-misses

       2.000000000 seconds time elapsed
)"));
  EXPECT_THAT(written(counts, separated_count_writer, ";"),
              HasSubstr("\n3000000000;;cycles;500000000;50.00;3.000;GHz\n"));
  const Json json = Json::parse(written(counts, json_count_writer));
  EXPECT_EQ(json["elapsed_ns"], 2 * kSecond);
  EXPECT_EQ(json["counters"]["task-clock"], kSecond);
  EXPECT_EQ(json["counters"]["cycles"], 3'000'000'000);
  EXPECT_EQ(json["details"]["cycles"]["status"], "scaled");
  EXPECT_EQ(json["details"]["cycles"]["counted_share"], 0.5);
  EXPECT_TRUE(json["counters"].at("cache-misses").is_null());
  EXPECT_THAT(written(counts, csv_count_writer),
              HasSubstr(",,,,cycles,3000000000,scaled,,counter,false,0.5"));
}

TEST_F(StatReadings, AfterALossTheKernelsTotalsStandInOrThereIsNoNumber) {
  const EventReadings refused{.refusal = EventReadings::Refusal::not_permitted};
  Readings readings{.events = {refused, refused},
                    .activity = {.source = "perf",
                                 .threads = {{.voluntary = 30, .migrations = 4}},
                                 .missed = {Caveat::Kind::events_lost}},
                    .exit = ExitUsage{.voluntary = 90, .involuntary = 10}};
  const Json json = Json::parse(written(count({"cs", "migrations"}, readings), json_count_writer));
  EXPECT_EQ(
      json["counters"],
      Json::parse(R"({"cs": 100, "context-switches": 100, "migrations": null, "cpu-migrations": null})"));
  EXPECT_EQ(json["details"]["migrations"]["at_least"], 4);
  EXPECT_EQ(json["details"]["migrations"]["reason"], "Scheduling events were lost: raise --buffer-size.");
  readings.activity.has_survivors = true;
  EXPECT_EQ(count({"cs", "migrations"}, readings).total.figures[0].status, Status::incomplete);
}

TEST_F(StatReadings, RepeatsGiveTheMeanAndItsStandardError) {
  std::vector<Counts> runs;
  for (const int faults : {90, 110})
    runs.push_back(count({"faults"}, {.events = {counted_throughout(faults)}}));
  const std::string text = written(mean_of(runs), text_count_writer);
  EXPECT_THAT(text, HasSubstr("'./game' (2 runs):"));
  EXPECT_THAT(text, testing::ContainsRegex("100 +faults +\\( \\+- 10.00% \\)"));
}

TEST_F(StatReadings, AThreadsNameCannotForgeALineOrAField) {
  layout_.per_thread = true;
  const Counts counts =
      count({"faults"}, {.events = {counted_throughout(5)}, .counted = {{.tid = 7, .name = "a,1\n\033"}}});
  EXPECT_EQ(written(counts, separated_count_writer, ","), "a_1\\n\\x1b-7,5,,faults,1000000000,100.00,,\n");
}

TEST_F(StatReadings, MistakesAreNamedWithTheNearestKnownWord) {
  const std::vector<std::pair<Words, std::string>> mistakes{
      {{"-e", "cs,migratoins", "true"}, "no event 'migratoins'. Did you mean 'migrations'"},
      {{"--per-thred", "true"}, "no option --per-thred. Did you mean '--per-thread'"},
      {{"-e", "cycles:p", "true"}, "the modifiers are :u"},
      {{"-e", "{cycles,instructions}", "true"}, "groups"},
      {{"-d", "./game"}, "this -d is the duration"},
      {{"-I", "0", "true"}, "shortest interval"},
      {{"-r", "3", "-a"}, "runs that end"},
      {{}, "Say what to count"},
  };
  for (const auto& [arguments, message] : mistakes) {
    const Outcome outcome = schedwhy(Words{"stat"} + arguments);
    EXPECT_EQ(outcome.status, 2) << message;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
}

}  // namespace
}  // namespace schedwhy::test
