// The index is a shortcut, so every answer must be the same with it and without it.
#include "query/index.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <numeric>

#include "analysis/index/part.hpp"
#include "analysis/lanes/lane_index.hpp"
#include "query/explain.hpp"
#include "query/viewer.hpp"
#include "store/compression.hpp"
#include "store/schema.hpp"
#include "support/scratch.hpp"
#include "unit/simulation.hpp"

namespace schedwhy::test {
namespace {

template <class T>
T value_or_throw(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return std::move(*result);
}

// All that a summary holds, also what only chooses among the later passes.
std::string dump_summary(const Summary& summary) {
  const Tally& tally = *summary.tally;
  const LongIntervals& intervals = tally.long_intervals();
  std::vector<std::string> lines;
  const auto add = [&lines](std::string_view what, const auto&... values) {
    lines.push_back(fmt::format("{} {}", what, fmt::join(Coder::encode(values...), "")));
  };
  for (ThreadId id = 0; id < summary.trace->threads.size(); ++id) {
    add("neighbour", id, tally.held_by(id), tally.waited_behind(id), tally.exchanges_with_selected(id));
    add("counters", id, tally.kernel_counters().span_of(id));
  }
  for (const SummaryRow& row : summary.threads) {
    add("totals", row.id, *row.totals, row.idle);
    add("longest", intervals.of(row.id), intervals.longest_awake(row.id),
        intervals.longest_sleep_for_peer(row.id), intervals.longest_awake_at_edges(row.id, row.totals->life));
  }
  for (const CoreRow& row : summary.cores) add("core", row.cpu, row.time);
  for (const SleepTally::SleepSums& sleeps : tally.sleeps().all()) add("sleeps", sleeps);
  add("rest", intervals.most_stolen(), tally.first_loss());
  std::ranges::sort(lines);
  return testing::PrintToString(lines);
}

class TraceIndex : public ScratchTest {
 protected:
  using Feed = std::function<void(TraceWriter&)>;

  // The traces here are tiny, so their index gets all the room that it wants.
  void write(const TraceInfo& info, std::uint32_t events, const Feed& feed, double share = 1000) const {
    const IndexLimits limits{.events = events, .share = share};
    const Descriptor fd(open(path("trace.schedwhy").c_str(), O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0644));
    TraceWriter writer(fd.get(), info, {.events = events / 3, .full_checkpoint_period = 60 * kMillisecond});
    writer.set_indexer(make_indexer(info, limits));
    value_or_throw(writer.open());
    feed(writer);
    value_or_throw(writer.close());
    const store::TraceFile file = open_trace();
    value_or_throw(IndexCompletion(file, limits).finish(fd.get()));
  }

  // Some seeds lose events, some contradict themselves, and half have targets.
  void write_simulation(std::uint32_t seed, int steps = 600) const {
    Simulation simulation(seed, steps);
    if (seed % 3 == 1) simulation.lose_events();
    if (seed % 5 == 2) simulation.scramble();
    simulation.disturb();
    const TraceInfo info{.sees = {true, true, true, true, true},
                         .start = Simulation::kStart,
                         .cpu_slots = Simulation::kCpus,
                         .online = *CpuSet::parse("0-2"),
                         .has_targets = seed % 2 == 1};
    write(info, 30 + seed * 7 % 100, [&](TraceWriter& writer) {
      EventBuilder builder(info.cpu_slots);
      for (const std::uint32_t pid : {1, 2, 4}) builder.add_target(pid);
      for (const Simulation::Report& report : simulation.reports) {
        report.tell(builder, report.time);
        value_or_throw(writer.add(builder.batch()));
        builder.batch().clear();
      }
      writer.set_end(simulation.end);
    });
  }

  // Real recordings have sites, markers and the kernel's counters.
  void write_fixture(const std::string& name, std::uint32_t parts = 8, double share = 1000) const {
    const store::TraceFile file = open_at(std::string(FIXTURES) + "/" + name);
    const auto events = static_cast<std::uint32_t>(events_in(file, {0, file.chunks().size()}));
    const auto feed = [&file](TraceWriter& writer) {
      writer.set_end(file.outline().range.end);
      store::ChunkReader reader(file);
      for (std::size_t chunk = 0; chunk < file.chunks().size(); ++chunk) {
        value_or_throw(reader.open(chunk));
        while (const Batch* batch = value_or_throw(reader.next())) value_or_throw(writer.add(*batch));
      }
    };
    write(file.outline().info, events / parts, feed, share);
  }

  static store::TraceFile open_at(const std::string& path) {
    return value_or_throw(store::TraceFile::open(Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC)), path));
  }
  store::TraceFile open_trace() const { return open_at(path("trace.schedwhy")); }

  static Filter random_window(const TraceOutline& trace, std::mt19937& random) {
    const auto any_time = [&] { return static_cast<Nanos>(random() % 1000) * (trace.range.length() / 1000); };
    const Nanos one = any_time(), other = any_time();
    return {.from = random() % 4 == 0 ? 0 : std::min(one, other), .to = std::max(one, other) + 1};
  }

  void expect_same_summaries(std::uint32_t seed) const {
    const store::TraceFile file = open_trace();
    store::TraceFile plain = open_trace();
    plain.ignore_index();
    ASSERT_TRUE(has_indexed_parts(file));
    std::mt19937 random(seed);
    for (int turn = 0; turn < 6; ++turn) {
      Filter filter = turn == 0 ? Filter() : random_window(file.outline(), random);
      filter.all = turn == 4;
      if (turn == 5) filter.cpus = *CpuSet::parse("1");
      const Selection selection = value_or_throw(select(file.outline(), filter));
      ASSERT_EQ(dump_summary(value_or_throw(summarize(file, selection, 1 + turn % 3))),
                dump_summary(value_or_throw(summarize(plain, selection, 1))))
          << "turn " << turn;
    }
  }

  void expect_same_output(const Words& filters = {}) const {
    for (const Words& command : std::vector<Words>{{"summary", "--format", "json"},
                                                   {"explain", "--format", "json"},
                                                   {"waits", "--format", "json"},
                                                   {"jobs"}}) {
      const Outcome quick = schedwhy(command + filters);
      const Outcome full = schedwhy(command + filters + Words{"--no-index"});
      ASSERT_EQ(full.status, 0) << full.err;
      EXPECT_EQ(quick.out, full.out) << command.front();
      EXPECT_EQ(quick.err, full.err);
    }
  }

  // Calls `change` with the key and the plain bytes of each entry, and saves the file with sound checksums.
  void change_entries(const std::function<void(std::string& key, std::string& bytes)>& change) const {
    const std::string whole = read_file("trace.schedwhy");
    const Descriptor fd(open(path("trace.schedwhy").c_str(), O_RDONLY | O_CLOEXEC));
    store::BlockScanner scanner(fd.get(), whole.size());
    std::string changed = store::file_header();
    std::string payload;
    while (const auto block = value_or_throw(scanner.next(payload))) {
      store::StoredIndexEntry entry;
      std::string bytes;
      if (block->kind != store::BlockKind::index) {
        changed += store::make_block(block->kind, payload);
        continue;
      }
      ASSERT_TRUE(store::decode(payload, entry) &&
                  store::Decompressor().decompress(entry.data, 1 << 24, bytes));
      std::string key(entry.key);
      change(key, bytes);
      changed += store::make_index_block(store::IndexEntry::of(key, entry.chunks, bytes), {entry.digest});
    }
    write_file("trace.schedwhy", changed);
  }

  // Wipes the chunks of an open file that the index covers, apart from the parts at `kept` and at its end.
  void wipe_indexed_chunks(const store::TraceFile& file, TimeRange kept = {}) const {
    const Descriptor fd(open(path("trace.schedwhy").c_str(), O_WRONLY | O_CLOEXEC));
    for (const store::Index::Part& part : file.index()->parts(IndexPart::key())) {
      const TimeRange range{file.chunks()[part.first_chunk].range.start,
                            file.chunks()[part.end_chunk - 1].range.end};
      if (range.end >= file.outline().range.end ||
          (range.start <= kept.end && range.end >= kept.start && kept.length() > 0))
        continue;
      for (std::size_t chunk = part.first_chunk; chunk < part.end_chunk; ++chunk) {
        const std::string zeros(file.chunks()[chunk].size, '\0');
        ASSERT_GT(
            pwrite(fd.get(), zeros.data(), zeros.size(), static_cast<off_t>(file.chunks()[chunk].offset)), 0);
      }
    }
  }
};

const std::string kIndexedFixture = "casebook/redis-keys-bpf.schedwhy";

TEST_F(TraceIndex, TheTotalsOfRandomMachinesAreTheSameInAnyWindow) {
  for (std::uint32_t seed = 0; seed < 60 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    write_simulation(seed);
    expect_same_summaries(seed);
  }
}

TEST_F(TraceIndex, TheCommandsPrintTheSameForRandomMachines) {
  for (std::uint32_t seed = 100; seed < 108 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    write_simulation(seed);
    expect_same_output(seed % 4 == 3 ? Words{"--from", "20ms", "--to", "150ms"} : Words{});
  }
}

TEST_F(TraceIndex, RealRecordingsGetTheSameAnswers) {
  for (const char* name :
       {"version-3.schedwhy", "version-3-marks.schedwhy", "casebook/gzip-pipeline.schedwhy",
        "casebook/redis-keys-bpf.schedwhy", "casebook/redis-debug-sleep-ftrace.schedwhy"}) {
    SCOPED_TRACE(name);
    write_fixture(name);
    EXPECT_TRUE(open_trace().index()->has_whole_entries());
    expect_same_summaries(1);
    expect_same_output();
  }
}

TEST_F(TraceIndex, TheTotalsReadNoEventButAtTheEdgesOfTheWindow) {
  write_fixture(kIndexedFixture);
  store::TraceFile file = open_trace();
  const TimeRange all = file.outline().range;
  const Selection whole = value_or_throw(select(file.outline(), {}));
  const Selection late = value_or_throw(select(file.outline(), {.from = all.length() / 2}));
  const std::string of_whole = dump_summary(value_or_throw(summarize(file, whole)));
  const std::string of_late = dump_summary(value_or_throw(summarize(file, late)));

  wipe_indexed_chunks(file, {late.window.start - kMillisecond, late.window.start + kMillisecond});
  EXPECT_EQ(dump_summary(value_or_throw(summarize(file, late))), of_late);
  wipe_indexed_chunks(file);
  EXPECT_EQ(dump_summary(value_or_throw(summarize(file, whole))), of_whole);
  EXPECT_TRUE(LaneIndex::sketch(file, whole));
  file.ignore_index();
  EXPECT_FALSE(summarize(file, whole));
}

TEST_F(TraceIndex, TheUsualQuestionsMakeNoPassThatItLacks) {
  write_fixture(kIndexedFixture);
  const store::TraceFile file = open_trace();
  file.index()->collected.emplace();
  const Selection selection = value_or_throw(select(file.outline(), {}));
  value_or_throw(find_findings(file, value_or_throw(summarize(file, selection))));
  value_or_throw(Explanation::ask(file, selection, {}));
  EXPECT_THAT(file.index()->collected, testing::Optional(testing::IsEmpty()));
  value_or_throw(Explanation::ask(file, selection, {.jobs = {.deadline = kMillisecond}}));
  EXPECT_THAT(file.index()->collected, testing::Optional(testing::Not(testing::IsEmpty())));
}

TEST_F(TraceIndex, AKilledRecordingHasItForWhatWasWritten) {
  write_fixture(kIndexedFixture);
  const std::string whole = read_file("trace.schedwhy");
  const std::vector<store::Index::Part> parts = open_trace().index()->parts(IndexPart::key());
  ASSERT_GE(parts.size(), 4);
  // The second cut is inside a part's own block.
  for (const std::uint64_t size :
       {parts[3].block.offset + parts[3].block.size + 9, parts[3].block.offset + 9}) {
    write_file("trace.schedwhy", whole.substr(0, size));
    EXPECT_FALSE(open_trace().outline().complete);
    expect_same_summaries(2);
  }
  expect_same_output();
}

TEST_F(TraceIndex, DamageInsideItIsNoDamageOfTheTrace) {
  write_fixture(kIndexedFixture);
  const Json before = json_of({"summary"});
  const std::vector<store::Index::Part> parts = open_trace().index()->parts(IndexPart::key());
  std::string bytes = read_file("trace.schedwhy");
  bytes[parts[1].block.offset + 40] ^= 1;
  bytes[bytes.size() - 3] ^= 1;
  write_file("trace.schedwhy", bytes);
  EXPECT_EQ(open_trace().index()->parts(IndexPart::key()).size(), parts.size() - 1);
  EXPECT_EQ(json_of({"summary"}), before);
  expect_same_output();
}

TEST_F(TraceIndex, ItIsIgnoredOnceAChunkIsDamaged) {
  write_fixture(kIndexedFixture);
  std::string bytes = read_file("trace.schedwhy");
  bytes[open_trace().chunks()[4].offset + 10] ^= 1;
  write_file("trace.schedwhy", bytes);
  EXPECT_EQ(open_trace().index(), nullptr);
  expect_same_output();
}

TEST_F(TraceIndex, OneOfOtherRulesIsIgnored) {
  write_fixture(kIndexedFixture);
  const Json before = json_of({"explain"});
  change_entries([](std::string& key, std::string& /*bytes*/) { key[0] = '-'; });
  EXPECT_FALSE(has_indexed_parts(open_trace()));
  EXPECT_EQ(json_of({"explain"}), before);
}

TEST_F(TraceIndex, OneOfAnotherTraceIsIgnored) {
  write_simulation(4);
  const std::string other = read_file("trace.schedwhy");
  const store::ChunkPlace last = open_trace().chunks().back();
  write_simulation(6);
  const std::string own = read_file("trace.schedwhy");
  const std::size_t first_result = other.find("\xa7SWB\x05", last.offset + last.size);
  ASSERT_NE(first_result, std::string::npos);
  write_file("trace.schedwhy", own.substr(0, own.find("\xa7SWB\x05", open_trace().chunks().back().offset)) +
                                   other.substr(first_result));
  EXPECT_FALSE(open_trace().index()->has_whole_entries());
}

// A forged index can give wrong figures, as forged events can. It must not crash the reader.
TEST_F(TraceIndex, ForgedEntriesCrashNothing) {
  write_fixture(kIndexedFixture, 3);
  const std::string sound = read_file("trace.schedwhy");
  std::mt19937 random(1);
  for (int turn = 0; turn < 120; ++turn) {
    write_file("trace.schedwhy", sound);
    change_entries([&random](std::string& /*key*/, std::string& bytes) {
      for (int changes = 0; changes < 2; ++changes) {
        char& byte = bytes[random() % bytes.size()];
        // The top bit stays, so that the fields after it keep their places.
        byte = static_cast<char>((byte & 0x80) | (random() % 2 == 0 ? 0 : random() % 128));
      }
    });
    EXPECT_THAT(schedwhy({std::array{"explain", "jobs", "waits", "summary"}[turn % 4]}).status,
                testing::AnyOf(0, 1, 2))
        << "turn " << turn;
  }
}

TEST_F(TraceIndex, AnExportHasOneAndIsWholeIfItsCompletionIsInterrupted) {
  const std::string generate = std::filesystem::read_symlink("/proc/self/exe").parent_path() / "generate";
  ASSERT_EQ(run({generate, "large", "1500000", "64", "4", "10", "--parts-only"}, launch_).status, 0);
  Process exporter({binary_, "export", "large", "--all", "--to-format", "schedwhy", "-o", "trace.schedwhy"},
                   launch_);
  const std::string stat = "/proc/" + exporter.pid_text() + "/stat";
  ASSERT_TRUE(eventually([&] { return read_file(stat).find(" 39 19 ") != std::string::npos; }));
  exporter.signal(SIGINT);
  EXPECT_EQ(exporter.wait().status, 0);
  const store::TraceFile file = open_trace();
  EXPECT_TRUE(file.outline().complete);
  EXPECT_TRUE(has_indexed_parts(file));
  EXPECT_FALSE(file.index()->has_whole_entries());
}

TEST_F(TraceIndex, ItKeepsWithinItsShareOfTheFile) {
  for (const double share : {0.1, 0.3, 1.0}) {
    write_fixture(kIndexedFixture, 8, share);
    const auto index = static_cast<double>(open_trace().index()->bytes());
    EXPECT_GT(index, 0);
    EXPECT_LE(index, share * (static_cast<double>(read_file("trace.schedwhy").size()) - index));
  }
}

TEST_F(TraceIndex, TheSketchHasEachThreadsTimeInEachState) {
  write_fixture(kIndexedFixture);
  const store::TraceFile file = open_trace();
  const Selection selection = value_or_throw(select(file.outline(), {}));
  const std::optional<LaneIndex> sketch = value_or_throw(LaneIndex::sketch(file, selection));
  ASSERT_TRUE(sketch);
  const Summary summary = value_or_throw(summarize(file, selection));
  ASSERT_FALSE(summary.threads.empty());
  for (const SummaryRow& row : summary.threads) {
    for (const State state : {State::running, State::queued, State::sleeping}) {
      double drawn = 0;
      for (const LaneCell& cell : sketch->cells_of(row.id, 0)) drawn += cell.time_of(state);
      EXPECT_NEAR(drawn, static_cast<double>(row.totals->in(state)),
                  0.02 * static_cast<double>(row.totals->lifetime));
    }
  }
}

TEST_F(TraceIndex, TheViewerEndsUpWithTheSameLanes) {
  write_fixture(kIndexedFixture);
  const auto sharp_lanes = [](const store::TraceFile& file) {
    const ViewerModel model(file, value_or_throw(select(file.outline(), {})), "", {});
    LaneQuery query{model.selection.window, 500, std::vector<LaneId>(lane_count(file.outline())), true};
    std::iota(query.lanes.begin(), query.lanes.end(), 0);
    std::vector<std::tuple<Nanos, Nanos, State>> cells;
    for (const LaneCells& lane : value_or_throw(model.lanes(query, {}, {})).states.lanes) {
      for (const LaneCell& cell : lane) cells.emplace_back(cell.start, cell.end, cell.state);
    }
    return cells;
  };
  store::TraceFile file = open_trace();
  const auto with_index = sharp_lanes(file);
  file.ignore_index();
  EXPECT_FALSE(with_index.empty());
  EXPECT_EQ(with_index, sharp_lanes(file));
}

}  // namespace
}  // namespace schedwhy::test
