#pragma once

#include <functional>
#include <optional>

#include "base/result.hpp"

// libbabeltrace2 aborts on some damaged files, and loops for ever on others.

namespace schedwhy::imports {

// Runs `work` in a child process. If that dies, the error says why. `name` is that of the file being read.
Result<> run_guarded(const std::function<Result<>()>& work, const std::string& name);

// Inside `run_guarded`: ends the process if it uses that much CPU time and makes no progress.
class Watchdog {
 public:
  explicit Watchdog(std::uint32_t cpu_seconds);
  Watchdog(const Watchdog&) = delete;
  ~Watchdog();

  static void note_progress();
};

// Returns an error if memory is short. The library reports a failed allocation as if the file were damaged,
// so check this after each of its failures.
std::optional<Error> lack_of_memory();

}  // namespace schedwhy::imports
