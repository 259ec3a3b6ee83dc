#include "process/host.hpp"

#include <fmt/core.h>
#include <grp.h>
#include <pwd.h>
#include <sys/sysmacros.h>

#include "base/strings.hpp"
#include "process/parsing.hpp"
#include "sys/files.hpp"

namespace schedwhy::process {
namespace {

std::int64_t number_after(const char* file, std::string_view key) {
  const std::string text = read_small_file(file).value_or("");
  std::string_view value = find_line(text, key).value_or("");
  return take_number(value);
}

std::string name_of_terminal(std::uint32_t device) {
  constexpr unsigned kConsoles = 4;
  constexpr unsigned kFirstSerial = 64;
  constexpr unsigned kPseudoTerminals = 136;
  const unsigned kind = major(device);
  const unsigned number = minor(device);
  if (device == 0) return {};
  if (kind == kPseudoTerminals) return fmt::format("pts/{}", number);
  if (kind == kConsoles)
    return number < kFirstSerial ? fmt::format("tty{}", number)
                                 : fmt::format("ttyS{}", number - kFirstSerial);
  const std::string facts =
      read_small_file(fmt::format("/sys/dev/char/{}:{}/uevent", kind, number)).value_or("");
  const auto name = find_line(facts, "DEVNAME=");
  return name ? std::string(*name) : fmt::format("{},{}", kind, number);
}

}  // namespace

const std::string& Host::user_name(std::uint32_t uid) {
  const auto [place, is_new] = users_.try_emplace(uid);
  if (is_new) {
    const passwd* entry = getpwuid(uid);
    place->second = entry != nullptr ? entry->pw_name : std::to_string(uid);
  }
  return place->second;
}

const std::string& Host::group_name(std::uint32_t gid) {
  const auto [place, is_new] = groups_.try_emplace(gid);
  if (is_new) {
    const group* entry = getgrgid(gid);
    place->second = entry != nullptr ? entry->gr_name : std::to_string(gid);
  }
  return place->second;
}

const std::string& Host::terminal_name(std::int64_t device) {
  const auto [place, is_new] = terminals_.try_emplace(device);
  if (is_new) place->second = name_of_terminal(static_cast<std::uint32_t>(device));
  return place->second;
}

std::optional<std::int64_t> Host::memory_bytes() {
  if (!memory_bytes_) memory_bytes_ = 1024 * number_after("/proc/meminfo", "MemTotal:");
  return memory_bytes_ > 0 ? memory_bytes_ : std::nullopt;
}

std::optional<std::time_t> Host::boot_time() {
  if (!boot_time_) {
    const std::string text = read_small_file("/proc/stat").value_or("");
    boot_time_ = parse_number<std::int64_t>(find_line(text, "btime ").value_or("")).value_or(-1);
  }
  return boot_time_ >= 0 ? std::optional(static_cast<std::time_t>(*boot_time_)) : std::nullopt;
}

int Host::pid_digits() {
  if (pid_digits_ == 0) {
    const std::string limit = read_small_file("/proc/sys/kernel/pid_max").value_or("");
    // This is the width of the kernel's default pid_max, 32768.
    constexpr int kFewestDigits = 5;
    pid_digits_ = std::max(static_cast<int>(trim(limit).size()), kFewestDigits);
  }
  return pid_digits_;
}

std::optional<std::uint32_t> find_user(const std::string& name) {
  if (const auto number = parse_number<std::uint32_t>(name)) return number;
  const passwd* entry = getpwnam(name.c_str());
  return entry != nullptr ? std::optional(entry->pw_uid) : std::nullopt;
}

std::optional<std::uint32_t> find_group(const std::string& name) {
  if (const auto number = parse_number<std::uint32_t>(name)) return number;
  const group* entry = getgrnam(name.c_str());
  return entry != nullptr ? std::optional(entry->gr_gid) : std::nullopt;
}

}  // namespace schedwhy::process
