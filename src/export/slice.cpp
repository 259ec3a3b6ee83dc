#include "export/slice.hpp"

#include "event/make_event.hpp"
#include "event/stack_copier.hpp"
#include "replay/replay.hpp"

namespace schedwhy::exports {
namespace {

class Slicer : public Observer {
 public:
  Slicer(const Request& request, const std::function<bool(const Batch&)>& take)
      : trace_(request.trace()),
        selection_(request.selection),
        window_(selection_.window),
        take_(take),
        stacks_(*trace_.stacks),
        introduced_(trace_.threads.size()) {
    batch_.stacks = trace_.counts.samples > 0 || trace_.info.sees.sites ? stacks_.table() : nullptr;
  }

  const Tracker<Slicer>* tracker = nullptr;

  void on_event(const Event& event, const Batch& batch) {
    // Events before the window are skipped, unless the window starts with the trace. The snapshot of the
    // kernel's counters lies just before that start, and must be kept.
    if (event.time < window_.start && window_.start > trace_.range.start) return remember_stack(event);
    reach(event.time);
    if (!known_at_end_) pass(event, batch);
  }

  // Events after the slice can reveal that a thread's state at its end was really unknown.
  void on_interval(ThreadId id, const ThreadState& was, Nanos /*end*/, const Event* /*cause*/) {
    if (!known_at_end_ || !(*known_at_end_)[id]) return;
    (*known_at_end_)[id] = false;
    if (was.state == State::unknown && introduced_[id]) add(make_event(EventKind::gone, window_.end, 0, id));
  }

  bool satisfied(Nanos /*time*/) const { return stopped_; }

  void skip(TimeRange hole) {
    if (hole.end <= window_.start || hole.start >= window_.end) return;
    hole = window_.clip(hole.start, hole.end);
    reach(hole.start);
    for (const CpuId cpu : trace_.cpus.list()) add(make_event(EventKind::loss_begin, hole.start, cpu));
    for (const CpuId cpu : trace_.cpus.list()) add(make_loss_end_event(hole.end, cpu, std::nullopt));
  }

  void reach(Nanos time) {
    if (!std::exchange(begun_, true)) add_initial_states(std::min(time, window_.start));
    if (known_at_end_ || time < window_.end || window_.end == trace_.range.end) return;
    known_at_end_.emplace();
    for (const ThreadState& thread : tracker->threads)
      known_at_end_->push_back(thread.alive() && thread.state != State::unknown);
  }

  void flush() {
    stopped_ = stopped_ || !take_(batch_);
    batch_.clear();
  }

 private:
  void add(Event event) {
    if (event.kind == EventKind::sample) set_sample_stack(event, stacks_.copy(as_sample(event).stack));
    if (event.has_site()) event.set_site(stacks_.copy_site(event.site()));
    event.time = batch_.watermark = std::max(event.time, batch_.watermark);
    batch_.events.push_back(event);
    if (batch_.events.size() >= 4096) flush();
  }

  void add(Event event, ThreadNote note) {
    introduced_[event.thread] = true;
    if (!selection_.every_thread) note.thread.target = selection_.has_thread(event.thread);
    batch_.attach_note(event, std::move(note));
    add(event);
  }

  ThreadNote note_of(ThreadId id, Nanos time) const {
    ThreadNote note{trace_.threads[id], {}, {}};
    Settings settings = trace_.settings_before_chunk_of(id, time);
    note.thread.affinity = std::move(settings.affinity);
    note.thread.cpuset = std::move(settings.cpuset);
    note.thread.cgroup = std::move(settings.cgroup);
    if (const Priority now = tracker->threads[id].priority; now.level != Priority::kUnknown)
      note.thread.priority = now;
    return note;
  }

  // A wait that is under way when the slice begins got its stack earlier, so each thread's last stack is
  // kept.
  void remember_stack(const Event& event) {
    if (event.kind == EventKind::sample && as_sample(event).leaves_core) left_with_[event.thread] = event;
    if (event.kind == EventKind::context_switch && !left_with_.empty())
      left_with_.erase(as_switch(event).next);
  }

  // A checkpoint has the sites of threads that are not selected too, and no filter has seen it.
  void add_initial_sites(Nanos time) {
    for (ThreadId id = kFirstThread; id < tracker->threads.size(); ++id) {
      const ThreadState& thread = tracker->threads[id];
      if (!thread.waits_at_site()) continue;
      const SiteId site = selection_.has_thread(id) ? thread.site : kNoSite;
      const ThreadId holder = introduced_[thread.holder] ? thread.holder : kIdle;
      if (site != kNoSite || holder != kIdle)
        add(make_wait_site_event(time, thread.cpu, id, site, holder, thread.site_inferred));
    }
  }

  void add_initial_states(Nanos time) {
    for (ThreadId id = kFirstThread; id < tracker->threads.size(); ++id) {
      const ThreadState& thread = tracker->threads[id];
      if (!thread.alive()) continue;
      add(make_found_event(time, thread.cpu, id, true), note_of(id, time));
      if (!is_runnable(thread.state) || selection_.has_cpu(thread.cpu))
        add(make_snapshot_event(time, thread.cpu, id, thread.state, thread.detail), note_of(id, time));
      if (auto stack = left_with_.extract(id); stack && thread.state != State::unknown) {
        stack.mapped().time = time;
        add(stack.mapped());
      }
    }
    add_initial_sites(time);
    for (std::size_t slot = 0; slot < tracker->cores.size(); ++slot) {
      const auto cpu = static_cast<CpuId>(slot);
      const CoreState& core = tracker->cores[cpu];
      if (core.frequency != 0) add(make_frequency_event(time, cpu, {core.frequency, FrequencyOrigin::set}));
      if (core.losing) add(make_event(EventKind::loss_begin, time, cpu));
      if (core.losing || !selection_.has_cpu(cpu) || core.holder == kUnswitched) continue;
      if (core.holder == kOffline) {
        add(make_event(EventKind::offline, time, cpu));
      } else if (core.holder == kUnseen) {
        add(make_switch_event(time, cpu, kUnseen, kUnseen));
      } else if (core.holder == kIdle) {
        add(make_event(EventKind::idle_core, time, cpu));
      }
    }
  }

  // On a core that is left out, a thread's time is unknown.
  bool is_on_a_kept_core(const Event& event) {
    if (selection_.has_cpu(event.cpu)) return true;
    switch (event.kind) {
      case EventKind::context_switch:
        if (is_thread(event.thread) && introduced_[event.thread] && event.reason() == SwitchReason::exit)
          add(make_event(EventKind::gone, event.time, event.cpu, event.thread));
        if (is_thread(as_switch(event).next) && introduced_[as_switch(event).next])
          add(make_event(EventKind::out_of_sight, event.time, event.cpu, as_switch(event).next));
        return false;
      case EventKind::snapshot: return as_snapshot(event).state != State::running;
      case EventKind::idle_core:
      case EventKind::interrupt_begin:
      case EventKind::interrupt_end:
      case EventKind::steal:
      case EventKind::idle_exit:
      case EventKind::mark:
      case EventKind::faults:
      case EventKind::run_sample:
      case EventKind::sample: return false;
      default: return true;
    }
  }

  void pass(Event event, const Batch& batch) {
    if (event.kind == EventKind::forget || !is_on_a_kept_core(event)) return;
    // Some of the faults of a run that the slice cuts lie before it.
    if (event.kind == EventKind::faults && window_.start > trace_.range.start &&
        tracker->threads[event.thread].since < window_.start)
      return;
    for (const ThreadId id :
         {event.has_note() ? kIdle : event.thread, event.other_is_thread() ? event.other_thread() : kIdle}) {
      if (is_thread(id) && !introduced_[id])
        add(make_event(EventKind::rename, event.time, event.cpu, id), note_of(id, event.time));
    }
    if (event.has_note()) return add(event, batch.note_of(event));
    if (event.has_text()) batch_.attach_text(event, batch.text_of(event));
    batch_.attach_values(event, batch.values_of(event));
    add(event);
  }

  const TraceOutline& trace_;
  const Selection& selection_;
  TimeRange window_;
  const std::function<bool(const Batch&)>& take_;
  StackCopier stacks_;
  Batch batch_;
  std::vector<bool> introduced_;
  std::unordered_map<ThreadId, Event> left_with_;
  std::optional<std::vector<bool>>
      known_at_end_;  // set after the end; by thread, whether its state was known
  bool begun_ = false;
  bool stopped_ = false;
};

// Such a thread becomes a target of the slice, though its page faults were not counted.
bool selects_other_than_targets(const Request& request) {
  const TraceOutline& trace = request.trace();
  if (!trace.info.has_targets || request.selection.every_thread) return false;
  for (ThreadId id = kFirstThread; id < trace.threads.size(); ++id) {
    if (request.selection.has_thread(id) && !trace.threads[id].target) return true;
  }
  return false;
}

}  // namespace

TraceInfo info_of_slice(const Request& request) {
  TraceInfo info = request.trace().info;
  const Selection& selection = request.selection;
  if (info.wall_clock_start != 0)
    info.wall_clock_start += selection.window.start - request.trace().range.start;
  info.start = selection.window.start;
  if (selects_other_than_targets(request)) info.sees.faults = false;
  if (!selection.every_thread) info.has_targets = true;
  if (!selection.cpus.empty())
    info.warnings.push_back(
        {"this slice holds only the cores " + selection.cpus.to_string() + ". Time on others is unknown."});
  return info;
}

Result<> read_slice(const Request& request, const std::function<bool(const Batch&)>& take) {
  const store::TraceFile& file = request.file;
  const TimeRange window = request.selection.window;
  const ChunkSpan span = window.start == request.trace().range.start || request.trace().info.sampling.off_core
                             ? ChunkSpan{0, file.chunks().size()}
                             : chunks_from(file, window.start);
  Slicer slicer(request, take);
  Replay<Slicer> pass(file, slicer);
  slicer.tracker = &pass.tracker();
  for (std::size_t index = span.first; index < span.end && !slicer.satisfied(0); ++index) {
    const store::ChunkPlace& chunk = file.chunks()[index];
    if (chunk.after_damage && (index > span.first || index == 0))
      slicer.skip({pass.reached(), chunk.range.start});
    TRY(pass.run({index, index + 1}));
  }
  slicer.skip({pass.reached(), std::max(pass.reached(), window.end)});
  slicer.reach(window.end);
  slicer.flush();
  return Ok{};
}

}  // namespace schedwhy::exports
