#pragma once

#include <unordered_map>
#include <unordered_set>

#include "import/foreign_trace.hpp"
#include "import/perf_data/perf_header.hpp"
#include "unwind/stack_maker.hpp"

namespace schedwhy::imports {

// Follows what the processes of a perf.data have mapped, and finds the symbols of that code. The records must
// come by time, and without their stamps.
class PerfMappings {
 public:
  PerfMappings(PerfHeader& header, unwind::StackMaker& maker) : header_(header), maker_(maker) {}

  // Takes the record of a mapping, a fork or an exec.
  void take(const PerfFileRecord& record);

  const unwind::AddressSpace& of_process(Tid pid);
  const unwind::AddressSpace& of_kernel() const { return kernel_; }

  // Call this after the stacks' symbols have been looked up.
  void warn_of_missing_files(ForeignTrace& trace) const;

 private:
  void take_mapping(const PerfFileRecord& record);
  unwind::Code* code_of_file(const std::string& path, std::string build_id,
                             std::optional<std::uint64_t> inode, std::uint64_t offset);
  unwind::Code* code_of_kernel(const std::string& path, std::uint64_t reference);
  unwind::Code* code_of_jit(Tid pid);
  unwind::Code* embedded_code_in_memory(const std::string& path);
  bool is_this_machine() const;

  PerfHeader& header_;
  unwind::StackMaker& maker_;
  unwind::AddressSpace kernel_;
  std::unordered_map<Tid, unwind::AddressSpace> processes_;
  std::unordered_set<Tid> sampled_;
  std::map<std::pair<std::string, std::string>, unwind::Code*> codes_;
  std::vector<const unwind::Code*> missing_;
};

}  // namespace schedwhy::imports
