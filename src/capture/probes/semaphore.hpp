#pragma once

#include "capture/probes/sites.hpp"
#include "sys/memory_maps.hpp"

namespace schedwhy {

// Returns the address at which a process has mapped this offset of the file, in its code or in its private
// data.
enum class Segment : std::uint8_t { code, data };
std::optional<std::uint64_t> find_address(const std::vector<FileMapping>& mappings, const ElfFile& file,
                                          std::uint64_t offset, Segment segment);

// Keeps the semaphore of a USDT probe raised in one process, as the kernel does for a uprobe.
class RaisedSemaphore {
 public:
  // The message of an error is only the text of the errno.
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
  // This is /proc/PID/mem. It stops working at an exec or an exit, so it cannot reach a later owner of the
  // pid.
  Descriptor memory_;
};

}  // namespace schedwhy
