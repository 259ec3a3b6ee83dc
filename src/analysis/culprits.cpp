#include "analysis/culprits.hpp"

#include <fmt/core.h>

#include <map>

#include "analysis/thread_fields.hpp"
#include "render/figures.hpp"

namespace schedwhy {

std::vector<Culprit> group_by_name(const TraceOutline& trace, std::vector<Culprit> threads) {
  std::ranges::stable_sort(threads, std::greater(), &Culprit::time);
  std::vector<Culprit> culprits;
  std::map<std::string_view, std::size_t> place_of_name;
  for (const Culprit& thread : threads) {
    const std::size_t place =
        is_thread(thread.chief)
            ? place_of_name.try_emplace(trace.threads[thread.chief].name, culprits.size()).first->second
            : culprits.size();
    if (place == culprits.size()) culprits.push_back({thread.chief, 0, 0});
    ++culprits[place].threads;
    culprits[place].time += thread.time;
  }
  std::ranges::stable_sort(culprits, std::greater(), &Culprit::time);
  return culprits;
}

std::vector<Culprit> rank_culprits(const TraceOutline& trace, const Occupancy& occupancy) {
  std::vector<Culprit> threads;
  for (ThreadId id = 0; id < trace.threads.size(); ++id) {
    if (const Nanos time = occupancy.in_way(id); time > 0) threads.push_back({id, 1, time});
  }
  return group_by_name(trace, std::move(threads));
}

std::string mention(const ThreadInfo& thread, std::string_view extra) {
  if (thread.tid == 0) {
    return thread.name.empty() ? "a thread outside this container"
                               : thread.name + " (outside this container)";
  }
  return fmt::format("{} ({} {}{}{})", display_name(thread), thread.tid == thread.pid ? "pid" : "tid",
                     thread.tid, extra.empty() ? "" : ", ", extra);
}

std::string mention(const TraceOutline& trace, const Culprit& culprit, std::string_view extra) {
  const ThreadInfo& chief = trace.threads[culprit.chief];
  if (culprit.threads == 1) return mention(chief, extra);
  if (chief.tid == 0 && chief.name.empty()) return "threads outside this container";
  return fmt::format("{} ({} threads)", display_name(chief),
                     format_count(static_cast<std::int64_t>(culprit.threads)));
}

}  // namespace schedwhy
