#pragma once

#include <unordered_map>

#include "import/perf_data/perf_mappings.hpp"

namespace schedwhy::imports {

// Turns the samples of a perf.data into stacks. A sample needs the mappings at its time, but the records of
// different cores are out of order. So they are held here until they can be sorted.
class PerfStacks {
 public:
  // This is PERF_RECORD_CALLCHAIN_DEFERRED, which older kernel headers lack.
  static constexpr std::uint32_t kDeferredChain = 22;

  PerfStacks(PerfHeader& header, ForeignTrace& trace)
      : header_(header), trace_(trace), mappings_(header, maker_) {}

  // Takes a sample, a deferred chain, a mapping, a fork or an exec. The stamp must have been removed from all
  // but a sample.
  void hold(const PerfFileRecord& record, std::uint32_t attr, const CommonFields& common, Tid pid,
            std::uint8_t flags = 0);
  // Processes the held records up to `time`. The caller promises that no earlier one will come.
  void release(Nanos time);
  void finish();

 private:
  struct Held {
    CommonFields common;
    Tid pid;
    std::uint32_t type;
    std::uint16_t misc;
    std::uint8_t flags;
    std::uint32_t attr;
    std::string body;

    std::size_t size() const { return sizeof(Held) + body.size(); }
  };

  struct UserChain {
    std::optional<std::uint64_t> cookie;
    std::string addresses;
  };

  void take(Held& held);
  void take_sample(Held& held);
  void take_deferred_chain(const Held& held);
  void add_sample(const Held& held, const UserChain* deferred);
  void stop_waiting();

  const PerfHeader& header_;
  ForeignTrace& trace_;
  unwind::StackMaker maker_;
  PerfMappings mappings_;
  std::vector<Held> held_;
  std::size_t held_bytes_ = 0;
  std::multimap<std::uint64_t, Held> waiting_;  // The samples that wait for a deferred chain, by cookie.
  std::size_t waiting_bytes_ = 0;
  std::unordered_map<Tid, UserChain> last_chains_;
  std::int64_t without_chain_ = 0;
  std::vector<std::uint64_t> chain_;
};

}  // namespace schedwhy::imports
