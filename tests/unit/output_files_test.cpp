// No writer destroys an input, a file that it did not write, or one that another run is writing.
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <csignal>
#include <list>

#include "sys/output_file.hpp"
#include "unit/game_story.hpp"

namespace schedwhy::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

// Each of these writes the file "out". The proc source needs no privilege.
const Words kRecord{"record", "--source", "proc", "-o", "out", "--", "true"};
const Words kCheck{"check", "--source", "proc", "--cores", "0", "-o", "out", "--", "true"};
const Words kStat{"stat", "--source", "proc", "-o", "out", "--", "true"};

Words export_as(const std::string& format, const std::string& input = "trace.schedwhy") {
  return {"export", input, "--to-format", format, "-o", "out"};
}

// Makes the kernel answer as it does for a file system without extended attributes, O_TMPFILE and
// RENAME_NOREPLACE.
void act_as_a_plain_file_system() {
  sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fgetxattr, 1, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fsetxattr, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOTSUP),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[2])),
      BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_TMPFILE & ~O_DIRECTORY, 0, 5),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOTSUP),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_renameat2, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[4])),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  const sock_fprog program{static_cast<unsigned short>(std::size(rules)), rules};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
    _exit(125);
}

class OutputFiles : public GameTest {
 protected:
  // Each regular file of the folder, with its content.
  std::map<std::string, std::string> files() const {
    std::map<std::string, std::string> found;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
      if (entry.is_regular_file()) found[entry.path().filename()] = read_file(entry.path().filename());
    }
    return found;
  }

  void expect_written(const Words& command) const {
    const Outcome outcome = schedwhy(command);
    // The proc source cannot decide a limit, so check never passes here.
    EXPECT_EQ(outcome.status, command == kCheck ? 1 : 0) << outcome.err;
    EXPECT_THAT(outcome.err, Not(HasSubstr("Will not")));
    EXPECT_NE(read_file("out"), "");
  }

  void expect_refused(const Words& command, const std::string& reason) const {
    const auto before = files();
    const Outcome outcome = schedwhy(command);
    EXPECT_EQ(outcome.status, 1) << testing::PrintToString(command);
    EXPECT_THAT(outcome.err, HasSubstr(reason)) << testing::PrintToString(command);
    EXPECT_TRUE(files() == before) << testing::PrintToString(command);
  }

  void remove_outputs() const {
    for (const auto& [name, content] : files()) {
      if (name.starts_with("out")) fs::remove(path(name));
    }
  }

  // Starts recorders that all write trace.schedwhy, and expects each to find its own trace where it says.
  void expect_each_recorder_keeps_its_trace() const {
    std::list<Process> recorders;
    for (int i = 0; i < 5; ++i) {
      // A recorder that ends before the next has started is a mere repeat, so they all wait for the last.
      const std::string script = "touch began-$0; until [ $(ls began-* | wc -l) = 5 ]; do sleep 0.01; done";
      recorders.emplace_back(
          Words{binary_, "record", "--source", "proc", "sh", "-c", script, std::to_string(i)}, launch_);
    }
    std::vector<Outcome> outcomes;
    for (Process& recorder : recorders) outcomes.push_back(recorder.wait());
    for (std::size_t i = 0; i < outcomes.size(); ++i) {
      const std::string& said = outcomes[i].err;
      ASSERT_EQ(outcomes[i].status, 0) << said;
      const std::size_t start = said.find("trace", said.find("Saved"));
      const std::string name = said.substr(start, said.find_first_of(" \n", start) - start);
      EXPECT_EQ(json_of({"summary", name})["trace"]["command"].back(), std::to_string(i)) << said;
      if (name != "trace.schedwhy") EXPECT_THAT(said, HasSubstr("this run writes " + name));
    }
    EXPECT_EQ(json_of({"summary", "trace.schedwhy.old"})["trace"]["source"], "story");
  }

  const std::vector<Words> writers_{kRecord, kCheck, kStat, export_as("csv")};
};

TEST_F(OutputFiles, AUsersFileIsRefused) {
  write_file("out", "notes\n");
  for (const Words& writer : writers_) expect_refused(writer, "Will not replace out, which is not marked");
  write_file("schedwhy.1", "notes\n");
  expect_refused({"man", "--into", "."}, "Will not replace ./schedwhy.1");
}

TEST_F(OutputFiles, AFileThatTheCommandIsYetToCreateIsRefused) {
  fs::create_directory_symlink(".", path("here"));
  for (const Words& writer : {kRecord, kCheck, kStat}) {
    for (const char* word : {"./out", "here/out", "--output=./out"})
      expect_refused(writer + Words{word}, "Will not write out, which the command names too");
  }
  fs::create_directory(path("other"));
  expect_written(kRecord + Words{"other/out"});
}

Words with_script(Words writer, const std::string& script) {
  writer.pop_back();
  return writer + Words{"sh", "-c", "until [ -e out ]; do sleep 0.01; done; " + script};
}

TEST_F(OutputFiles, ATraceThatTheCommandRemovesOrReplacesIsSavedAgain) {
  for (const Words& writer : {kRecord, kCheck}) {
    EXPECT_THAT(schedwhy(with_script(writer, "rm out")).err, HasSubstr("saved again as out."));
    EXPECT_EQ(json_of({"summary", "out"})["trace"]["complete"], true);
    remove_outputs();
    EXPECT_THAT(schedwhy(with_script(writer, "echo result >new; mv new out")).err,
                HasSubstr("saved again as out-2."));
    EXPECT_EQ(read_file("out"), "result\n");
    EXPECT_EQ(json_of({"summary", "out-2"})["trace"]["complete"], true);
    remove_outputs();
  }
}

TEST_F(OutputFiles, ATraceWhoseFolderIsRemovedGoesToTheCurrentOne) {
  fs::create_directory(path("build"));
  const Outcome outcome = schedwhy({"record", "--source", "proc", "-o", "build/out", "sh", "-c",
                                    "until [ -e build/out ]; do sleep 0.01; done; rm -r build"});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(json_of({"summary", "out"})["trace"]["complete"], true);
}

TEST_F(OutputFiles, ATraceThatTheCommandWritesIntoIsAFailure) {
  for (const Words& writer : {kRecord, kCheck}) {
    for (const char* script : {"seq 3 >out", "seq 9999 >out", "seq 9999 >>out", "seq 3 1<>out"}) {
      const Outcome outcome = schedwhy(with_script(writer, script));
      EXPECT_EQ(outcome.status, 1) << script;
      EXPECT_THAT(outcome.err, HasSubstr("has written into out")) << script;
      EXPECT_THAT(outcome.err, Not(HasSubstr("is kept"))) << script;
      remove_outputs();
    }
  }
}

TEST_F(OutputFiles, AnExportReplacesItsOwnFileButNotTheSameBytesFromElsewhere) {
  for (const char* format : {"html", "svg", "perfetto", "chrome", "ftrace", "trace-dat", "csv", "sqlite"}) {
    SCOPED_TRACE(format);
    for (int run = 0; run < 3; ++run) expect_written(export_as(format));
    EXPECT_EQ(files().size(), 3U);  // the input, out and out.old
    const std::string bytes = read_file("out");
    remove_outputs();
    write_file("out", bytes);
    expect_refused(export_as(format), "not marked as written by schedwhy export");
    remove_outputs();
  }
}

TEST_F(OutputFiles, ACommandCanBeRepeatedAndCanFillAnEmptyFile) {
  for (const Words& writer : writers_) {
    write_file("out", "");
    expect_written(writer);
    EXPECT_FALSE(fs::exists(path("out.old")));
    expect_written(writer);
    const std::string second = read_file("out");
    expect_written(writer);
    if (writer != kStat) EXPECT_EQ(read_file("out.old"), second);
    EXPECT_EQ(files().size(), writer == kStat ? 2U : 3U);
    remove_outputs();
  }
}

TEST_F(OutputFiles, AnotherCommandsFileAndAnEditedOneAreRefused) {
  const std::vector<Words> writers{kRecord, kStat, export_as("csv")};
  for (const Words& first : writers) {
    expect_written(first);
    for (const Words& second : writers) {
      if (second != first) expect_refused(second, "Will not replace out");
    }
    remove_outputs();
  }
  for (const Words& writer : {kStat, export_as("csv")}) {
    expect_written(writer);
    write_file("out", read_file("out") + "my remarks\n");
    expect_refused(writer, "has changed since");
    remove_outputs();
  }
}

TEST_F(OutputFiles, AUsersFileAtOldStaysAndTheEarlierFileGoesBesideIt) {
  for (const Words& writer : {kRecord, export_as("csv")}) {
    write_file("out.old", "notes\n");
    expect_written(writer);
    expect_written(writer);
    const std::string second = read_file("out");
    EXPECT_THAT(schedwhy(writer).err, HasSubstr("The earlier out is kept as out.old.1"));
    EXPECT_EQ(read_file("out.old"), "notes\n");
    EXPECT_EQ(read_file("out.old.1"), second);
    EXPECT_FALSE(fs::exists(path("out.old.2")));
    remove_outputs();
  }
}

TEST_F(OutputFiles, AnInputStaysUnderAnyName) {
  expect_written(export_as("schedwhy"));
  fs::create_hard_link(path("out"), path("hard"));
  fs::create_symlink("out", path("soft"));
  for (const char* name : {"out", "./out", "hard", "soft"})
    expect_refused(export_as("csv", name), "is an input");
  EXPECT_THAT(run({"sh", "-c", "$0 export - --to-format csv -o out <out", binary_}, launch_).err,
              HasSubstr("is this command's stdin"));

  expect_written(export_as("schedwhy"));
  const std::string input = read_file("out.old");
  expect_written(export_as("csv", "out.old"));
  EXPECT_EQ(read_file("out.old"), input);

  expect_refused({"record", "--source", "proc", "cat", "trace.schedwhy"}, "is an input");
  write_file("script.sh", "");
  expect_refused({"stat", "-o", "script.sh", "sh", "script.sh"}, "is an input");
  remove_outputs();
  for (int run = 0; run < 2; ++run) expect_written(kRecord + Words{"out"});
}

TEST_F(OutputFiles, RecordingsAndConvertedTracesMakeWayForEachOtherAndAreKept) {
  for (int run = 0; run < 2; ++run) expect_written(kRecord);
  const std::string older = read_file("out.old");
  const std::string newer = read_file("out");
  EXPECT_THAT(schedwhy(export_as("schedwhy", "out.old")).err, HasSubstr("is kept as out.old.1"));
  EXPECT_EQ(read_file("out.old"), older);
  const std::string converted = read_file("out");
  for (int run = 0; run < 3; ++run) expect_written(kRecord);
  EXPECT_EQ(read_file("out.old.1"), newer);
  EXPECT_EQ(read_file("out.old.2"), converted);
}

TEST_F(OutputFiles, NothingIsWrittenIntoACtfTraceThatIsRead) {
  fs::create_directories(path("session/kernel"));
  write_file("session/kernel/metadata", "/* CTF 1.8 */");
  const OutputRules rules{.writer = "export", .inputs = {path("session")}};
  const Result<OutputFile> inside = OutputFile::create(path("session/kernel/out"), std::nullopt, rules);
  ASSERT_FALSE(inside);
  EXPECT_THAT(inside.error().message, HasSubstr("would become a part of the input"));
  EXPECT_TRUE(OutputFile::create(path("session/out"), std::nullopt, rules));
}

TEST_F(OutputFiles, APipeIsRefusedWithoutBeingOpened) {
  ASSERT_EQ(mkfifo(path("out").c_str(), 0600), 0);
  for (const Words& writer : writers_) expect_refused(writer, "not a regular file");
  EXPECT_TRUE(fs::is_fifo(path("out")));
}

TEST_F(OutputFiles, AFailedRunLeavesTheEarlierFile) {
  expect_written(kStat);
  expect_refused({"stat", "-o", "out", "no-such-command"}, "command not found");
  const auto before = files();
  EXPECT_EQ(schedwhy({"stat", "-o", "out", "sh", "-c", "sleep 0.1; kill -9 $PPID"}).status, 128 + SIGKILL);
  EXPECT_TRUE(files() == before);
  remove_outputs();
  expect_written(export_as("csv"));
  expect_refused(export_as("folded"), "stacks");
}

TEST_F(OutputFiles, AFileThatAppearsDuringTheRunStays) {
  const Outcome outcome = schedwhy({"stat", "-o", "out", "sh", "-c", "echo notes >out"});
  EXPECT_THAT(outcome.err, HasSubstr("this run writes out-2"));
  EXPECT_EQ(read_file("out"), "notes\n");
  EXPECT_THAT(read_file("out-2"), HasSubstr("task-clock"));
}

TEST_F(OutputFiles, RecordersAtOnceEachKeepTheirTrace) { expect_each_recorder_keeps_its_trace(); }

TEST_F(OutputFiles, ARunThatEndsFirstKeepsItsNameFromOneThatHadStarted) {
  OutputRules rules{.writer = "export", .free_path = [this] { return Result(path("other")); }};
  Result<OutputFile> slow = OutputFile::create(path("out"), std::nullopt, rules);
  expect_written(export_as("csv"));
  ASSERT_TRUE(slow && slow->publish());
  EXPECT_EQ(slow->path(), path("other"));
  EXPECT_THAT(read_file("out"), StartsWith("host,"));
}

TEST_F(OutputFiles, APlainFileSystemLosesNothingEither) {
  launch_.before_exec = act_as_a_plain_file_system;
  write_file("out", "notes\n");
  expect_refused(kRecord, "Will not replace out");
  EXPECT_THAT(schedwhy(kStat).err, HasSubstr("cannot trace to its writer"));
  const std::string counts = read_file("out");
  expect_written(export_as("csv"));
  EXPECT_EQ(read_file("out.old.1"), "notes\n");
  EXPECT_EQ(read_file("out.old.2"), counts);
  remove_outputs();

  for (int run = 0; run < 3; ++run) expect_written(kRecord);
  EXPECT_EQ(files().size(), 3U);
  expect_each_recorder_keeps_its_trace();
}

}  // namespace
}  // namespace schedwhy::test
