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
  // The number, for an id without a name.
  const std::string& user_name(std::uint32_t uid);
  const std::string& group_name(std::uint32_t gid);
  // "pts/3". Empty for no terminal.
  const std::string& terminal_name(std::int64_t device);

  // These two are empty where /proc shows nothing but processes.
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

// From a name or a number.
std::optional<std::uint32_t> find_user(const std::string& name);
std::optional<std::uint32_t> find_group(const std::string& name);

}  // namespace schedwhy::process
