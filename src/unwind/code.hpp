#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "event/stacks.hpp"
#include "unwind/frame_rule.hpp"

namespace schedwhy {
class ElfFile;
}

namespace schedwhy::unwind {

struct SourceFrame;

// Something that holds instructions: a file, the kernel, or a JIT compiler's memory. This one knows nothing
// of them.
class Code {
 public:
  struct Unknown {};
  struct Outermost {};
  // A string is Arm's instructions.
  using Rule = std::variant<Unknown, Outermost, FrameRule, std::string>;

  virtual ~Code() = default;

  virtual Rule rule_at(std::uint64_t /*offset*/, const Machine& /*machine*/) { return Unknown{}; }
  // Innermost first. The first call can take seconds.
  virtual std::vector<SourceFrame> frames_at(std::uint64_t offset);

  ModuleId module = 0;
  bool counts_in_addresses = false;  // and not in offsets into a file
};

// Keeps the file and its debug file open, so that they can be deleted meanwhile.
std::unique_ptr<Code> code_of_file(ElfFile file, std::optional<ElfFile> debug_file);
// The same, with the debug file that find_debug_file gives.
std::unique_ptr<Code> code_of_file(ElfFile file);
// The running kernel, named by /proc/kallsyms.
std::unique_ptr<Code> code_of_kernel();
// Another kernel, named by a copy of its /proc/kallsyms.
std::unique_ptr<Code> code_of_kernel(std::string kallsyms);
// The memory of a process that maps no file, named by its /tmp/perf-PID.map.
std::unique_ptr<Code> code_of_jit(std::uint32_t pid);

}  // namespace schedwhy::unwind
