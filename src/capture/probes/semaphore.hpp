#pragma once

#include "capture/probes/sites.hpp"
#include "sys/memory_maps.hpp"

namespace schedwhy {

// Where a process has this byte of the file: among its code, or among its own data.
enum class Segment : std::uint8_t { code, data };
std::optional<std::uint64_t> find_address(const std::vector<FileMapping>& mappings, const ElfFile& file,
                                          std::uint64_t offset, Segment segment);

// Keeps the semaphore of a USDT probe raised in one process, as the kernel does for a uprobe.
class RaisedSemaphore {
 public:
  // The error holds the system's words alone.
  static Result<std::unique_ptr<RaisedSemaphore>> raise(const ProbeSite& site, std::uint32_t pid,
                                                        std::uint64_t address);
  RaisedSemaphore(const RaisedSemaphore&) = delete;
  ~RaisedSemaphore();

 private:
  RaisedSemaphore(ProbeSite site, std::uint32_t pid, std::uint64_t address, Descriptor memory)
      : site_(std::move(site)), pid_(pid), address_(address), memory_(std::move(memory)) {}

  ProbeSite site_;
  std::uint32_t pid_;
  std::uint64_t address_;
  Descriptor memory_;  // leads nowhere after an exec or an exit, whoever has the pid by then
};

}  // namespace schedwhy
