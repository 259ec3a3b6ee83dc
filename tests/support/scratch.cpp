#include "support/scratch.hpp"

#include <fstream>

#include "sys/files.hpp"

namespace schedwhy::test {

namespace fs = std::filesystem;

ScratchTest::ScratchTest() {
  std::string pattern = "/tmp/schedwhy-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make a folder");
  folder_ = pattern;
  fs::permissions(folder_, fs::perms::all);
  launch_.folder = folder_;

  const fs::path built = fs::read_symlink("/proc/self/exe").parent_path();
  fs::create_directory(folder_ / "bin");
  binary_ = folder_ / "bin/schedwhy";
  workload_ = folder_ / "bin/workload";
  fs::copy_file(built / "../schedwhy", binary_);
  fs::copy_file(built / "workload", workload_);
  for (const std::string& item : {path("bin"), binary_, workload_}) fs::permissions(item, fs::perms(0755));
}

ScratchTest::~ScratchTest() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

std::string ScratchTest::read_file(const std::string& name) const {
  return read_small_file(path(name)).value_or("");
}

void ScratchTest::write_file(const std::string& name, std::string_view bytes) const {
  std::ofstream(path(name), std::ios::binary) << bytes;
}

Json ScratchTest::json_of(const Words& arguments) const {
  const Outcome outcome = schedwhy(arguments + Words{"--format", "json"});
  if (outcome.status != 0)
    throw std::runtime_error("status " + std::to_string(outcome.status) + ": " + outcome.err);
  return outcome.json();
}

Json only(const Json& rows, const std::string& key, const Json& value) {
  std::vector<Json> found;
  for (const Json& row : rows) {
    if (row.contains(key) && row[key] == value) found.push_back(row);
  }
  if (found.size() == 1) return found.front();
  throw std::runtime_error(std::to_string(found.size()) + " rows have " + key + " = " + value.dump() +
                           " in " + rows.dump().substr(0, 3000));
}

std::int64_t sum_of_states(const Json& thread) {
  std::int64_t sum = 0;
  for (const char* key :
       {"running_ns", "queued_ns", "sleeping_ns", "blocked_ns", "stopped_ns", "unknown_ns"}) {
    if (!thread.at(key).is_null()) sum += thread[key].get<std::int64_t>();
  }
  return sum;
}

}  // namespace schedwhy::test
