#include "capture/probes/probe_marks.hpp"

#include <fmt/core.h>

#include "capture/proc/target_processes.hpp"

namespace schedwhy {

ProbeMarks::ProbeMarks(EventStream& stream, const CaptureOptions& options, std::vector<ProbeRequest> requests,
                       std::vector<HitOrigin> origins)
    : stream_(stream),
      requests_(std::move(requests)),
      origins_(std::move(origins)),
      marked_(requests_.size()),
      options_(options),
      own_pids_(options.recorder_pids()),
      attribution_(stream, options.has_targets()) {
  for (const std::uint32_t pid : options.pids) descendants_.add(pid);
}

void ProbeMarks::start(const TraceInfo& info) {
  attribution_.set_sampled(!info.sees.switches);
  last_poll_ = info.start;
  for (const std::uint32_t pid : find_descendants(options_)) descendants_.add(pid);
}

void ProbeMarks::observe(const ProbeRecord& record) {
  if (record.kind == ProbeRecord::Kind::hit) return add_hit(record);
  if (record.kind == ProbeRecord::Kind::process_start && options_.descendants == Descendants::none) return;
  if (record.kind != ProbeRecord::Kind::loss) return descendants_.observe(record);
  const Nanos time = std::max(record.time, last_poll_);
  const auto count = static_cast<std::uint32_t>(std::min<std::uint64_t>(record.value, UINT32_MAX));
  stream_.rare.add(time, [time, count](EventBuilder& builder) { builder.lose_marks(time, count); });
}

void ProbeMarks::add_hit(const ProbeRecord& hit) {
  const bool sees_everyone = origins_[hit.value].sees_everyone;
  // A process outside our pid namespace has pid 0.
  if (sees_everyone &&
      (hit.pid == 0 || std::ranges::count(own_pids_, hit.pid) != 0 || descendants_.is_unstarted(hit.pid)))
    return;
  // Children inherit a target's events even if they are not targets themselves.
  const bool is_of_target =
      !sees_everyone && (options_.descendants != Descendants::none || descendants_.is_unstarted(hit.pid));
  if (is_of_target || !options_.has_targets() || descendants_.includes(hit.pid))
    return processes_[hit.pid].marks.push_back(count_mark(hit));
  // The process may still be a target through its cgroup. Only the builder knows that, once the stream has
  // reached this time.
  stream_.rare.add(hit.time, [this, hit](EventBuilder& builder) {
    const Tid tid = builder.find_by_user_ids(hit.pid, hit.tid, false);
    if (tid != 0 && builder.info_of(tid)->target) builder.mark(count_mark(hit));
  });
}

MarkReport ProbeMarks::count_mark(const ProbeRecord& hit) {
  const std::uint32_t number = origins_[hit.value].request;
  marked_[number] = true;
  const ProbeRequest& request = requests_[number];
  return {.time = hit.time,
          .pid = hit.pid,
          .tid = hit.tid,
          .kind = request.kind,
          .origin = request.origin,
          .text = request.name};
}

void ProbeMarks::flush(Nanos now) {
  for (auto& [pid, process] : processes_) {
    if (!process.writer)
      process.writer = std::make_shared<MarkWriter>(MarkWriter{pid, 0, MarkWriter::Role::target});
    attribution_.add(process.writer, {std::exchange(process.marks, {})}, last_poll_, false);
  }
  attribution_.flush();
  std::erase_if(processes_, [](const auto& process) { return process.second.writer->last_marks.empty(); });
  last_poll_ = now;
}

std::vector<std::string> ProbeMarks::unmarked_warnings() const {
  std::vector<std::string> unmarked_warnings;
  for (std::size_t number = 0; number < requests_.size(); ++number) {
    if (marked_[number]) continue;
    const bool function = requests_[number].origin == MarkOrigin::function;
    unmarked_warnings.push_back(
        fmt::format("{} left no mark: no target was seen to {}.", requests_[number].name,
                    function ? "call it. A call that the compiler has inlined cannot be seen" : "get there"));
  }
  return unmarked_warnings;
}

}  // namespace schedwhy
