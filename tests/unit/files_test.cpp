// Trace files as they really arrive: cut, damaged, packed, piped, or not traces at all.
#include <numeric>

#include "store/blocks.hpp"
#include "store/compression.hpp"
#include "store/input.hpp"
#include "store/rows.hpp"
#include "store/schema.hpp"
#include "unit/game_story.hpp"

namespace schedwhy::test {
namespace {

using testing::HasSubstr;

class Files : public GameTest {
 protected:
  void SetUp() override {
    tell_game({.span = ms(10)});
    bytes_ = read_file("trace.schedwhy");
    expected_ = json_of({"summary"});
    chunks_ = store::open_trace(path("trace.schedwhy"))->chunks();
  }

  Outcome summarize(std::string_view bytes) {
    write_file("other", bytes);
    return schedwhy({"summary", "other", "--format", "json"});
  }

  std::string bytes_;
  Json expected_;
  std::vector<store::ChunkPlace> chunks_;
};

TEST_F(Files, ThatAreNotTracesAreNamed) {
  std::string newer = bytes_;
  newer[store::kSignature.size()] = 9;
  std::string as_text = bytes_;
  as_text.erase(as_text.find('\r'), 1);
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "other is empty"},
      {"hello, world\n", "other is not a schedwhy trace"},
      {newer, "newer version (format 9; this one reads up to 3). Upgrade"},
      {as_text, "altered as if it were text"},
      {bytes_.substr(0, 20), "other is damaged at both ends"},
      {bytes_.substr(0, chunks_[0].offset), "cut short before its first event"},
  };
  for (const auto& [bytes, words] : cases) {
    const Outcome outcome = summarize(bytes);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr(words));
  }
  EXPECT_THAT(schedwhy({"summary", "missing"}).err, HasSubstr("Cannot open missing: No such file"));
  EXPECT_THAT(schedwhy({"summary", "bin"}).err, HasSubstr("is a folder"));
  EXPECT_THAT(schedwhy({"summary", "/dev/zero"}).err, HasSubstr("not a schedwhy trace"));
}

TEST_F(Files, ReadTheSameGzippedOrPiped) {
  for (const std::string line :
       {"gzip <trace.schedwhy >packed && $0 summary packed", "cat trace.schedwhy | $0 summary -",
        "gzip <trace.schedwhy | $0 summary /dev/stdin"}) {
    EXPECT_EQ(run({"sh", "-c", line + " --format json", binary_}, launch_).json(), expected_) << line;
  }
}

TEST_F(Files, AGzipBombIsRefused) {
  const Outcome outcome = run(
      {"sh", "-c", "(cat trace.schedwhy; head -c 40000000 /dev/zero) | gzip >bomb; $0 summary bomb", binary_},
      launch_);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("over 200 times"));
}

TEST_F(Files, ThreadsThatCostNoBytesAreRefused) {
  store::Compressor compressor;
  std::vector<ThreadId> ids(100'000);
  const std::string identities = compressor.compress(store::encode_rows(std::vector<ThreadInfo>(ids.size())));
  std::string forged = bytes_.substr(0, chunks_[0].offset - store::kBlockHeaderSize);
  for (Nanos time = 0; time < 100; ++time) {
    std::iota(ids.begin(), ids.end(), ids.back() + 1);
    const std::string packed = compressor.compress(store::encode_rows(ids));
    const store::StoredChunk chunk{
        .start = time, .end = time + 1, .ids = packed, .identities = identities, .version = 2};
    forged += store::make_block(store::BlockKind::chunk, store::encode(chunk));
  }
  EXPECT_THAT(summarize(forged).err, HasSubstr("more threads than a file of its size can hold"));
}

TEST_F(Files, ACutOneGivesWhatWasWritten) {
  const store::ChunkPlace& torn = chunks_.at(3);
  const Outcome outcome = summarize(bytes_.substr(0, torn.offset + torn.size - 1));
  EXPECT_THAT(outcome.err, HasSubstr("cut short"));
  const Json summary = outcome.json();
  EXPECT_EQ(summary["trace"]["complete"], false);
  for (const char* key : {"lost_events", "uncounted_losses", "lost_samples"})
    EXPECT_EQ(summary["trace"].at(key), nullptr) << key << ": the missing part may have told of a loss";
  EXPECT_EQ(summary["trace"]["end_ns"], torn.range.start);
  EXPECT_EQ(named(summary["threads"], "render")["queued_ns"], torn.range.start - at(20));
}

TEST_F(Files, ADamagedChunkCostsThatChunkAlone) {
  const store::ChunkPlace& hit =
      *std::ranges::find_if(chunks_, [](auto& chunk) { return chunk.range.contains(at(22.5)); });
  const std::vector<std::string> damaged{
      std::string(bytes_).replace(hit.offset + 30, 1, 1, static_cast<char>(~bytes_[hit.offset + 30])),
      std::string(bytes_).replace(hit.offset - 16, 4, "\xff\xff\xff\x00", 4),  // its size
      std::string(bytes_).erase(hit.offset + 30, 50),
      std::string(bytes_).erase(hit.offset - store::kBlockHeaderSize, store::kBlockHeaderSize + hit.size),
  };
  for (const std::string& bytes : damaged) {
    const Outcome outcome = summarize(bytes);
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.err, HasSubstr("warning: the file is damaged from 0.0"));
    const Json threads = outcome.json()["threads"];
    EXPECT_EQ(named(threads, "helper"), named(expected_["threads"], "helper"));
    EXPECT_EQ(named(threads, "game")["sleeping_ns"], ms(100)) << "a thread that did not change loses nothing";
    EXPECT_GT(named(threads, "audio")["unknown_reasons"]["damaged_ns"], 0);
    EXPECT_LE(named(threads, "audio")["unknown_ns"], hit.range.length());
  }
}

TEST_F(Files, ADamagedOpeningIsRecoveredFromTheClosing) {
  const Outcome outcome = summarize(std::string(bytes_).replace(50, 3, "???"));
  EXPECT_THAT(outcome.err, HasSubstr("none of the recorded time is lost"));
  EXPECT_EQ(outcome.json()["threads"], expected_["threads"]);
}

TEST_F(Files, BlocksAndFieldsOfALaterVersionAreSkipped) {
  const store::ChunkPlace& chunk = chunks_.at(2);
  const std::string field_99 = "\x9a\x06\x03new";
  const std::string later =
      store::make_block(static_cast<store::BlockKind>(77), "news") +
      store::make_block(store::BlockKind::chunk, bytes_.substr(chunk.offset, chunk.size) + field_99);
  const Outcome outcome = summarize(
      bytes_.replace(chunk.offset - store::kBlockHeaderSize, store::kBlockHeaderSize + chunk.size, later));
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(outcome.json(), expected_);
}

TEST_F(Files, AChunkOfAnUnknownCodingIsRefused) {
  const store::ChunkPlace& chunk = chunks_.at(2);
  const std::string coding_2 = "\xa0\x01\x02";
  const Outcome outcome = summarize(bytes_.replace(
      chunk.offset - store::kBlockHeaderSize, store::kBlockHeaderSize + chunk.size,
      store::make_block(store::BlockKind::chunk, bytes_.substr(chunk.offset, chunk.size) + coding_2)));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("impossible values"));
}

// The second fixture is an export of the first. It pins the rules, which a round trip alone would not.
TEST_F(Files, BothCodingsGiveTheSameEventsAndSites) {
  for (const char* command : {"events", "waits"}) {
    const auto answer = [&](const char* file) {
      return schedwhy({command, file, "--all", "--format", "csv"}).out;
    };
    const std::string first = answer(FIXTURES "/version-3.schedwhy");
    EXPECT_GT(std::ranges::count(first, '\n'), 5) << command;
    EXPECT_EQ(answer(FIXTURES "/version-3-second-coding.schedwhy"), first) << command;
  }
}

// With its checksum made good again, so that the changed bytes reach the decoders.
TEST_F(Files, AForgedChunkNeverCrashesAReader) {
  const Words commands{"summary", "timeline", "map", "events", "cores"};
  int refused = 0;
  for (const store::ChunkPlace& chunk : {chunks_.at(0), chunks_.at(3)}) {
    for (std::size_t byte = 0; byte < chunk.size; byte += 2) {
      std::string payload = bytes_.substr(chunk.offset, chunk.size);
      payload[byte] = static_cast<char>(payload[byte] ^ 1 << byte % 7);
      write_file("other", std::string(bytes_).replace(chunk.offset - store::kBlockHeaderSize,
                                                      store::kBlockHeaderSize + chunk.size,
                                                      store::make_block(store::BlockKind::chunk, payload)));
      const Outcome outcome = schedwhy({commands[byte % commands.size()], "other", "--all"});
      ASSERT_TRUE(outcome.status == 0 || (outcome.status == 1 && outcome.err.starts_with("schedwhy: ")))
          << byte << outcome.err;
      refused += outcome.status;
    }
  }
  EXPECT_GT(refused, 0);
}

// Recorded in a guest by tests/fixtures/record-trace. Every later version must read it the same.
TEST_F(Files, OfEachFormatVersionStillOpen) {
  for (std::uint32_t version = 1; version <= store::kFormatVersion; ++version) {
    SCOPED_TRACE(version);
    const std::string plain = FIXTURES "/version-" + std::to_string(version);
    for (const std::string& stem : {plain, plain + "-marks"}) {
      const Json figures = json_of({"summary", stem + ".schedwhy"}).flatten();
      const Json promised = Json::parse(read_file(stem + ".json")).flatten();
      for (const auto& [key, value] : promised.items()) {
        if (!key.starts_with("/findings")) EXPECT_EQ(figures.at(key), value) << key;
      }
    }
    EXPECT_EQ(named(json_of({"summary", plain + ".schedwhy"})["threads"], "hopper")["migrations"], 10);
    const std::string marked = plain + "-marks.schedwhy";
    EXPECT_EQ(named(json_of({"jobs", marked})["threads"], "looper")["job_count"], 100);
    EXPECT_EQ(json_of({"explain", marked, "--thread", "victim"})["stalls"][0]["causes"][0]["cgroup"],
              "/limited");
    EXPECT_THAT(schedwhy({"events", marked, "--kind", "mark"}).out, testing::HasSubstr("2.5"));
    const std::string sampled = plain + "-stacks";
    EXPECT_EQ(schedwhy({"export", sampled + ".schedwhy", "--to-format", "folded", "--wall"}).out,
              read_file(sampled + ".folded"));
  }
}

}  // namespace
}  // namespace schedwhy::test
