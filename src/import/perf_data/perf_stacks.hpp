#pragma once

#include <unordered_map>

#include "import/foreign_trace.hpp"
#include "import/perf_data/perf_header.hpp"
#include "unwind/stack_maker.hpp"

namespace schedwhy::imports {

// Makes stacks of a perf.data's samples. A sample needs the mappings of its moment, and the records of
// different cores are out of order, so they wait here.
class PerfStacks {
 public:
  PerfStacks(const PerfHeader& header, ForeignTrace& trace) : header_(header), trace_(trace) {}

  // A sample, a mapping, a fork or an exec. The body of the last three is without its stamp.
  void hold(const PerfFileRecord& record, std::uint32_t attr, const Spot& spot, Tid pid,
            std::uint8_t flags = 0);
  // No record from before `time` is still to come.
  void release(Nanos time);
  void finish();

 private:
  struct Held {
    Spot spot;
    Tid pid;
    std::uint32_t type;
    std::uint16_t misc;
    std::uint8_t flags;
    std::uint32_t attr;
    std::string body;
  };

  void take(const Held& held);
  void take_sample(const Held& held);
  void take_mapping(const Held& held);
  unwind::Code* code_of_file(const std::string& path, std::string build_id,
                             std::optional<std::uint64_t> inode);
  unwind::Code* code_of_kernel(const std::string& path, std::uint64_t reference);
  bool is_this_machine() const;

  const PerfHeader& header_;
  ForeignTrace& trace_;
  unwind::StackMaker maker_;
  unwind::AddressSpace kernel_;
  std::unordered_map<Tid, unwind::AddressSpace> processes_;
  std::map<std::pair<std::string, std::string>, unwind::Code*> codes_;
  std::vector<const unwind::Code*> missing_;
  std::vector<Held> held_;
  std::size_t held_bytes_ = 0;
  std::vector<std::uint64_t> chain_;
};

}  // namespace schedwhy::imports
