#pragma once

#include "pipeline/recent_trace.hpp"
#include "sys/output_file.hpp"

namespace schedwhy::cli {

// The numbered files of a flight recorder. A trace takes the lowest free number and replaces nothing, so the
// cap also holds across restarts, and moving a file away makes room.
class TraceShelf {
 public:
  struct Saved {
    std::string path;
    Descriptor fd;
    std::uint64_t bytes = 0;
  };

  // With `path` night.schedwhy, the files are night-001.schedwhy and so on. Fails if none can be written.
  static Result<TraceShelf> open(const std::string& path, std::size_t most, std::uint64_t most_bytes);

  // The error's code is kFull if every number is taken.
  Result<Saved> save(const RecentWindow& window) const;
  static constexpr int kFull = EEXIST;

  std::string path_of(std::size_t number) const;

 private:
  Result<std::string> free_path() const;

  std::string stem_;
  std::string extension_;
  std::size_t most_ = 0;
  std::uint64_t most_bytes_ = 0;
  std::optional<User> owner_ = sudo_user();
};

}  // namespace schedwhy::cli
