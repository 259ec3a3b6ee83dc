#pragma once

#include <gmock/gmock.h>

#include <filesystem>

#include "support/process.hpp"

namespace schedwhy::test {

// A test with a folder of its own that any user can write to. The programs are copies in that folder, so
// they also work for a user who cannot reach the build.
class ScratchTest : public ::testing::Test {
 protected:
  ScratchTest();
  ~ScratchTest() override;

  std::string path(const std::string& name) const { return folder_ / name; }
  std::string read_file(const std::string& name) const;
  void write_file(const std::string& name, std::string_view bytes) const;

  // Runs in the folder, as `launch_` says.
  Outcome schedwhy(const Words& arguments) const { return run(Words{binary_} + arguments, launch_); }
  // The parsed output of a command that must succeed, with --format json added.
  Json json_of(const Words& arguments) const;

  std::filesystem::path folder_;
  std::string binary_;
  std::string workload_;
  Launch launch_;
};

// The one element of an array whose `key` has this value. Throws if there is none, or more than one.
Json only(const Json& rows, const std::string& key, const Json& value);
inline Json named(const Json& rows, const std::string& name) { return only(rows, "name", name); }

// The states that are not null, added up.
std::int64_t sum_of_states(const Json& thread);

}  // namespace schedwhy::test
