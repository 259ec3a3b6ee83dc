#pragma once

#include <cstdint>
#include <ctime>
#include <optional>
#include <string>
#include <unordered_map>

namespace schedwhy::process {

// What columns need to know of the machine. Each fact is looked up once, when it is first asked for.
class Host {
 public:
  // For an id without a name, these return the number.
  const std::string& user_name(std::uint32_t uid);
  const std::string& group_name(std::uint32_t gid);
  // Returns a name like "pts/3", or an empty one if there is no terminal.
  const std::string& terminal_name(std::int64_t device);

  // These two return nullopt if /proc is mounted to show only processes.
  std::optional<std::int64_t> memory_bytes();
  std::optional<std::time_t> boot_time();
  int pid_digits();

 private:
  std::unordered_map<std::uint32_t, std::string> users_;
  std::unordered_map<std::uint32_t, std::string> groups_;
  std::unordered_map<std::int64_t, std::string> terminals_;
  std::optional<std::int64_t> memory_bytes_;
  std::optional<std::int64_t> boot_time_;
  int pid_digits_ = 0;
};

// These take a name or a number.
std::optional<std::uint32_t> find_user(const std::string& name);
std::optional<std::uint32_t> find_group(const std::string& name);

}  // namespace schedwhy::process
