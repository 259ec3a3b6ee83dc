#pragma once

#include "import/perf_data/perf_stacks.hpp"

namespace schedwhy::imports {

// Takes each record of a perf.data, in the file's order.
class PerfRecords {
 public:
  PerfRecords(PerfHeader& header, ForeignTrace& trace)
      : header_(header), trace_(trace), stacks_(header, trace) {}

  void take(const PerfFileRecord& record);
  // Takes the records at the start of `bytes` for as long as they are plain samples of tracepoints, far
  // faster than `take` would. Returns how many bytes it has used.
  std::size_t take_plain_samples(std::string_view bytes);
  // The time of the last record that had one.
  Nanos last_time() const { return last_time_; }
  // `is_whole` means that nothing is missing at the end of the file.
  void finish(bool is_whole);

 private:
  enum class Role : std::uint8_t {
    none,
    tracepoint,
    leaving,  // A sched_switch without its fields. It still has the stack of the thread that leaves.
    profile,
    other_profile,
    unread,
  };
  struct EventRole {
    Role role = Role::none;
    const TracepointLayout* layout = nullptr;
    // This is reused without clearing, since all samples of an event set the same fields.
    PerfSample sample = {};
    std::int64_t left_out = 0;
  };

  // What `take` has found out about the plain samples that have one id.
  struct PlainSamples {
    std::uint64_t id = 0;
    const TracepointLayout* tracepoint = nullptr;  // Null if their fields are not needed.
    PlainSampleLayout layout;
    bool known = false;
  };
  // Ids are consecutive, one for each event and core, so few of them collide.
  static constexpr std::size_t kPlainIds = 4096;

  void learn_plain_samples(const PerfFileRecord& record, std::uint32_t attr);
  bool take_plain_sample(std::string_view body);
  void take_own(const PerfFileRecord& record);
  void take_kernels(PerfFileRecord record);
  void take_sample(const PerfFileRecord& record, const PerfAttrs::Origin& origin);
  void take_tracepoint(const PerfFileRecord& record, std::uint32_t attr, const PerfSample& sample,
                       const CommonFields& common);
  void take_task(const PerfFileRecord& record, CommonFields common);
  void take_switch(const PerfFileRecord& record, CommonFields common);
  void hold_leaving_stack(const PerfFileRecord& record, std::uint32_t attr, const PerfSample& sample,
                          const CommonFields& common);
  void assign_roles();
  Role role_of_tracepoint(std::uint32_t index);
  void count_dropped_records(const SimpleperfAdditions& simpleperf);
  CommonFields common_fields_of(const PerfStamp& stamp, const PerfAttrs::Origin& origin);

  PerfHeader& header_;
  ForeignTrace& trace_;
  PerfStacks stacks_;
  std::vector<EventRole> uses_;      // by attribute
  std::vector<PlainSamples> plain_;  // By id. It is emptied by any record that may change the events.
  std::optional<std::size_t> id_offset_;
  std::optional<std::uint32_t> profiled_;
  bool wants_stacks_ = false;
  bool has_scheduler_ = false;
  std::optional<bool> is_per_task_;
  Nanos last_time_ = 0;
  Nanos newest_ = 0;
  Nanos newest_of_last_round_ = 0;
  Nanos whole_until_ = 0;
  Nanos timeless_ = 0;
  std::int64_t unread_ = 0;
  std::int64_t damaged_ = 0;
  std::uint64_t lost_ = 0;
};

}  // namespace schedwhy::imports
