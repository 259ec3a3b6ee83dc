#pragma once

#include <map>
#include <unordered_map>

#include "decode/probe_records.hpp"
#include "sys/perf_event.hpp"

namespace schedwhy {

// One kind of perf event, to be opened on every core.
struct ProbeEvent {
  static constexpr std::uint32_t kNoProbe = UINT32_MAX;

  // It writes a record at each hit. The caller says of what.
  static ProbeEvent of(std::uint32_t probe, std::uint32_t type);
  // It has no hits. The caller says what it reports, such as forks or mappings.
  static ProbeEvent watcher();

  perf_event_attr attr{};
  std::uint32_t probe = kNoProbe;
  std::string filter;  // in ftrace's language
};

// The perf events of all probes, and the buffer for each core that they share. The errors of the calls that
// open events hold the system's words alone.
class ProbeEvents {
 public:
  using Handle = std::uint64_t;

  // 0 bytes leaves the size to us.
  static Result<ProbeEvents> create(std::size_t bytes);

  // Whoever runs on the cores that are online now.
  Result<Handle> open_for_all(const ProbeEvent& event);
  // Each thread of the process, and all that they start from now on. Fails with ESRCH if it has exited.
  Result<Handle> open_for_process(ProbeEvent event, std::uint32_t pid);
  void close(Handle handle);
  // Closes those that have no thread left.
  void close_unused();

  // Until this is called, no event records. From then on a new one records at once, or from its
  // enable_on_exec.
  void start();
  void stop();

  // Appends what has been written, core by core. The value of a hit is now the number of its probe.
  void drain(std::vector<ProbeRecord>& records);

 private:
  struct Opened {
    Descriptor fd;
    std::uint64_t id = 0;
  };
  struct Group {
    std::uint32_t probe = 0;
    std::vector<Opened> events;
  };
  struct LastHit {
    std::uint32_t tid = 0;
    std::uint64_t id = 0;
  };
  struct Ring {
    PerfBuffer buffer;
    std::uint64_t tail = 0;
    std::unordered_map<std::uint32_t, LastHit> last_hits = {};  // by probe
  };

  Result<> open_one(ProbeEvent event, int tid, const PerfBuffer& buffer, Group& group);
  Handle keep(Group group);
  bool identify(ProbeRecord& hit, Ring& ring) const;
  void forget_hits_of(std::uint32_t tid);
  static std::uint64_t lost_by(const Group& group);

  std::vector<Ring> rings_;
  std::map<Handle, Group> groups_;
  std::unordered_map<std::uint64_t, std::uint32_t> probes_;  // by the kernel's id of an event
  std::vector<std::uint64_t> closed_ids_;                    // their last records are still to be read
  std::vector<std::byte> copy_;
  Handle next_handle_ = 1;
  Nanos clock_offset_ = 0;
  std::uint64_t lost_by_closed_ = 0;
  std::uint64_t lost_so_far_ = 0;
  bool kernel_counts_losses_ = true;  // for each event, since Linux 6.0
  bool started_ = false;
};

// Why perf_event_open refuses us whatever the event, and the way out. Nothing for any other error.
std::optional<Error> explain_probe_refusal(int code);

}  // namespace schedwhy
