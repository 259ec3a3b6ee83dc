// Traces that went through a log, an editor or an archive, or that were cut on the way.
#include "base/strings.hpp"
#include "unit/ftrace_lines.hpp"

namespace schedwhy::test::ftrace_lines {
namespace {

using ::testing::HasSubstr;
using ImportWrapped = ImportText;

std::string header(int entries) {
  return fmt::format("# tracer: nop\n#\n# entries-in-buffer/entries-written: {0}/{0}   #P:1\n", entries);
}

const std::string kStack =
    "my app   10 [000]   1.000000:    1000000 cpu-clock:\n"
    "\t          401136 mix (/opt/app)\n"
    "\t          401190 main (/opt/app)\n";
const std::string kStacks = kStack + "\n" + kStack + "\n" + kStack;

// In `form`, LINE is the line, JSON the same as a string of JSON, and NN a number that changes.
std::string logged(const std::string& text, const std::string& form) {
  std::string log;
  int number = 10;
  for (const std::string_view row : split(std::string_view(text).substr(0, text.size() - 1), '\n')) {
    const std::string entry = replaced(form, "NN", std::to_string(number++));
    log += replaced(replaced(entry, "JSON", Json(row).dump()), "LINE", row) + "\n";
  }
  return log;
}

TEST_F(ImportWrapped, ALogsPrefixChangesNothing) {
  const std::string text =
      header(11) + replaced(story(), woken(13, 10, 20), "CPU:0 [LOST 7 EVENTS]\n" + woken(13, 10, 20));
  const Json clean = summary_of(text);
  ASSERT_EQ(clean["trace"]["lost_events"], 7);
  for (const char* form : {
           "Mar 03 10:15:NN board tracer[9NN]: LINE",
           "Mär  3 10:15:NN.123456 board tracer: LINE",
           "Mar 03 10:15:NN tracer[900]: LINE",
           "2025-03-03T10:15:NN+0100 board tracer[900]: LINE",
           "Mon 2025-03-03 10:15:NN UTC board tracer.service[900]: LINE",
           "17410000NN.123456 board tracer[900]: LINE",
           "[  1NN.123456] board tracer[900]: LINE",
           "[  1NN.123456 <    0.000012 >] board tracer[900]: LINE",
           "[  1NN.123456] LINE",
           "__CURSOR=s=NN\n_PID=900\nMESSAGE=LINE\n",
           "Mon 2025-03-03 10:15:NN.123456 UTC [s=1;i=NN;b=2]\n    _PID=900\n    MESSAGE=LINE",
           R"({"_PID":"9NN","MESSAGE":JSON,"PRIORITY":"6"})",
           "{\n\t\"MESSAGE\" : JSON,\n\t\"_PID\" : \"9NN\"\n}",
           "\x1e{\"MESSAGE\":JSON}",
           "data: {\"MESSAGE\":JSON}",
           "<14>Mar  3 10:15:NN board tracer[900]: LINE",
           "<14>1 2025-03-03T10:15:NN.1Z board tracer 900 - [origin ip=\"a\"] LINE",
           R"({"log":JSON,"stream":"stdout","time":"2025-03-03T10:15:NNZ"})",
           "2025-03-03T10:15:NN.123456789Z LINE",
           "2025-03-03T10:15:NN.123456789Z stdout F LINE",
           "[pod/tracer-5d9/main] 2025-03-03T10:15:NN.123456789Z LINE",
           "tracer-1  | LINE",
           "> LINE",
           ">> Mar 03 10:15:NN board tracer[900]: LINE",
       }) {
    EXPECT_EQ(summary_of(logged(text, form)), clean) << form;
    write_file("foreign", logged(kStacks, form));
    EXPECT_EQ(schedwhy({"export", "foreign", "--to-format", "folded"}).out, "my app;main;mix 3\n") << form;
  }
  expect_the_story(logged(story(), "03-03 I/tracer( 9NN): LINE"));
}

TEST_F(ImportWrapped, StacksAreReadUnderAnyPrefix) {
  const auto folded = [&](const std::string& text) {
    write_file("foreign", text);
    const Outcome outcome = schedwhy({"export", "foreign", "--to-format", "folded"});
    return outcome.out + outcome.err;
  };
  const std::string clean = folded(kStacks);
  ASSERT_THAT(clean, HasSubstr("my app;main;mix 3\n"));
  for (const char* form :
       {"Mar 03 10:15:NN tracer: LINE", "[  1NN.123456][   TNN] LINE", "kern  :emerg : [  1NN.123456] LINE",
        " > LINE", "    Mar 03 10:15:NN board cat[12]: LINE",
        "03-03 10:15:NN.123  1234  12NN I trace   : LINE", "    NN\tLINE", "trace.txt:NN:LINE", "+LINE"})
    EXPECT_EQ(folded(logged(kStacks, form)), clean) << form;
  const std::string unindented = replaced(kStacks, "\t          ", "");
  EXPECT_EQ(folded(logged(unindented, "Mar 03 10:15:NN board cat[12]: LINE")), clean);
}

TEST_F(ImportWrapped, LinesThatWereTakenOutKeepCheckFromPassing) {
  const auto passes = [&](const std::string& text) {
    write_file("foreign", text);
    return schedwhy({"check", "foreign", "--max-queue", "1s"}).status == 0;
  };
  const std::string wake = woken(13, 10, 20);
  const std::string marker = line(12, 0, 20, "tracing_mark_write: hello");
  const std::string second_core = switched(0, 0, "R", 30, 1);
  for (const auto& [gap, lost] : std::vector<std::pair<std::string, int>>{
           {"[...]\n", 1},
           {"and later\n", 1},
           {marker + "-- snip --\n", 1},
           {"Mar 03 10:15:00 board systemd-journald[1]: Suppressed 9 messages from a.service\n", 9},
           {"Mar 03 10:15:00 board rsyslogd[1]: imjournal: begin to drop messages due to rate-limiting\n"
            "Mar 03 10:15:05 board rsyslogd[1]: imjournal: 7 messages lost due to rate-limiting\n",
            7},
           {"rsyslogd-2177: imuxsock lost 6 messages from pid 900 due to rate-limiting\n", 6}}) {
    EXPECT_FALSE(passes(second_core + replaced(story(), wake, gap + wake))) << gap;
    EXPECT_EQ(json_of({"summary", "foreign"})["trace"]["lost_events"], lost) << gap;
  }
  EXPECT_FALSE(passes(story() + "Suppressed 9 messages from a.service\n"));
  EXPECT_FALSE(passes(header(12) + replaced(story(), wake, "[...]\n" + wake)));
  EXPECT_TRUE(passes(header(11) + replaced(story(), wake, "look here:\n" + wake)));
  EXPECT_TRUE(passes(replaced(story(), wake, marker + "world\n" + wake)));
  EXPECT_TRUE(passes("$ cat trace\n" + story() + "Mar 03 10:15:00 board systemd[1]: Stopped a.service.\n"));
}

TEST_F(ImportWrapped, AThreadOutsideThePidNamespaceKeepsItsStacks) {
  const auto leaves = [](int local, double time, const char* from, const char* to) {
    return fmt::format(
        "app {} [000] {:.6f}: sched:sched_switch: {} [120] S ==> {} [120]\n"
        "\t          401136 wait (/opt/app)\n\n",
        local, time, from, to);
  };
  const Json trace = summary_of(
      leaves(1, 1.001, "app:500", "host:600") + leaves(0, 1.002, "host:600", "swapper/0:0") +
      leaves(0, 1.003, "swapper/0:0", "app:500") + leaves(1, 1.004, "app:500", "host:600"))["trace"];
  EXPECT_EQ(trace["samples"], 3) << "all but the idle task's";
}

TEST_F(ImportWrapped, AnEventOfTwoInstancesCountsOnceAlsoInALog) {
  std::string text = "cpus=1\n";
  const std::string once = story();
  for (const std::string_view row : split(once, '\n')) {
    if (!row.empty()) text += fmt::format("       {0}\nextra: {0}\n", row);
  }
  for (const char* form : {"LINE", "Mar 03 10:15:NN board tracer[9NN]: LINE", "2025-03-03T10:15:NNZ LINE"}) {
    expect_the_story(logged(text, form));
    EXPECT_EQ(json_of({"summary", "foreign"})["trace"]["switches"], 9) << form;
  }
}

TEST_F(ImportWrapped, OtherSpacesCommasAndFlagsChangeNothing) {
  for (const char* name : {"trace", "report-raw", "report-plugins", "perf-script"}) {
    ASSERT_EQ(
        shell(fmt::format("zstd -dc " FIXTURES "/at-once/{}.txt.zst | grep -v '^#' | head -300 >plain", name))
            .status,
        0);
    const Json clean = json_of({"summary", "plain"});
    for (const char* change : {"unexpand -a", "tr ' ' '\\t'", "tr -s ' ' '\\t'", "sed 's/ /\xc2\xa0/g'",
                               R"(sed -E 's/([0-9])\.([0-9]{6,9}:)/\1,\2/')", "iconv -t UTF-16"}) {
      EXPECT_EQ(Json::parse(shell(change + std::string(" <plain | $0 summary - --format json")).out), clean)
          << name << ' ' << change;
    }
  }
  expect_the_story(replaced(story(), "] d..2.", "]-0x1"));
  write_file("foreign", replaced(replaced(story(), woken(7, 10, 20), woken(7, 10, 20, "waking", 0, "-0x9")),
                                 "] -", "]-"));
  EXPECT_THAT(json_of({"timeline", "foreign"}).dump(), HasSubstr(R"("waker_kind":"interrupt")"));
}

TEST_F(ImportWrapped, Utf16KeepsEveryCharacterOfAName) {
  write_file("plain", replaced(story(), "=app", "=\xc3\xa4\xf0\x9f\x8e\xb5"));
  ASSERT_EQ(shell("iconv -f UTF-8 -t UTF-16BE plain >wide").status, 0);
  EXPECT_EQ(app_in(read_file(path("wide")))["name"], "\xc3\xa4\xf0\x9f\x8e\xb5");
}

TEST_F(ImportWrapped, CutTextIsKnownAsSuch) {
  const std::string last = switched(30, 0, "R", 20);
  for (std::size_t size = 1; size < last.size() - 1; size += size + 12 < last.size() ? 11 : 1)
    EXPECT_EQ(summary_of(story() + last.substr(0, size))["trace"]["complete"], false) << last.substr(0, size);
  const std::string page = "<html>\n<script class=\"trace-data\" type=\"application/text\">\n" + story();
  for (const std::string& cut : {header(12) + story(), page}) {
    EXPECT_EQ(summary_of(cut)["trace"]["complete"], false) << cut;
    EXPECT_NE(schedwhy({"check", "foreign", "--max-queue", "1s"}).status, 0);
    EXPECT_THAT(schedwhy({"summary", "foreign"}).out, HasSubstr("losses unknown; cut short"));
    EXPECT_THAT(schedwhy({"export", "foreign", "--to-format", "html", "-o", "-"}).out,
                HasSubstr(R"("lost": null)"));
  }
  for (const std::string& whole : {header(11) + story(), story() + last.substr(0, last.size() - 1),
                                   story() + "pi@board:~ $ ", page + "</script>"})
    EXPECT_EQ(summary_of(whole)["trace"]["complete"], true) << whole;
}

TEST_F(ImportWrapped, TheLastStackCounts) {
  for (const std::size_t missing : {0, 1, 8}) {
    write_file("foreign", kStacks.substr(0, kStacks.size() - missing));
    const Json trace = json_of({"report", "foreign"})["trace"];
    EXPECT_EQ((Json{trace["samples"], trace["complete"]}), (Json{3, missing < 8}));
  }
}

TEST_F(ImportWrapped, NoneLostIsSaidOnlyWhereALossWouldShow) {
  const auto lost_in = [&](const std::string& text) { return summary_of(text)["trace"].at("lost_events"); };
  const std::string wake = woken(13, 10, 20);
  EXPECT_EQ(lost_in("Monday's trace\n" + story() + "Regards\n"), 0);
  EXPECT_EQ(lost_in(replaced(story(), wake, wake.substr(0, 80) + "\n")), 1);
  EXPECT_GT(named(json_of({"summary", "foreign"})["threads"], "app")["unknown_ns"], 0);
  EXPECT_EQ(lost_in(header(30624) + story()), nullptr) << "Perfetto's made-up header";
  EXPECT_EQ(lost_in(header(11) + story() + header(1) + switched(900, 0, "R", 20)), 1) << "two recordings";

  const std::string script =
      "swapper 0 [000] 1.000000: sched:sched_switch: swapper/0:0 [120] R ==> app:10 [120]\n"
      "app 10 [000] 1.002000: sched:sched_switch: app:10 [120] S ==> swapper/0:0 [120]\n";
  EXPECT_EQ(lost_in(script + "app 10 [000] 1.003000: PERF_RECORD_LOST lost 5\n"), 5);
  EXPECT_EQ(lost_in(script), nullptr);
  EXPECT_THAT(schedwhy({"summary", "foreign"}).out, HasSubstr("losses unknown"));
  for (const char* format : {"schedwhy", "ftrace"}) {
    ASSERT_EQ(schedwhy({"export", "foreign", "--to-format", format, "-o", format}).status, 0);
    EXPECT_EQ(json_of({"summary", format})["trace"].at("lost_events"), nullptr) << format;
  }
}

class ImportPacked : public ImportText {
 protected:
  void SetUp() override {
    for (const char* tool : {"xz", "bzip2", "zip"}) {
      if (!has(tool)) GTEST_SKIP() << tool << " is not installed";
    }
    write_file("plain", story());
    write_file("README", "Recorded on Monday.\n");
  }
};

TEST_F(ImportPacked, ReadsLikeThePlainFileByNameAndFromAPipe) {
  for (const char* file : {"plain", FIXTURES "/at-once/trace.dat", FIXTURES "/at-once/trace.schedwhy"}) {
    const Json plain = json_of({"summary", file});
    for (const char* pack :
         {"xz -0 <t", "bzip2 <t", "zip -q - README t", "tar cz t README", "gzip -f t; zip -q - t.gz README",
          "xz -0f t; bzip2 -kf README; tar c README.bz2 t.xz", "tar czf t.tgz t README; zip -q - t.tgz"}) {
      ASSERT_EQ(shell(fmt::format("cat {} >t; {} >packed", file, pack)).status, 0);
      EXPECT_EQ(json_of({"summary", "packed"}), plain) << file << ' ' << pack;
      EXPECT_EQ(Json::parse(shell("cat packed | $0 summary - --format json").out), plain)
          << file << ' ' << pack;
    }
  }
}

TEST_F(ImportPacked, ReadsAFolderOfCtf) {
  const std::string folder = SAMPLES "/ctf/lttng-tracefile-rotation";
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << "the public samples are not here";
  ASSERT_EQ(shell("tar czf packed -C " + folder + " .").status, 0);
  EXPECT_EQ(json_of({"summary", "packed"}), json_of({"summary", folder}));
}

TEST_F(ImportPacked, ACutOneGivesWhatIsThere) {
  for (const char* pack : {"xz -0", "bzip2 -1", "zip -q"}) {
    ASSERT_EQ(shell(fmt::format("zstd -dc " FIXTURES
                                "/at-once/report-raw.txt.zst | {} >packed; truncate -s -2000 packed",
                                pack))
                  .status,
              0);
    const Json trace = json_of({"summary", "packed"})["trace"];
    EXPECT_EQ(trace["complete"], false) << pack;
    EXPECT_GT(trace["switches"], 100) << pack;
  }
}

TEST_F(ImportPacked, RefusesWithTheCause) {
  for (const auto& [pack, words] : std::vector<std::pair<std::string, std::string>>{
           {"cp plain other; zip -q - plain other", "several traces, such as plain and other"},
           {"xz -kf plain; zip -q - plain plain.xz", "several traces, such as plain and plain.xz"},
           {"xz <plain | head -c 30 >cut.xz; tar c cut.xz", "cannot be unpacked"},
           {"tar cf a plain; tar cf b a; tar cf c b; tar cf d c; tar c d", "over 4 deep"},
           {"truncate -s 40M zeros; zip -q z.zip zeros; tar c z.zip plain", "unpacks to over 200 times"},
           {"zip -q - README", "none of the files in it is a trace"},
           {"zip -q -P secret - plain", "cannot be unpacked"},
           {"xz <plain | head -c 30", "cannot be unpacked"},
           {"yes | head -c 40M | tr y ' ' | tr '\\n' ' ' | xz -0", "unpacks to over 200 times"},
           {"truncate -s 40M zeros; zip -q - zeros plain", "unpacks to over 200 times"}}) {
    const Outcome outcome = shell(pack + " | $0 summary -");
    EXPECT_EQ(outcome.status, 1) << pack;
    EXPECT_THAT(outcome.err, HasSubstr(words)) << pack;
  }
}

}  // namespace
}  // namespace schedwhy::test::ftrace_lines
