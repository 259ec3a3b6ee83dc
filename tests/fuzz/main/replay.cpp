// Runs saved inputs without libFuzzer. Each file's folder is named after its target.
#include <cstdio>
#include <filesystem>

#include "fuzz/targets.hpp"
#include "sys/files.hpp"

int main(int argc, char** argv) {
  for (const char* name : std::span(argv + 1, argc - 1)) {
    std::fprintf(stderr, "== %s\n", name);
    const std::string target = std::filesystem::path(name).parent_path().filename();
    schedwhy::fuzz::find_target(target)(schedwhy::read_small_file(name).value());
  }
  return argc > 1 ? 0 : 2;
}
