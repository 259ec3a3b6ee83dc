// Joins and correlated subqueries give what SQLite gives on plain tables, and stay quick on long ones.
#include "unit/foreign.hpp"

namespace schedwhy::test {
namespace {

// NOLINTBEGIN(bugprone-suspicious-missing-comma): the queries are longer than a line.

// Each finds a few rows of the inner table for a row of the outer.
const Words kJoins{
    "SELECT w.time_ns, i.end_ns FROM wakeups w LEFT JOIN intervals i ON i.thread_id = w.thread_id AND "
    "i.start_ns = w.time_ns",
    "SELECT i.start_ns, w.cpu FROM intervals i LEFT JOIN wakeups w ON w.tid = i.tid AND w.time_ns BETWEEN "
    "i.start_ns AND i.end_ns",
    "SELECT w.time_ns, i.name FROM wakeups w LEFT JOIN intervals i ON i.start_ns <= w.time_ns AND w.time_ns "
    "< i.end_ns AND i.state = 'running'",
    "SELECT j.number, i.state FROM jobs j LEFT JOIN intervals i ON i.start_ns >= j.start_ns AND i.end_ns <= "
    "j.end_ns",
    "SELECT m.time_ns, j.number FROM markers m LEFT JOIN jobs j ON m.time_ns > j.start_ns AND m.time_ns <= "
    "j.end_ns",
    "SELECT a.start_ns, b.state FROM intervals a JOIN intervals b ON b.thread_id = a.thread_id AND "
    "b.start_ns = a.end_ns",
    "SELECT s.time_ns, m.text FROM samples s JOIN markers m ON m.time_ns = s.time_ns + 1000000",
    "SELECT t.name, i.start_ns FROM threads t LEFT JOIN intervals i ON i.name = t.name",
    "SELECT w.time_ns, i.state FROM wakeups w LEFT JOIN intervals i ON i.start_ns = w.time_ns OR i.end_ns = "
    "w.time_ns",
    "SELECT i.start_ns, w.cpu FROM intervals i LEFT JOIN wakeups w ON w.time_ns IN (i.start_ns, i.end_ns)",
    "SELECT w.time_ns, i.start_ns FROM wakeups w RIGHT JOIN intervals i ON i.start_ns = w.time_ns",
    "SELECT i.start_ns, w.time_ns FROM intervals i FULL JOIN wakeups w ON w.time_ns = i.start_ns AND w.tid = "
    "i.waker_tid",
    "SELECT start_ns, (SELECT max(time_ns) FROM wakeups w WHERE w.tid = i.tid AND time_ns <= start_ns) AS t "
    "FROM intervals i",
    "SELECT start_ns, (SELECT min(time_ns) FROM markers WHERE time_ns > start_ns) AS t FROM intervals",
    "SELECT time_ns, (SELECT state FROM intervals i WHERE i.tid = w.tid AND end_ns <= time_ns ORDER BY "
    "end_ns DESC LIMIT 1) AS s FROM wakeups w",
    "SELECT start_ns FROM intervals i WHERE NOT EXISTS (SELECT 1 FROM wakeups WHERE time_ns = i.end_ns AND "
    "waker_tid IS i.waker_tid)",
    "SELECT time_ns, (SELECT max(start_ns) FROM intervals WHERE end_ns < time_ns) AS t FROM wakeups",
    "SELECT time_ns, (SELECT min(end_ns) FROM jobs WHERE start_ns >= time_ns) AS t FROM wakeups",
    "WITH q AS MATERIALIZED (SELECT tid, start_ns AS a, end_ns AS b FROM intervals) SELECT a, time_ns FROM q "
    "JOIN wakeups w ON w.tid = q.tid AND time_ns BETWEEN a AND b",
};

class SqlJoins : public ForeignTest {
 protected:
  // Two threads alternate on a core, and a third sleeps throughout.
  void tell_switches(int count) {
    std::ostringstream story;
    story << "has 10 ping running 0\nhas 20 pong sleeping 0\nhas 30 020 sleeping 1\n";
    for (int i = 0; i < count; ++i) {
      const int tid = i % 2 == 0 ? 10 : 20, time = 5 * i;
      story << time + 1 << " 0 sample " << tid << " 1 main\n"
            << time + 2 << " 0 mark " << tid << " frame_end frame\n"
            << time + 3 << " 0 waking " << 30 - tid << " 0 " << tid << '\n'
            << time + 4 + i % 3 / 2 << " 0 switch " << tid << " slept " << 30 - tid << '\n';
    }
    tell(story.str() + std::to_string(5 * count + 1) + " end", {.sampling = {"cpu-clock", 999, true}});
  }

  static std::multiset<std::string> sorted(const Json& rows) {
    std::multiset<std::string> lines;
    for (const Json& row : rows) lines.insert(row.dump());
    return lines;
  }
};

TEST_F(SqlJoins, AgreeWithPlainTables) {
  if (!has("sqlite3")) GTEST_SKIP() << "needs sqlite3";
  tell_switches(12);
  ASSERT_EQ(schedwhy({"export", "--to-format", "sqlite", "-o", "plain.db"}).status, 0);
  const Words odd_ones{
      "SELECT w.time_ns, i.start_ns FROM wakeups w JOIN intervals i ON i.name = w.tid",
      "SELECT w.time_ns, i.start_ns FROM wakeups w LEFT JOIN intervals i ON i.name = w.tid",
      "SELECT t.tid, i.start_ns FROM threads t LEFT JOIN intervals i ON i.tid = t.name",
      "SELECT t.name, w.time_ns FROM threads t RIGHT JOIN wakeups w ON w.tid = 20 AND w.time_ns > 1020000000",
      "SELECT w.time_ns, i.start_ns FROM wakeups w LEFT JOIN intervals i ON start_ns < time_ns + 0.5 AND "
      "end_ns > time_ns - 0.5",
      "SELECT w.time_ns, i.start_ns FROM wakeups w, intervals i WHERE w.cpu + i.cpu = 0",
      "SELECT count(*) AS n FROM wakeups a, wakeups b"};
  for (const std::string& query : kJoins + odd_ones) {
    write_file("query", query);
    const Json expected = shell("sqlite3 -json plain.db <query").json();
    EXPECT_FALSE(expected.empty()) << query;
    EXPECT_EQ(sorted(json_of({"sql", query})["rows"]), sorted(expected)) << query;
  }
}

// One that read a table again for each row would take minutes of processor time, and be killed.
TEST_F(SqlJoins, DoNotReadATableAgainForEachRow) {
  tell_switches(12'000);
  for (const std::string& query : kJoins) {
    write_file("query", query);
    const Outcome outcome =
        shell(R"sh(ulimit -t 20; "$0" sql --format csv "$(cat query)" >rows && wc -l <rows)sh");
    ASSERT_EQ(outcome.status, 0) << query << outcome.err;
    EXPECT_GE(std::stoi(outcome.out), 12'000) << query;
  }
}

TEST_F(SqlJoins, MoreJobsThanAreHeldInMemoryAllComeInOrder) {
  std::ostringstream story;
  story << "has 10 ping running 0\nhas 20 pong running 1\n";
  for (int time = 1; time <= 60'000; ++time)
    story << time << " 0 mark 10 frame_end frame\n" << time << " 1 mark 20 frame_end frame\n";
  tell(story.str() + "60001 end");
  const Json loops = json_of({"sql",
                              "SELECT tid, count(*) AS jobs, max(rowid) - min(rowid) + 1 AS rows, "
                              "count(DISTINCT rowid - number) AS runs FROM jobs GROUP BY tid"})["rows"];
  ASSERT_EQ(loops.size(), 2U);
  for (const Json& loop : loops) {
    EXPECT_NEAR(loop["jobs"].get<double>(), 60'000, 1);
    EXPECT_EQ(loop["rows"], loop["jobs"]);
    EXPECT_EQ(loop["runs"], 1);
  }
}

TEST_F(SqlJoins, TextOfAnyLengthIsWrittenInFlatMemory) {
  tell_switches(1);
  // The query never ends, so its rows must come before it does.
  const Outcome outcome = shell(
      R"(ulimit -t 20; "$0" sql "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) SELECT n, )"
      R"(hex(zeroblob(250)) AS text FROM r" | head -n 100001 | awk '$1 != NR - 1 {print $1} END {print NR}')");
  EXPECT_EQ(outcome.out, "n\n100001\n") << outcome.err;
}

// NOLINTEND(bugprone-suspicious-missing-comma)

}  // namespace
}  // namespace schedwhy::test
