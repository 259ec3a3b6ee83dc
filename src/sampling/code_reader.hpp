#pragma once

#include <sys/types.h>

#include <memory>

#include "sys/channel.hpp"
#include "unwind/code.hpp"

namespace schedwhy::sampling {

// A process without privileges that reads the unwind tables, symbols and debug information of the targets'
// files. Anyone may have written those, so the recorder only opens them.
class CodeReader {
 public:
  // Call this before any source is open, so that the process inherits no kernel tracing descriptors.
  static Result<std::shared_ptr<CodeReader>> start();
  CodeReader(pid_t pid, Channel channel) : pid_(pid), channel_(std::move(channel)) {}
  CodeReader(const CodeReader&) = delete;
  ~CodeReader() { stop(); }

  // The result is valid for as long as this reader exists.
  std::unique_ptr<unwind::Code> code_of(const ElfFile& file);
  // Returns a warning, once, if the process has crashed or hung.
  std::optional<std::string> take_warning() { return std::exchange(warning_, std::nullopt); }

 private:
  class RemoteCode;

  std::optional<std::string> ask(std::string_view question, std::span<const int> files, int timeout_ms,
                                 const std::string& path);
  void stop();

  pid_t pid_;
  Channel channel_;
  std::uint32_t file_count_ = 0;
  std::optional<std::string> warning_;
};

}  // namespace schedwhy::sampling
