#pragma once

#include "record/privileged/deputy.hpp"
#include "record/recent_trace.hpp"
#include "sys/output_rules.hpp"

namespace schedwhy {

// Saves traces after root is given up. A deputy creates and names each file, and we write it.
class TraceKeeper {
 public:
  struct Saved {
    std::string path;
    Descriptor fd;
    std::uint64_t bytes = 0;
  };
  // Chooses the path of a new trace, or refuses the one that was requested. It runs in the deputy, and is the
  // only limit on where that creates files as root.
  using PathChooser = std::function<Result<std::string>(const std::string& requested)>;

  // A saved window replaces no file. `option` is the flag or key that names the file, for messages.
  static OutputRules rules(std::string_view option);
  static Result<TraceKeeper> prepare(PathChooser choose_path, std::string_view option,
                                     std::uint64_t most_bytes = UINT64_MAX);

  // Creates a file and discards it, so that a bad path fails at the start and not at the first trace.
  Result<> check_writable() const;
  Result<Saved> save(const RecentWindow& window, const std::string& requested = {}) const;

 private:
  TraceKeeper(PrivilegedTask task, std::uint64_t most_bytes)
      : task_(std::move(task)), most_bytes_(most_bytes) {}

  Result<Saved> write(const RecentWindow& window, const std::string& requested) const;

  PrivilegedTask task_;
  std::uint64_t most_bytes_;
};

}  // namespace schedwhy
