// The metrics of findings, waits and delays.
#include "query/review.hpp"

#include <fcntl.h>

#include "report/metrics.hpp"
#include "unit/story.hpp"

namespace schedwhy::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Reviews : public StoryTest {
 protected:
  void review(double from) {
    const Result<store::TraceFile> file = store::TraceFile::open(
        Descriptor(open(path("trace.schedwhy").c_str(), O_RDONLY | O_CLOEXEC)), "trace");
    ASSERT_TRUE(file);
    const Result<Review> done = reviewer_->review(*file, at(from));
    ASSERT_TRUE(done) << done.error().message;
    totals_.add(*done);
    trace_.info = file->outline().info;
    trace_.range = file->outline().range;
  }
  // The wall clock shows 1,000 s at the end of the trace.
  std::string text() const {
    const GroupMetrics::Groups none;
    return metrics_text(trace_, {GroupMetrics::By::cgroup, &none}, 1000 * kSecond, totals_);
  }

  // The backup takes the shop's core for 400 ms.
  const std::string start_ = R"(
    has 10 shop running 0
    has 20 backup sleeping 0
       1 0 settings 10 shop 0 /shop
       1 0 settings 20 backup 0 /back"up
    2800 0 waking 20 0 timer
    2800 0 switch 10 preempted 20
  )";
  const std::string end_ = "3200 0 switch 20 slept 10\n 6000 end";
  StoryOptions options_{.targets = {10}, .limits = {}, .capacities = {}, .sampling = {}};
  std::optional<Reviewer> reviewer_{std::in_place, Filter(), GroupMetrics::Options{GroupMetrics::By::cgroup}};
  ReviewTotals totals_{10};
  TraceOutline trace_;
};

TEST_F(Reviews, HaveTheFindingsOfSummaryAndSayWhoDelayedWhom) {
  tell(start_ + end_, options_);
  review(0);
  const Json findings = json_of({"summary"})["findings"];
  ASSERT_EQ(findings.size(), 1);
  const std::string labels =
      R"({cgroup="/shop",kind=)" + findings[0]["kind"].dump() + R"(,severity="problem"})";
  EXPECT_THAT(text(), HasSubstr("\nschedwhy_findings_total" + labels + " 1\n"));
  EXPECT_THAT(text(), HasSubstr("\nschedwhy_last_finding_timestamp_seconds" + labels + " 1000\n"));
  EXPECT_THAT(text(), HasSubstr(R"(delayed_seconds_total{cgroup="/shop",by_cgroup="/back\"up"} 0.4)"
                                "\n"));
}

TEST_F(Reviews, CountAStallAcrossTwoOfThemOnce) {
  tell(start_ + "3000 end", options_);
  review(0);
  tell(start_ + end_, options_);
  review(3000);
  EXPECT_THAT(text(), HasSubstr("kind=\"long_wait\",severity=\"problem\"} 1\n"));
  EXPECT_THAT(text(), HasSubstr("up\"} 0.4\n"));
  EXPECT_THAT(text(), HasSubstr("\nschedwhy_reviewed_seconds_total 6\n"));
}

TEST_F(Reviews, BlameNoNeighbourForThrottledTime) {
  options_.sees.throttling = true;
  tell(start_ + "2900 0 throttle /shop 10 100\n 3150 0 unthrottle\n" + end_, options_);
  review(0);
  EXPECT_THAT(text(), HasSubstr("up\"} 0.15\n"));
}

TEST_F(Reviews, SumWaitsByKindAndLeaveOutIdleOnes) {
  options_.sees.sites = options_.sees.every_site = true;
  options_.targets = {10, 11};
  tell(R"(
    has 10 shop running 0
    has 11 door running 1
       1 0 settings 10 shop 0 /shop
     100 0 switch 10 slept 0
     100 0 site 10 futex mutex prices main;serve
     350 0 waking 10 0 11
     350 0 switch 0 preempted 10
     400 1 switch 11 slept 0
     400 1 site 11 accept socket - main
    3000 end)",
       options_);
  review(0);
  EXPECT_THAT(text(), HasSubstr(R"(wait_seconds_total{cgroup="/shop",kind="mutex",idle="no"} 0.25)"
                                "\n"));
  EXPECT_THAT(text(), Not(HasSubstr("socket")));
}

TEST_F(Reviews, HaveNoMetricForWhatTheSourceCannotSee) {
  options_.sees.other_threads = false;
  tell(start_ + end_, options_);
  review(0);
  EXPECT_THAT(text(), Not(HasSubstr("schedwhy_delayed_seconds_total")));
  EXPECT_THAT(text(), Not(HasSubstr("schedwhy_wait_seconds_total")));
}

TEST_F(Reviews, BearWithANameThatMatchesNoThreadYet) {
  tell(start_ + end_, options_);
  Filter filter;
  filter.threads = {"later"};
  reviewer_.emplace(filter, GroupMetrics::Options());
  review(0);
  EXPECT_TRUE(totals_.findings.empty());
  filter.threads = {"later", "shop"};
  reviewer_.emplace(filter, GroupMetrics::Options());
  review(0);
  EXPECT_THAT(text(), HasSubstr(R"("shop",kind="long_wait")"));
}

TEST_F(Reviews, GiveTheirRowsToTheLargestAndAddUpTheRest) {
  trace_.info.sees.other_threads = true;
  totals_ = ReviewTotals(2);
  Review many{{0, kSecond}};
  for (int i = 1; i <= 5; ++i) many.delays[{"victim" + std::to_string(i), "hog"}] = i * kSecond;
  totals_.add(many);
  EXPECT_EQ(totals_.delays.size(), 3);
  EXPECT_THAT(text(), HasSubstr("{cgroup=\"victim4\",by_cgroup=\"hog\"} 4\n"));
  EXPECT_THAT(text(), HasSubstr("{cgroup=\"(other)\",by_cgroup=\"(other)\"} 6\n"));

  totals_.add({.range = {0, 1000 * kSecond}, .delays = {{{"late", "hog"}, kSecond}}});
  EXPECT_THAT(text(), HasSubstr("{cgroup=\"late\",by_cgroup=\"hog\"} 1\n"));
  EXPECT_THAT(text(), Not(HasSubstr("victim")));
}

}  // namespace
}  // namespace schedwhy::test
