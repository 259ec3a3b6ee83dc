#include "capture/probes/probes.hpp"

#include <fmt/core.h>

#include "capture/probes/breakpoint_check.hpp"
#include "capture/probes/syscall.hpp"
#include "capture/probes/uprobe.hpp"
#include "capture/proc/proc_access.hpp"
#include "sys/descriptor_limit.hpp"

namespace schedwhy {
namespace {

class ProbeCompanion final : public Companion {
 public:
  ProbeCompanion(std::shared_ptr<Probes> probes, EventStream& stream)
      : probes_(std::move(probes)), stream_(stream) {}

  Result<> start(TraceInfo& /*info*/) override {
    probes_->start();
    return Ok{};
  }
  Result<> follow(std::uint32_t pid) override { return probes_->follow(pid); }
  void poll(Nanos now) override { probes_->poll(now, stream_); }
  void stop(Nanos /*now*/) override { probes_->stop(stream_); }
  std::vector<std::string> take_warnings() override { return probes_->take_warnings(); }

 private:
  std::shared_ptr<Probes> probes_;
  EventStream& stream_;
};

Error cannot_probe(const std::string& name, const Error& uprobes, const Error& breakpoints) {
  const char* way_out = "Have the program write markers, or use --mark-syscall.";
  if (breakpoints.code == ENOSPC)
    way_out = "Mark fewer functions, or give the argument list of an overloaded one.";
  return {fmt::format("Cannot mark {}: {}, and {}. {}", name, uprobes.message, breakpoints.message,
                      uprobes.code == EACCES ? "Use sudo." : way_out),
          breakpoints.code};
}

}  // namespace

Probes::Probes(ProbeEvents events, const CaptureOptions& options)
    : events_(std::move(events)),
      own_pid_(getpid()),
      has_targets_(options.has_targets()),
      targets_are_processes_(options.has_targets() && options.cgroups.empty()) {}

Result<std::shared_ptr<Probes>> Probes::prepare(std::vector<ProbeRequest> requests,
                                                const CaptureOptions& options,
                                                const std::vector<std::string>& command) {
  TRY(check_proc());
  raise_descriptor_limit();
  const Programs programs(options.pids, command);
  std::vector<ProbeSite> sites;
  std::vector<ProbeEvent> syscalls;
  std::vector<std::string> notices;
  for (std::uint32_t probe = 0; probe < requests.size(); ++probe) {
    if (requests[probe].origin == MarkOrigin::syscall) {
      syscalls.push_back(TRY(syscall_event(requests[probe].name, probe, programs)));
      continue;
    }
    const FoundSites found = TRY(find_sites(requests[probe], programs));
    for (const ProbeSite& site : found.sites) sites.emplace_back(site).probe = probe;
    notices.insert(notices.end(), found.notices.begin(), found.notices.end());
  }

  std::shared_ptr<Probes> probes(new Probes(TRY(ProbeEvents::create(options.buffer_bytes)), options));
  probes->warnings_ = std::move(notices);
  for (ProbeRequest& request : requests) probes->probes_.push_back({std::move(request)});
  for (const ProbeEvent& event : syscalls) TRY(probes->add_syscall(event));
  TRY(probes->add_sites(sites));
  if (probes->has_targets_ && std::ranges::any_of(probes->origins_, &Origin::sees_everyone)) {
    if (const auto opened = probes->events_.open_for_all(ProbeEvent::watcher()); !opened)
      return system_error("Cannot follow the targets' children", opened.error().code);
  }
  for (const std::uint32_t pid : options.pids) {
    probes->lineage_.add(pid);
    TRY(probes->open_syscalls_for(pid, false));
    if (probes->breakpoints_.size() != 0) TRY(probes->breakpoints_.watch(pid));
  }
  return probes;
}

Result<> Probes::add_syscall(ProbeEvent event) {
  const std::string& name = probes_[event.probe].request.name;
  origins_.push_back({event.probe, !targets_are_processes_});
  event.probe = origins_.size() - 1;
  if (targets_are_processes_) {
    syscalls_.push_back(event);
  } else if (const auto opened = events_.open_for_all(event); !opened) {
    return explain_syscall_refusal(name, opened.error());
  }
  return Ok{};
}

Result<> Probes::add_sites(const std::vector<ProbeSite>& sites) {
  std::optional<Error> no_uprobe;
  std::string last_name;
  for (const ProbeSite& site : sites) {
    const auto number = static_cast<std::uint32_t>(origins_.size());
    const Result<> uprobe = open_uprobe(site, number, events_);
    origins_.push_back({site.probe, static_cast<bool>(uprobe)});
    if (uprobe) continue;
    no_uprobe = uprobe.error();
    last_name = probes_[site.probe].request.name;
    breakpoints_.add(site, number, last_name);
  }
  if (!no_uprobe) return Ok{};
  const Result<> usable = targets_are_processes_
                              ? check_breakpoints(breakpoints_.size())
                              : Error{"hardware breakpoints follow only a command or -p", ENOTSUP};
  return usable ? usable : cannot_probe(last_name, *no_uprobe, usable.error());
}

Result<> Probes::open_syscalls_for(std::uint32_t pid, bool from_exec) {
  for (ProbeEvent event : syscalls_) {
    event.attr.enable_on_exec = from_exec ? 1 : 0;
    if (const auto opened = events_.open_for_process(event, pid); !opened)
      return explain_syscall_refusal(probes_[origins_[event.probe].probe].request.name, opened.error());
  }
  return Ok{};
}

Result<> Probes::follow(std::uint32_t pid) {
  lineage_.add_at_exec(pid);
  TRY(open_syscalls_for(pid, true));
  return breakpoints_.size() != 0 ? breakpoints_.watch_from_exec(pid) : Ok{};
}

void Probes::poll(Nanos now, EventStream& stream) {
  // What is older than `now` on one core has all its causes in the buffers of the others.
  deliver(now, stream);
  last_poll_ = now;
  if (breakpoints_.size() == 0 || now < next_sweep_) return;
  next_sweep_ = now + kSecond;
  events_.close_unused();
}

void Probes::stop(EventStream& stream) {
  events_.stop();
  deliver(kEndOfTime, stream);
  stopped_ = true;
}

void Probes::deliver(Nanos before, EventStream& stream) {
  events_.drain(records_);
  std::ranges::stable_sort(records_, {}, &ProbeRecord::time);
  const auto end = std::ranges::lower_bound(records_, before, {}, &ProbeRecord::time);
  std::vector<MarkReport> marks;
  for (const ProbeRecord& record : std::span(records_.begin(), end)) {
    if (record.kind == ProbeRecord::Kind::hit) {
      add_hit(record, stream, marks);
    } else if (record.kind == ProbeRecord::Kind::loss) {
      const Nanos time = std::max(record.time, last_poll_);
      const auto count = static_cast<std::uint32_t>(std::min<std::uint64_t>(record.value, UINT32_MAX));
      stream.rare.add(time, [time, count](EventBuilder& builder) { builder.lose_marks(time, count); });
    } else {
      lineage_.see(record);
      breakpoints_.see(record);
    }
  }
  records_.erase(records_.begin(), end);
  if (!marks.empty()) stream.rare.add_marks(std::move(marks));
}

void Probes::add_hit(const ProbeRecord& hit, EventStream& stream, std::vector<MarkReport>& marks) {
  const Origin origin = origins_[hit.value];
  // A process outside our pid namespace has no pid.
  if (origin.sees_everyone && (hit.pid == 0 || hit.pid == own_pid_ || lineage_.is_unstarted(hit.pid))) return;
  if (!origin.sees_everyone || !has_targets_ || lineage_.includes(hit.pid))
    return marks.push_back(count_mark(origin.probe, hit.time, hit.pid, hit.tid));
  // It may still be a target by its cgroup, which only the builder knows, and only when the time has come.
  stream.rare.add(hit.time,
                  [this, origin, time = hit.time, pid = hit.pid, tid = hit.tid](EventBuilder& builder) {
                    const ThreadInfo* thread = builder.info_of(builder.find_by_user_ids(pid, tid, false));
                    if (thread != nullptr && thread->target)
                      builder.mark(count_mark(origin.probe, time, pid, tid));
                  });
}

MarkReport Probes::count_mark(std::uint32_t probe, Nanos time, std::uint32_t pid, std::uint32_t tid) {
  ++probes_[probe].hits;
  const ProbeRequest& request = probes_[probe].request;
  return {.time = time,
          .pid = pid,
          .tid = tid,
          .kind = request.kind,
          .origin = request.origin,
          .text = request.name};
}

std::vector<std::string> Probes::take_warnings() {
  std::ranges::move(breakpoints_.take_warnings(), std::back_inserter(warnings_));
  if (!std::exchange(stopped_, false)) return std::exchange(warnings_, {});
  for (const Probe& probe : probes_) {
    if (probe.hits != 0) continue;
    const bool function = probe.request.origin == MarkOrigin::function;
    warnings_.push_back(
        fmt::format("{} left no mark: no target was seen to {}.", probe.request.name,
                    function ? "call it. A call that the compiler has inlined cannot be seen" : "get there"));
  }
  return std::exchange(warnings_, {});
}

Result<std::unique_ptr<Companion>> open_probes(EventStream& stream, const CaptureOptions& options) {
  if (!options.probes) return std::unique_ptr<Companion>();
  return std::unique_ptr<Companion>(std::make_unique<ProbeCompanion>(options.probes, stream));
}

}  // namespace schedwhy
