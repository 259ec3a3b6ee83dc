#pragma once

#include <map>
#include <unordered_map>

#include "sampling/code_reader.hpp"
#include "sys/memory_maps.hpp"
#include "unwind/stack_maker.hpp"

namespace schedwhy::sampling {

// What the processes of this machine have mapped, with each file opened as soon as it is heard of.
class LiveCode {
 public:
  LiveCode(unwind::StackMaker& maker, CodeReader& reader);

  const unwind::AddressSpace& kernel() const { return kernel_; }
  // One that has not been met is read from /proc.
  const unwind::AddressSpace& of(std::uint32_t pid) { return process(pid).space; }

  void map(std::uint32_t pid, const FileMapping& mapping) { map(pid, process(pid), mapping); }
  void fork(std::uint32_t parent, std::uint32_t child);
  void exec(std::uint32_t pid) { processes_[pid] = {}; }
  // After news of mappings was lost.
  void forget_all() { processes_.clear(); }
  // Those that had gone at the call before, too, so that their last samples have been read.
  void forget_the_dead();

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
