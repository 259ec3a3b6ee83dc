#include <gmock/gmock.h>
#include <sys/syscall.h>

#include "base/nearest_names.hpp"
#include "capture/probes/request.hpp"
#include "capture/probes/syscall.hpp"
#include "symbols/function_name.hpp"
#include "sys/memory_maps.hpp"

namespace schedwhy {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::string parsed(MarkOrigin origin, std::string_view text) {
  const Result<ProbeRequest> request = ProbeRequest::parse(origin, text);
  if (!request) return "refused";
  return request->binary + " | " + request->name +
         (request->kind == MarkKind::frame_start ? " | start" : " | end");
}

TEST(ProbeRequest, TellsTheBinaryFromTheColonsOfAName) {
  using enum MarkOrigin;
  EXPECT_EQ(parsed(function, "tick"), " | tick | start");
  EXPECT_EQ(parsed(function, "Game::update(std::string)@end"), " | Game::update(std::string) | end");
  EXPECT_EQ(parsed(function, "./a:b/me@x/game:Game::update"), "./a:b/me@x/game | Game::update | start");
  EXPECT_EQ(parsed(function, "name[abi:cxx11]"), " | name[abi:cxx11] | start");
  EXPECT_EQ(parsed(usdt, "game:frame"), " | game:frame | end");
  EXPECT_EQ(parsed(usdt, "libc.so.6:libc:setjmp@start"), "libc.so.6 | libc:setjmp | start");
  EXPECT_EQ(parsed(syscall, "getppid"), " | getppid | end");
  for (const char* text : {"", "@end", "game:", ":tick", "tick@"})
    EXPECT_EQ(parsed(function, text), "refused");
  for (const char* text : {"frame", "game:", ":frame", "a::b", ":a:b"})
    EXPECT_EQ(parsed(usdt, text), "refused");
}

TEST(ProbeRequest, KnowsThisArchitecturesSystemCalls) {
  EXPECT_EQ(*find_syscall("getppid"), SYS_getppid);
  EXPECT_EQ(*find_syscall("clock_nanosleep"), SYS_clock_nanosleep);
  EXPECT_EQ(*find_syscall("470"), 470);
  EXPECT_THAT(find_syscall("sched_yeild").error().message, testing::HasSubstr("'sched_yield'"));
}

TEST(NearestNames, RanksSlipsThenScopesThenParts) {
  const std::vector<std::string> names{"update_all", "Game::update", "main", "udpate", "Update", "Update"};
  EXPECT_THAT(nearest_names("update", names), ElementsAre("Update", "Game::update", "udpate", "update_all"));
  EXPECT_THAT(nearest_names("update", names, 1), ElementsAre("Update"));
  EXPECT_THAT(nearest_names("render", names), IsEmpty());
  EXPECT_EQ(did_you_mean({"a", "b", "c"}), " Did you mean 'a', 'b' or 'c'?");
  EXPECT_EQ(did_you_mean({}), "");
}

void expect_names(const char* symbol, const std::vector<const char*>& right,
                  const std::vector<const char*>& wrong) {
  const FunctionName name = FunctionName::of(symbol);
  for (const char* typed : right) EXPECT_TRUE(name.answers_to(typed)) << name.signature() << " " << typed;
  for (const char* typed : wrong) EXPECT_FALSE(name.answers_to(typed)) << name.signature() << " " << typed;
}

TEST(FunctionName, AnswersToWhatAProgrammerWouldWrite) {
  expect_names("f", {"f", "f()"}, {"float", "f(int)"});
  expect_names("_ZN4Game6updateEf", {"Game::update", "Game::update( float )"},
               {"update", "Game::up", "Game::update()", "Game::update(int)", "Game"});
  expect_names("_ZNK4Game4drawEPKcRKS_",
               {"Game::draw(const char*, const Game &)", "Game::draw(char const *, Game const&) const"},
               {"Game::draw(char*, Game&)"});
  expect_names("_ZN4Game4stepIiEEvT_", {"Game::step", "Game::step<int>", "Game::step(int)"},
               {"Game::step<long>"});
  expect_names("_ZN12_GLOBAL__N_14tickEv", {"tick", "tick(void)", "(anonymous namespace)::tick"}, {});
  expect_names("_Z4nameB5cxx11v", {"name", "name[abi:cxx11]()"}, {});
  expect_names("_ZN4GameclEi", {"Game::operator()", "Game::operator()(int)"}, {"Game::operator"});
  expect_names("_ZN4GamegtERKS_", {"Game::operator>"}, {"Game::operator<"});
  expect_names("_ZZ4mainENKUlvE_clEv", {"main::{lambda()#1}::operator()"}, {"main", "main()"});
  expect_names("_ZN4game6update17h0123456789abcdefE", {"game::update"}, {});
  expect_names("main.partial", {"main.partial"}, {"main"});
  expect_names("_Znonsense", {"_Znonsense"}, {});
}

TEST(FunctionName, SetsTheCompilersSuffixesApart) {
  const FunctionName name = FunctionName::of("_ZN4Game6updateEf.isra.0.cold");
  EXPECT_EQ(name.signature(), "Game::update(float)");
  EXPECT_EQ(name.clone, ".isra.0.cold");
}

TEST(FunctionName, StaysMangledWhereItWouldGrowWithoutEnd) {
  // Each argument is a pair of the one before.
  const auto doubling = [](std::string_view references) {
    std::string symbol = "_Z1f1a1pIS_S_E";
    for (const char last : references) symbol += std::string("S0_IS") + last + "_S" + last + "_E";
    return symbol;
  };
  EXPECT_EQ(demangle(doubling("1")), "f(a, p<a, a>, p<p<a, a>, p<a, a> >)");
  const std::string gigabytes = doubling("123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ");
  EXPECT_EQ(FunctionName::of(gigabytes).signature(), gigabytes);
}

TEST(MemoryMaps, KeepsTheFilesWhateverTheirNames) {
  const std::vector<FileMapping> mappings = parse_file_mappings(
      "7f0000001000-7f0000003000 r-xp 00002000 fe:01 4711      /opt/my game/lib.so (deleted)\n"
      "7f0000003000-7f0000004000 rw-p 00000000 00:00 0         [heap]\n");
  ASSERT_EQ(mappings.size(), 1U);
  const FileMapping& it = mappings.front();
  EXPECT_EQ(std::tuple(it.start, it.end, it.offset, it.inode, it.path),
            std::tuple(0x7f0000001000U, 0x7f0000003000U, 0x2000U, 4711U, "/opt/my game/lib.so"));
  EXPECT_TRUE(it.executable && it.deleted && !it.writable && !it.shared);
}

}  // namespace
}  // namespace schedwhy
