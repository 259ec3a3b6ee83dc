#include "capture/probes/breakpoints.hpp"

#include <fmt/core.h>

#include "capture/probes/breakpoint_check.hpp"
#include "sys/process.hpp"

namespace schedwhy {
namespace {

// These limits keep a stream of short-lived processes from filling memory or the screen.
constexpr std::size_t kMostLateProcesses = 4;
constexpr std::size_t kMostBreakpointWarnings = 8;

Error refusal(const std::string& what, std::uint32_t pid, const Error& cause) {
  const char* advice = "Use sudo.";
  if (cause.code == EMFILE) advice = "Each thread takes a descriptor on each core: raise ulimit -n.";
  if (cause.code == ENOSPC) advice = "Another debugger or recorder holds its breakpoint registers.";
  return {fmt::format("Cannot {} process {}: {}. {}", what, pid, cause.message, advice), cause.code};
}

}  // namespace

void Breakpoints::add(ProbeSite site, std::uint32_t number, std::string name) {
  const std::string path = site.file->root().empty() ? real_path(site.file->path()) : site.file->path();
  sites_.push_back({std::move(site), number, std::move(name), path.substr(path.rfind('/') + 1)});
}

Result<> Breakpoints::watch(std::uint32_t pid) {
  TRY(watch_from_exec(pid));
  return look_at(pid);
}

Result<> Breakpoints::watch_from_exec(std::uint32_t pid) {
  ProbeEvent watcher = ProbeEvent::watcher();
  watcher.attr.mmap = 1;
  if (const auto opened = events_.open_for_process(watcher, pid); !opened)
    return refusal("probe", pid, opened.error());
  return Ok{};
}

Result<> Breakpoints::look_at(std::uint32_t pid) {
  const std::vector<FileMapping> mappings = file_mappings_of(pid);
  if (mappings.empty()) return Ok{};
  for (std::size_t index = 0; index < sites_.size(); ++index) {
    const ProbeSite& site = sites_[index].where;
    const std::optional<std::uint64_t> address =
        find_address(mappings, *site.file, site.offset, Segment::code);
    if (const auto placed = placed_.find({pid, index}); placed != placed_.end()) {
      if (placed->second.address == address) continue;
      // The site has moved. Unless the process has called exec, its library was unloaded, and other code may
      // get the old address.
      events_.close(placed->second.events);
      placed_.erase(placed);
    }
    if (!address) continue;
    const Result<> outcome = place({pid, index}, *address, mappings);
    if (!outcome && outcome.error().code != ESRCH) return outcome;
  }
  return Ok{};
}

Result<> Breakpoints::place(Key key, std::uint64_t address, const std::vector<FileMapping>& mappings) {
  const std::uint32_t pid = key.first;
  Site& site = sites_[key.second];
  Placed placed;
  placed.address = address;
  placed.time = monotonic_now();
  if (site.where.semaphore_offset != 0) {
    const auto count = find_address(mappings, *site.where.file, site.where.semaphore_offset, Segment::data);
    // The loader maps the data after the code, so the semaphore may not be there yet.
    if (!count) return Ok{};
    auto raised = RaisedSemaphore::raise(site.where, pid, *count);
    if (!raised) return refusal("raise the semaphore of " + site.name + " in", pid, raised.error());
    placed.semaphore = std::move(*raised);
  }
  const auto opened = events_.open_for_process(breakpoint_at(address, site.where.thumb, site.number), pid);
  if (!opened) return refusal("set a breakpoint on " + site.name + " in", pid, opened.error());
  placed.events = *opened;
  placed_[key] = std::move(placed);
  site.found = true;
  return Ok{};
}

void Breakpoints::look_at_held(std::uint32_t pid, bool after_exec) {
  if (after_exec) forget(pid, kEndOfTime);
  warn(look_at(pid));
  // A poll between the mapping and the stop may have counted this process as late, although it missed
  // nothing.
  std::erase_if(late_, [pid](const Late& late) { return late.pid == pid; });
}

bool Breakpoints::all_found() const { return std::ranges::all_of(sites_, &Site::found); }

// The events stay open for the children that have inherited them.
void Breakpoints::forget(std::uint32_t pid, Nanos before) {
  for (auto placed = placed_.lower_bound({pid, 0}); placed != placed_.end() && placed->first.first == pid;)
    placed = placed->second.time < before ? placed_.erase(placed) : std::next(placed);
}

void Breakpoints::observe(const ProbeRecord& record) {
  using Kind = ProbeRecord::Kind;
  // The exit record is the main thread's, and other threads may live on. Such a process is forgotten when its
  // pid is reused.
  const bool has_exited = record.kind == Kind::process_exit && !living_thread_of(record.pid);
  if (has_exited || record.kind == Kind::exec || record.kind == Kind::process_start)
    forget(record.pid, record.time);
  if (record.kind == Kind::mapping) observe_mapping(record);
}

void Breakpoints::observe_mapping(const ProbeRecord& mapping) {
  for (std::size_t index = 0; index < sites_.size(); ++index) {
    const Key key{mapping.pid, index};
    const auto placed = placed_.find(key);
    const bool was_placed = placed != placed_.end();
    const bool same_name = mapping.file_name == sites_[index].file_name;
    const bool covers = was_placed && placed->second.address - mapping.start < mapping.length;
    if ((!same_name && !covers) || (was_placed && placed->second.time > mapping.time)) continue;
    const Nanos before = monotonic_now();
    warn(look_at(mapping.pid));
    if (!same_name || late_.size() == kMostLateProcesses) continue;
    const auto now_placed = placed_.find(key);
    if (now_placed == placed_.end()) {
      late_.push_back({mapping.pid, index, std::nullopt});
    } else if (now_placed->second.time >= before) {
      late_.push_back({mapping.pid, index, monotonic_now() - mapping.time});
    }
  }
}

void Breakpoints::warn(const Result<>& outcome) {
  if (!outcome) warn(outcome.error().message);
}

void Breakpoints::warn(const std::string& message) {
  if (warnings_.size() < kMostBreakpointWarnings && std::ranges::find(warnings_, message) == warnings_.end())
    warnings_.push_back(message);
}

std::vector<std::string> Breakpoints::take_warnings() {
  for (const Late& late : std::exchange(late_, {})) {
    const Site& site = sites_[late.site];
    const std::string missed =
        late.by ? fmt::format("in the first {} ms after that", *late.by / kMillisecond + 1)
                : "there, since it had exited by our next look, or that was another file of the name";
    warn(
        fmt::format("Process {} loaded {} while we did not hold it, so {} has no marks {}. Uprobes, which "
                    "need root, miss "
                    "none.",
                    late.pid, site.file_name, site.name, missed));
  }
  return std::exchange(warnings_, {});
}

}  // namespace schedwhy
