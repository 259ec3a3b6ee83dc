#include "capture/proc/target_processes.hpp"

#include <fmt/core.h>

#include "capture/proc/proc_access.hpp"
#include "sys/files.hpp"
#include "sys/proc_thread.hpp"
#include "sys/process.hpp"

namespace schedwhy {
namespace {

bool wants_existing_descendants(const CaptureOptions& options) {
  return options.descendants == Descendants::all && !options.pids.empty() && proc_is_ours();
}

std::vector<std::uint32_t> only_living(std::vector<std::uint32_t> pids) {
  std::erase_if(pids, [](std::uint32_t pid) { return !living_thread_of(pid); });
  return pids;
}

}  // namespace

TargetProcesses::TargetProcesses(const CaptureOptions& options)
    : takes_children_(options.descendants != Descendants::none),
      pids_(options.pids.begin(), options.pids.end()) {
  // A program that hosts the library can be a target like any other, so it is not left out.
  if (!options.in_library) recorder_pids_ = options.recorder_pids();
  if (wants_existing_descendants(options)) listed_.emplace();
}

std::vector<std::uint32_t> TargetProcesses::find_new() {
  if (!takes_children_) return {};
  std::vector<std::uint32_t> listed = list_ids("/proc");
  std::ranges::sort(listed);
  std::unordered_map<std::uint32_t, std::vector<std::uint32_t>> children;  // the new ones, by parent
  for (const std::uint32_t pid : listed) {
    if (!listed_ || std::ranges::binary_search(*listed_, pid) || std::ranges::count(recorder_pids_, pid) != 0)
      continue;
    if (const auto stat = parse_proc_stat(read_small_file(fmt::format("/proc/{}/stat", pid)).value_or("")))
      children[stat->parent_pid].push_back(pid);
  }
  listed_ = std::move(listed);

  std::vector<std::uint32_t> found;
  const auto take_children_of = [&](std::uint32_t parent) {
    const auto family = children.find(parent);
    if (family == children.end()) return;
    for (const std::uint32_t child : family->second) {
      if (pids_.insert(child).second) found.push_back(child);
    }
  };
  for (const auto& family : children) {
    if (contains(family.first)) take_children_of(family.first);
  }
  // The list grows as it is walked.
  for (std::size_t next = 0; next < found.size();) take_children_of(found[next++]);
  return found;
}

std::vector<std::uint32_t> find_descendants(const CaptureOptions& options) {
  if (!wants_existing_descendants(options)) return {};
  return only_living(TargetProcesses(options).find_new());
}

std::optional<std::string> Attached::warning(std::string_view consequence) const {
  if (refused.empty()) return std::nullopt;
  return fmt::format(
      "Descendant {}{} is another user's, or is setuid or not dumpable, so {}: use sudo.", refused.front(),
      refused.size() > 1 ? fmt::format(" (and {} more)", refused.size() - 1) : "", consequence);
}

Result<Attached> attach_to_targets(const CaptureOptions& options,
                                   const std::function<Result<>(std::uint32_t pid)>& attach) {
  Attached attached{options.pids, {}};
  for (const std::uint32_t pid : options.pids) TRY(attach(pid));
  if (!wants_existing_descendants(options)) return attached;
  TargetProcesses targets(options);
  // A child that is born before we attach to its parent inherits nothing, so look again after each pass.
  for (int pass = 0; pass < kMostAttachPasses; ++pass) {
    const std::vector<std::uint32_t> found = only_living(targets.find_new());
    if (found.empty()) break;
    for (const std::uint32_t pid : found) {
      const Result<> outcome = attach(pid);
      const int code = outcome ? 0 : outcome.error().code;
      // A new child may have used up its breakpoint registers on the events that it inherited. That is no
      // failure.
      if (outcome || (code == ENOSPC && pass > 0)) {
        attached.pids.push_back(pid);
      } else if (code == EACCES || code == EPERM) {
        attached.refused.push_back(pid);
      } else if (code != ESRCH) {
        return outcome.error();
      }
    }
  }
  return attached;
}

}  // namespace schedwhy
