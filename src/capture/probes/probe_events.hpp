#pragma once

#include <map>
#include <unordered_map>

#include "decode/probe_records.hpp"
#include "sys/perf_event.hpp"

namespace schedwhy {

// One kind of perf event, to be opened on every core.
struct ProbeEvent {
  static constexpr std::uint32_t kNoProbe = UINT32_MAX;

  // Makes an event that writes a record at each hit. The caller fills in what is probed.
  static ProbeEvent of(std::uint32_t probe, std::uint32_t type);
  // Makes an event without hits. The caller chooses what it reports, such as forks or mappings.
  static ProbeEvent watcher();

  perf_event_attr attr{};
  std::uint32_t probe = kNoProbe;
  std::string filter;  // in ftrace's filter syntax
};

// The perf events of all probes, and the per-core buffers that they share. When opening an event fails, the
// message is only the text of the errno, so that the caller can explain it.
class ProbeEvents {
 public:
  using Handle = std::uint64_t;

  // If `bytes` is 0, a default size is used.
  static Result<ProbeEvents> create(std::size_t bytes);

  // Opens the event for every thread, on the cores that are online now.
  Result<Handle> open_for_all(const ProbeEvent& event);
  // Opens the event for each thread of the process, and for all that they start from now on. Fails with ESRCH
  // if the process has exited.
  Result<Handle> open_for_process(ProbeEvent event, std::uint32_t pid);
  void close(Handle handle);
  // Closes the events whose threads have all exited.
  void close_unused();

  // No event records anything until this is called. An event that is opened later records at once, or from
  // the exec if it has enable_on_exec.
  void start();
  void stop();

  // Appends the new records, core by core. In a hit, the kernel's event id is replaced by the number of the
  // probe.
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
  // The last records of these closed events have not been read yet.
  std::vector<std::uint64_t> closed_ids_;
  std::vector<std::byte> copy_;
  Handle next_handle_ = 1;
  Nanos clock_offset_ = 0;
  std::uint64_t lost_by_closed_ = 0;
  std::uint64_t lost_so_far_ = 0;
  // Since Linux 6.0 the kernel counts the lost records of each event.
  bool kernel_counts_losses_ = true;
  bool started_ = false;
};

// Explains an error with which perf_event_open refuses every event, and says what to do. Returns nullopt for
// any other error. The message starts with `who_needs`.
std::optional<Error> explain_probe_refusal(int code, std::string_view who_needs = "Probes need");

}  // namespace schedwhy
