#include <elf.h>
#include <sys/stat.h>

#include <random>

#include "support/scratch.hpp"
#include "symbols/function_search.hpp"
#include "symbols/libraries.hpp"
#include "symbols/usdt.hpp"

namespace schedwhy::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

class Symbols : public ScratchTest {
 protected:
  Symbols() { fs::copy_file(built_ / "probed", path("probed")); }

  static ElfFile open(const std::string& file) { return std::move(*ElfFile::open(file)); }
  static SymbolTable symbols_of(const ElfFile& file, const std::string& debug_folder = "/usr/lib/debug") {
    const std::optional<ElfFile> debug = find_debug_file(file, debug_folder);
    return {file, debug ? &*debug : nullptr};
  }
  static Words entries(const SymbolTable& table, const char* name) {
    Words symbols;
    for (const FunctionSymbol& entry : find_function(table, name).entries) symbols.push_back(entry.name);
    return symbols;
  }
  void objcopy(const Words& arguments) const {
    ASSERT_EQ(run(Words{"objcopy"} + arguments, launch_).status, 0);
  }

  fs::path built_ = fs::read_symlink("/proc/self/exe").parent_path();
};

TEST_F(Symbols, EachCallPassesOneEntry) {
  const SymbolTable table = symbols_of(open(path("probed")));
  EXPECT_THAT(entries(table, "copied"),
              UnorderedElementsAre("copied", "copied.constprop.0", "copied.isra.0"));
  EXPECT_THAT(entries(table, "copied.cold"), ElementsAre("copied.cold"));
  EXPECT_THAT(entries(table, "split"), ElementsAre("split"));
  EXPECT_THAT(entries(table, "inlined"), ElementsAre("inlined.part.0"));
  EXPECT_THAT(entries(table, "Game::~Game"), ElementsAre("_ZN4GameD1Ev"));
  EXPECT_THAT(entries(table, "_ZN4Game6updateEv"), ElementsAre("_ZN4Game6updateEv"));
  EXPECT_THAT(entries(table, "library_tick"), IsEmpty());  // which it only imports
  EXPECT_TRUE(find_function(table, "split").split);
  EXPECT_FALSE(find_function(table, "copied").split);
  EXPECT_THAT(find_function(table, "Game::draw").signatures,
              ElementsAre("Game::draw(char const*)", "Game::draw(int)"));
}

TEST_F(Symbols, UsdtPlacesLieInTheirFunctionAndShareASemaphore) {
  const ElfFile file = open(path("probed"));
  const SymbolTable table = symbols_of(file);
  const std::vector<UsdtPlace> places = usdt_places(file);
  ASSERT_GE(places.size(), 2U);
  for (const UsdtPlace& place : places) {
    EXPECT_EQ(place.name, "game:frame");
    ASSERT_NE(table.containing(place.address), nullptr);
    EXPECT_EQ(table.containing(place.address)->name, "_Z11pass_probesb");
    EXPECT_EQ(place.semaphore, file.address_of_section(".probes"));
    EXPECT_TRUE(file.offset_of(place.semaphore, PF_W));
    EXPECT_FALSE(file.offset_of(place.semaphore, PF_X));
  }
  EXPECT_EQ(table.containing(0), nullptr);
}

TEST_F(Symbols, AStrippedFileGetsThemFromItsOwnDebugFile) {
  const std::uint64_t address = find_function(symbols_of(open(path("probed"))), "tick").entries.at(0).address;
  objcopy({"--only-keep-debug", "probed", "probed.debug"});
  objcopy({"--strip-all", "--add-gnu-debuglink=probed.debug", "probed"});
  const ElfFile file = open(path("probed"));
  const auto found = [&] {
    const SymbolTable table = symbols_of(file, path("debug"));
    const std::vector<FunctionSymbol> tick = find_function(table, "tick").entries;
    return !table.stripped() && tick.size() == 1 && tick[0].address == address;
  };
  EXPECT_TRUE(found());

  const fs::path by_id =
      folder_ / "debug/.build-id" / file.build_id().substr(0, 2) / (file.build_id().substr(2) + ".debug");
  fs::create_directories(by_id.parent_path());
  fs::rename(path("probed.debug"), by_id);
  EXPECT_TRUE(found());

  fs::copy_file(workload_, by_id, fs::copy_options::overwrite_existing);
  EXPECT_TRUE(symbols_of(file, path("debug")).stripped());
}

TEST_F(Symbols, FindsTheLibrariesThatTheLoaderWould) {
  const std::vector<ElfFile> libraries = LibrarySearch().libraries_of(open(built_ / "probed"));
  ASSERT_FALSE(libraries.empty());
  const auto named = [&](std::string_view name) {
    return std::ranges::find(libraries, name, &ElfFile::base_name);
  };
  ASSERT_NE(named("libprobed_library.so"), libraries.end());
  EXPECT_EQ(named("libprobed_library.so")->path(), built_ / "libprobed_library.so");
  ASSERT_NE(named("libm.so.6"), libraries.end());  // only libstdc++ needs it
  ASSERT_NE(named("libc.so.6"), libraries.end());

  const FunctionEntries waits = find_function(symbols_of(*named("libc.so.6")), "pthread_cond_wait");
  ASSERT_EQ(waits.entries.size(), 1U);
  EXPECT_FALSE(waits.entries[0].old_version);
}

TEST_F(Symbols, WhatIsNoProgramIsRefusedWithoutWaiting) {
  write_file("empty", "");
  write_file("text", "#!/bin/sh\n");
  ASSERT_EQ(mkfifo(path("pipe").c_str(), 0600), 0);
  for (const char* name : {"empty", "text", "pipe", "bin"})
    EXPECT_THAT(ElfFile::open(path(name)).error().message, HasSubstr("is not an ELF program"));
  EXPECT_EQ(ElfFile::open(path("missing")).error().code, ENOENT);
}

TEST_F(Symbols, DamageNeverLeadsOutsideTheFile) {
  objcopy({"--strip-debug", "probed"});
  const std::string whole = read_file("probed");
  std::mt19937 random(1);
  int opened = 0;
  for (int round = 0; round < 300; ++round) {
    std::string bytes = round % 10 == 0 ? whole.substr(0, random() % whole.size() + 1) : whole;
    // The headers and the tables are at the two ends.
    for (int i = 0; i < 40; ++i) {
      const std::size_t at = random() % std::min<std::size_t>(bytes.size(), 6000);
      bytes[i % 4 == 0 ? at : bytes.size() - 1 - at] = static_cast<char>(random());
    }
    write_file("damaged", bytes);
    const Result<ElfFile> file = ElfFile::open(path("damaged"));
    if (!file) continue;
    ++opened;
    const SymbolTable table = symbols_of(*file);
    EXPECT_EQ(function_names(table).size(), table.functions().size());
    for (const FunctionSymbol& function : table.functions())
      EXPECT_LT(file->offset_of(function.address, PF_X).value_or(0), bytes.size());
    for (const UsdtPlace& place : usdt_places(*file))
      EXPECT_LT(file->offset_of(place.semaphore, PF_W).value_or(0), bytes.size());
    for (const std::string& name : file->linkage().needed) EXPECT_LT(name.size(), bytes.size());
  }
  EXPECT_GT(opened, 150);
}

}  // namespace
}  // namespace schedwhy::test
