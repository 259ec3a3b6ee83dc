#pragma once

#include <map>
#include <unordered_map>

#include "sampling/code_reader.hpp"
#include "sys/memory_maps.hpp"
#include "unwind/stack_maker.hpp"

namespace schedwhy::sampling {

// Tracks what the processes of this machine have mapped. Each file is opened as soon as its mapping is
// reported.
class LiveCode {
 public:
  LiveCode(unwind::StackMaker& maker, CodeReader& reader);

  const unwind::AddressSpace& kernel() const { return kernel_; }
  // A process that is not known yet is read from /proc.
  const unwind::AddressSpace& of(std::uint32_t pid) { return process(pid).space; }

  void map(std::uint32_t pid, const FileMapping& mapping) { map(pid, process(pid), mapping); }
  void fork(std::uint32_t parent, std::uint32_t child);
  void exec(std::uint32_t pid) { processes_[pid] = {}; }
  // Call this after records of mappings were lost.
  void forget_all() { processes_.clear(); }
  // Forgets the processes that had already gone at the previous call. By now their last samples have been
  // read.
  void forget_exited();

 private:
  struct Process {
    unwind::AddressSpace space;
    unwind::Code* jit = nullptr;
    bool was_gone = false;
  };

  Process& process(std::uint32_t pid);
  void map(std::uint32_t pid, Process& process, const FileMapping& mapping);
  unwind::Code* code_of(std::uint32_t pid, Process& process, const FileMapping& mapping);
  unwind::Code* nameless(const std::string& path);
  unwind::Code* vdso(const FileMapping& mapping);

  unwind::StackMaker& maker_;
  CodeReader& reader_;
  unwind::AddressSpace kernel_;
  std::unordered_map<std::uint32_t, Process> processes_;
  std::map<std::pair<std::uint64_t, std::uint64_t>, unwind::Code*> files_;  // by device and inode
  std::unordered_map<std::string, unwind::Code*> nameless_;
  unwind::Code* vdso_ = nullptr;
};

}  // namespace schedwhy::sampling
