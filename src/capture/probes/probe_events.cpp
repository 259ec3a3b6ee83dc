#include "capture/probes/probe_events.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <set>
#include <system_error>

#include "capture/proc/proc_access.hpp"
#include "decode/perf_ring.hpp"
#include "sys/machine.hpp"

namespace schedwhy {
namespace {

using Kind = ProbeRecord::Kind;

// The bytes of a hit together with a loss notice. A buffer with less room than this may have overflowed.
constexpr std::size_t kHitWithLossNotice = 80;

}  // namespace

ProbeEvent ProbeEvent::of(std::uint32_t probe, std::uint32_t type) {
  ProbeEvent event;
  event.probe = probe;
  event.attr.size = sizeof event.attr;
  event.attr.type = type;
  event.attr.sample_period = 1;
  event.attr.sample_type = ProbeRecord::kSampleType;
  event.attr.sample_id_all = 1;
  event.attr.use_clockid = 1;
  event.attr.clockid = CLOCK_MONOTONIC;
  event.attr.exclude_hv = 1;
  event.attr.disabled = 1;
  return event;
}

ProbeEvent ProbeEvent::watcher() {
  ProbeEvent event = of(kNoProbe, PERF_TYPE_SOFTWARE);
  event.attr.config = PERF_COUNT_SW_DUMMY;
  event.attr.exclude_kernel = 1;
  event.attr.task = event.attr.comm = event.attr.comm_exec = 1;
  return event;
}

Result<ProbeEvents> ProbeEvents::create(std::size_t bytes) {
  // By default an ordinary user may lock 512 KiB for each core, and the perf source needs most of that.
  constexpr std::size_t kDefaultForUser = 128 << 10;
  constexpr std::size_t kDefaultForRoot = 1 << 20;
  if (bytes == 0) bytes = geteuid() == 0 ? kDefaultForRoot : kDefaultForUser;
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  bytes = std::max(std::bit_ceil(bytes), page);
  ProbeEvents events;
  events.clock_offset_ = monotonic_clock_offset();
  const CpuSet present = present_cpus();
  for (const CpuId cpu : (present.empty() ? online_cpus() : present).list()) {
    Result<PerfBuffer> buffer = PerfBuffer::create(cpu, bytes);
    while (!buffer && buffer.error().code == ENOMEM && bytes > page)
      buffer = PerfBuffer::create(cpu, bytes /= 2);
    if (!buffer) return explain_probe_refusal(buffer.error().code).value_or(buffer.error());
    events.rings_.push_back({std::move(*buffer)});
  }
  return events;
}

Result<> ProbeEvents::open_one(ProbeEvent event, int tid, const PerfBuffer& buffer, Group& group) {
  event.attr.read_format = kernel_counts_losses_ ? PERF_FORMAT_LOST : 0;
  Descriptor fd = buffer.attach(event.attr, tid);
  if (!fd && errno == EINVAL && kernel_counts_losses_) {
    event.attr.read_format = 0;
    fd = buffer.attach(event.attr, tid);
    if (fd) kernel_counts_losses_ = false;
  }
  std::uint64_t id = 0;
  if (!fd || ioctl(fd.get(), PERF_EVENT_IOC_ID, &id) != 0 ||
      (!event.filter.empty() && ioctl(fd.get(), PERF_EVENT_IOC_SET_FILTER, event.filter.c_str()) != 0))
    return Error{std::generic_category().message(errno), errno};
  if (started_ && event.attr.enable_on_exec == 0) ioctl(fd.get(), PERF_EVENT_IOC_ENABLE, 0);
  group.events.push_back({std::move(fd), id});
  return Ok{};
}

ProbeEvents::Handle ProbeEvents::keep(Group group) {
  for (const Opened& event : group.events) probes_[event.id] = group.probe;
  groups_[next_handle_] = std::move(group);
  return next_handle_++;
}

Result<ProbeEvents::Handle> ProbeEvents::open_for_all(const ProbeEvent& event) {
  Group group{event.probe, {}};
  for (const Ring& ring : rings_) {
    const Result<> opened = open_one(event, -1, ring.buffer, group);
    if (!opened && opened.error().code != ENODEV) return opened.error();
  }
  return keep(std::move(group));
}

Result<ProbeEvents::Handle> ProbeEvents::open_for_process(ProbeEvent event, std::uint32_t pid) {
  event.attr.inherit = 1;
  Group group{event.probe, {}};
  std::set<std::uint32_t> done;
  // A thread that is born during a pass may have inherited all, some or none of the events, so the next pass
  // gives it its own.
  bool found_more = true;
  for (int pass = 0; found_more && pass < kMostAttachPasses; ++pass) {
    found_more = false;
    for (const std::uint32_t tid : list_threads(pid)) {
      if (!done.insert(tid).second) continue;
      found_more = true;
      for (const Ring& ring : rings_) {
        const Result<> opened = open_one(event, static_cast<int>(tid), ring.buffer, group);
        // A new thread may have used up its breakpoint registers on the events that it inherited. That is no
        // failure.
        if (opened || (opened.error().code == ENOSPC && pass > 0)) continue;
        if (opened.error().code == ESRCH || has_ended(pid, tid)) break;
        return opened.error();
      }
    }
  }
  if (group.events.empty()) return Error{"it has exited", ESRCH};
  return keep(std::move(group));
}

void ProbeEvents::close(Handle handle) {
  const auto group = groups_.extract(handle);
  if (!group) return;
  lost_by_closed_ += lost_by(group.mapped());
  for (const Opened& event : group.mapped().events) closed_ids_.push_back(event.id);
}

void ProbeEvents::close_unused() {
  std::vector<Handle> unused;
  for (const auto& [handle, group] : groups_) {
    const auto hung_up = [](const Opened& event) {
      pollfd state{event.fd.get(), 0, 0};
      return ::poll(&state, 1, 0) > 0 && (state.revents & POLLHUP) != 0;
    };
    if (std::ranges::all_of(group.events, hung_up)) unused.push_back(handle);
  }
  for (const Handle handle : unused) close(handle);
}

void ProbeEvents::start() {
  started_ = true;
  for (const auto& [handle, group] : groups_) {
    for (const Opened& event : group.events) ioctl(event.fd.get(), PERF_EVENT_IOC_ENABLE, 0);
  }
}

void ProbeEvents::stop() {
  started_ = false;
  for (const auto& [handle, group] : groups_) {
    for (const Opened& event : group.events) ioctl(event.fd.get(), PERF_EVENT_IOC_DISABLE, 0);
  }
}

std::uint64_t ProbeEvents::lost_by(const Group& group) {
  if (group.probe == ProbeEvent::kNoProbe) return 0;
  std::uint64_t lost = 0;
  for (const Opened& event : group.events) {
    std::array<std::uint64_t, 2> hits_and_lost{};
    if (read(event.fd.get(), hits_and_lost.data(), sizeof hits_and_lost) > 0) lost += hits_and_lost[1];
  }
  return lost;
}

// A thread that has both its own event and an inherited one writes each hit twice in a row. Returns false for
// the duplicate.
bool ProbeEvents::identify(ProbeRecord& hit, Ring& ring) const {
  const auto probe = probes_.find(hit.value);
  if (probe == probes_.end()) return false;
  LastHit& last = ring.last_hits[probe->second];
  if (last.tid == hit.tid && last.id != hit.value && probes_.contains(last.id)) return false;
  last = {hit.tid, hit.value};
  hit.value = probe->second;
  return true;
}

// An exec removes a thread's breakpoints, so the hits of new breakpoints are no duplicates of the earlier
// hits.
void ProbeEvents::forget_hits_of(std::uint32_t tid) {
  for (Ring& ring : rings_)
    std::erase_if(ring.last_hits, [tid](const auto& last) { return last.second.tid == tid; });
}

void ProbeEvents::drain(std::vector<ProbeRecord>& records) {
  std::optional<Nanos> overflow;
  std::vector<ProbeRecord> parsed;
  for (Ring& ring : rings_) {
    copy_perf_records(ring.buffer.control(), ring.buffer.data(), ring.tail, copy_);
    parsed.clear();
    parse_probe_records(copy_, clock_offset_, parsed);
    for (ProbeRecord& record : parsed) {
      if (record.kind == Kind::loss && kernel_counts_losses_) continue;
      if (record.kind == Kind::exec) forget_hits_of(record.pid);
      if (record.kind != Kind::hit || identify(record, ring)) records.push_back(std::move(record));
    }
    if (parsed.empty() || copy_.size() + kHitWithLossNotice < ring.buffer.data().size()) continue;
    overflow = parsed.back().time;
  }
  for (const std::uint64_t id : std::exchange(closed_ids_, {})) probes_.erase(id);
  // The kernel writes a loss notice only with the core's next record, which may never come. So read the
  // events' own loss counters.
  if (!kernel_counts_losses_ || (!overflow && started_)) return;
  std::uint64_t lost = lost_by_closed_;
  for (const auto& [handle, group] : groups_) lost += lost_by(group);
  if (lost <= lost_so_far_) return;
  records.push_back({.time = overflow.value_or(0), .kind = Kind::loss, .value = lost - lost_so_far_});
  lost_so_far_ = lost;
}

std::optional<Error> explain_probe_refusal(int code, std::string_view who_needs) {
  if (code != EACCES && code != EPERM && code != ENOSYS && code != EMFILE) return std::nullopt;
  // Probes need perf under every source.
  Error error = explain_perf_refusal(code, PerfFallback::none);
  error.message = std::string(who_needs) + " perf events. " + error.message;
  return error;
}

}  // namespace schedwhy
