#pragma once

#include "cli/live/deputy.hpp"
#include "record/recent_trace.hpp"
#include "sys/output_rules.hpp"

namespace schedwhy::cli {

// Saves traces after root is given up. A deputy creates and names each file, and we write it.
class TraceKeeper {
 public:
  struct Saved {
    std::string path;
    Descriptor fd;
    std::uint64_t bytes = 0;
  };
  // Where a trace may go, given what was wished for. It is the deputy's one guard.
  using Placer = std::function<Result<std::string>(const std::string& wish)>;

  // A saved window replaces no file. `option` is what names the file, for messages.
  static OutputRules rules(std::string_view option);
  static Result<TraceKeeper> prepare(Placer placer, std::string_view option,
                                     std::uint64_t most_bytes = UINT64_MAX);

  // Whether a file can be created.
  Result<> try_out() const;
  Result<Saved> save(const RecentWindow& window, const std::string& wish = {}) const;

 private:
  TraceKeeper(Errand errand, std::uint64_t most_bytes)
      : errand_(std::move(errand)), most_bytes_(most_bytes) {}

  Result<Saved> write(const RecentWindow& window, const std::string& wish) const;

  Errand errand_;
  std::uint64_t most_bytes_;
};

}  // namespace schedwhy::cli
