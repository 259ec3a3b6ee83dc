#include "analysis/selection.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <functional>
#include <set>
#include <utility>

#include "base/option_words.hpp"
#include "base/strings.hpp"
#include "event/group_names.hpp"

namespace schedwhy {
namespace {

class Narrowing {
 public:
  Narrowing(const TraceOutline& trace, Selection& selection) : trace_(trace), selection_(selection) {}

  // Marks the threads that match any of the values. With `targets_first`, a value that matches a target
  // matches no other thread.
  template <class T, class Matches>
  Result<> mark(const std::vector<T>& values, std::string_view relation, bool targets_first,
                Matches matches) {
    for (const T& value : values) {
      marked_.resize(trace_.threads.size());
      std::vector<ThreadId> found;
      for (ThreadId id = kFirstThread; id < marked_.size(); ++id) {
        if (selection_.has_thread(id) && matches(trace_.threads[id], value)) found.push_back(id);
      }
      if (found.empty()) {
        return Error{
            fmt::format("No thread in this trace {} {}{}", relation, value, option_words().after_no_thread)};
      }
      const auto is_target = [this](ThreadId id) { return trace_.threads[id].target; };
      const bool targets_only = targets_first && std::ranges::any_of(found, is_target);
      for (const ThreadId id : found) marked_[id] |= !targets_only || is_target(id) ? 1 : 0;
    }
    return Ok{};
  }
  // Keeps only the marked threads, if any value was given.
  void narrow() {
    if (!marked_.empty()) selection_.threads = std::exchange(marked_, {});
  }

 private:
  const TraceOutline& trace_;
  Selection& selection_;
  std::vector<std::uint8_t> marked_;  // by id
};

Result<TimeRange> select_window(const TraceOutline& trace, const Filter& filter) {
  TimeRange window = trace.range;
  if (filter.from) {
    window.start = TRY(locate_time(trace, "--from", *filter.from)).start;
    if (window.start > trace.range.start && window.start >= trace.range.end)
      return outside_of_trace(trace, "--from", *filter.from);
  }
  if (filter.to) {
    window.end = TRY(locate_time(trace, "--to", *filter.to)).end;
    if (window.end <= trace.range.start) return outside_of_trace(trace, "--to", *filter.to);
    if (window.end <= window.start) return Error{"--to must be later than --from."};
  }
  return trace.range.clip(window.start, window.end);
}

// Refuses a name that fits several units or containers. `group_of` says which one a thread is in, if any.
template <class GroupOf>
Result<> check_names_one(const TraceOutline& trace, std::string_view option,
                         const std::vector<std::string>& names, GroupOf group_of) {
  for (const std::string& name : names) {
    std::set<std::string> matches;
    for (const ThreadInfo& thread : trace.threads) matches.emplace(group_of(thread, name));
    matches.erase("");
    if (matches.size() > 1) return ambiguous_name(option, name, {matches.begin(), matches.end()});
  }
  return Ok{};
}

std::string_view unit_with_name(const ThreadInfo& thread, const std::string& name) {
  return cgroup_of_unit(thread.cgroup, name);
}

std::string container_with_name(const ThreadInfo& thread, const std::string& name) {
  const std::string id = container_id_in("0::" + thread.cgroup);
  if (!names_container(name, id.empty() ? thread.container : id, thread.container, thread.pod)) return {};
  return describe_container(id, thread.container, thread.pod);
}

Result<> mark_processes(const TraceOutline& trace, const Filter& filter, Narrowing& narrowing) {
  TRY(narrowing.mark(filter.pids, option_words().matches_pid, false,
                     [](const ThreadInfo& thread, auto pid) { return thread.pid == pid; }));
  for (const std::string& name : filter.processes) {
    std::set<std::uint32_t> processes;
    for (const ThreadInfo& thread : trace.threads) {
      if (thread.pid != 0 && thread.tid == thread.pid && matches_thread(thread, name))
        processes.insert(thread.pid);
    }
    TRY(narrowing.mark(
        std::vector{name}, option_words().matches_pid, !filter.all,
        [&](const ThreadInfo& thread, const auto&) { return processes.contains(thread.pid); }));
  }
  return Ok{};
}

Result<> mark_groups(const TraceOutline& trace, const Filter& filter, Narrowing& narrowing) {
  TRY(check_names_one(trace, "--unit", filter.units, unit_with_name));
  TRY(check_names_one(trace, "--container", filter.containers, container_with_name));
  TRY(narrowing.mark(
      filter.cgroups, option_words().matches_cgroup, false,
      [](const ThreadInfo& thread, const auto& cgroup) { return is_within(thread.cgroup, cgroup); }));
  TRY(narrowing.mark(filter.units, "matches --unit", false, [](const ThreadInfo& thread, const auto& name) {
    return !unit_with_name(thread, name).empty();
  }));
  return narrowing.mark(
      filter.containers, "matches --container", false,
      [](const ThreadInfo& thread, const auto& name) { return !container_with_name(thread, name).empty(); });
}

}  // namespace

bool matches_thread(const ThreadInfo& thread, const std::string& wanted) {
  // The kernel cuts a thread's name to this length, but the user may give the whole name.
  constexpr std::size_t kKernelNameLength = 15;
  const auto tid = parse_number<std::uint32_t>(wanted);
  if (tid > 0 && (thread.tid == tid || thread.former_tid == tid)) return true;
  const auto matches = [&wanted](const std::string& name) {
    return name == wanted || fnmatch(wanted.c_str(), name.c_str(), 0) == 0;
  };
  const std::string& comm = thread.comm.empty() ? thread.name : thread.comm;
  if (comm.size() == kKernelNameLength && wanted.starts_with(comm)) return true;
  return matches(thread.name) || matches(comm) || (!thread.title.empty() && matches(thread.title));
}

Result<Selection> select(const TraceOutline& trace, const Filter& filter) {
  Selection selection;
  selection.window = TRY(select_window(trace, filter));
  selection.cpus = filter.cpus;
  if (!filter.cpus.empty() && filter.cpus.list().front() >= trace.info.cpu_slots) {
    return Error{fmt::format("This trace has no core {}. Its cores are {}.", filter.cpus.to_string(),
                             trace.info.online.to_string())};
  }

  const bool names_threads = !filter.threads.empty() || !filter.pids.empty() || !filter.processes.empty() ||
                             !filter.cgroups.empty() || !filter.units.empty() || !filter.containers.empty();
  const bool targets_only = trace.info.has_targets && !filter.all && !names_threads;
  selection.every_thread = !targets_only && !names_threads;
  selection.named = !filter.threads.empty();
  selection.threads.resize(trace.threads.size());
  for (ThreadId id = kFirstThread; id < trace.threads.size(); ++id) {
    selection.threads[id] = !targets_only || trace.threads[id].target ? 1 : 0;
  }

  Narrowing narrowing(trace, selection);
  TRY(mark_processes(trace, filter, narrowing));
  narrowing.narrow();
  TRY(mark_groups(trace, filter, narrowing));
  narrowing.narrow();
  TRY(narrowing.mark(filter.threads, option_words().matches_thread, !filter.all, matches_thread));
  narrowing.narrow();
  return selection;
}

}  // namespace schedwhy
