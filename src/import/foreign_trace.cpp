#include "import/foreign_trace.hpp"

#include "store/scratch_file.hpp"

namespace schedwhy::imports {
namespace {

constexpr Tid kTidLimit = EventBuilder::kTidLimit;

std::uint32_t at_most_32_bits(std::uint64_t number) {
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(number, UINT32_MAX));
}

bool is_possible(const Spot& spot) {
  return spot.cpu < kMaxCpus && spot.time > 0 && spot.time < kEndOfTime - 1;
}

}  // namespace

bool ForeignTrace::possible(bool it_is) {
  impossible += it_is ? 0 : 1;
  return it_is;
}

bool ForeignTrace::prepare(const Spot& spot) {
  if (!possible(is_possible(spot))) return false;
  set_cpu_count(spot.cpu + 1);
  if (cores[spot.cpu].losing) end_loss(spot.cpu, spot.time);
  return true;
}

void ForeignTrace::set_cpu_count(std::uint64_t count) {
  if (count > cores.size() && count <= kMaxCpus) cores.resize(static_cast<std::size_t>(count));
}

NameId ForeignTrace::intern(std::string_view name) {
  constexpr std::size_t kLongest = 1024;
  constexpr std::size_t kMost = 1 << 24;
  name = name.substr(0, kLongest);
  if (const auto known = name_ids_.find(name); known != name_ids_.end()) return known->second;
  if (name.empty() || names_.size() == kMost) return 0;
  names_.emplace_back(kept_names_.emplace_back(name));
  return name_ids_[names_.back()] = static_cast<NameId>(names_.size() - 1);
}

[[gnu::always_inline]] inline NameId ForeignTrace::name_of(const Task& task) {
  if (task.name.empty() || task.tid == 0) return 0;
  NameId& last = threads[task.tid].name;
  if (names_[last] != task.name) [[unlikely]]
    last = intern(task.name);
  return last;
}

[[gnu::always_inline]] inline ForeignEvent& ForeignTrace::add(Kind kind, const Spot& spot, const Task& task) {
  ++counts_[static_cast<std::size_t>(kind)];
  ForeignEvent& event = events.add();
  event.time = spot.time;
  event.kind = kind;
  event.context = spot.context;
  event.ids = spot.ids;
  event.cpu = static_cast<CpuId>(spot.cpu);
  event.tid = task.tid;
  event.other = spot.current < kTidLimit ? spot.current : Spot::kUnknownTid;
  event.name = name_of(task);
  event.priority = task.priority.level;
  return event;
}

void ForeignTrace::context_switch(const Spot& spot, const Task& prev, std::uint32_t state_code,
                                  const Task& next) {
  const bool knows_prev = prev.tid != Spot::kUnknownTid;
  if (!possible((prev.tid < kTidLimit || !knows_prev) && next.tid < kTidLimit) || !accept(spot)) return;
  note_scheduling(spot);
  const bool may_be_late = may_defer_events && prev.tid != 0 && spot.time >= threads[prev.tid].last_left;
  backward_switches += spot.time < cores[spot.cpu].last && !may_be_late ? 1 : 0;
  ForeignEvent& event = add(Kind::context_switch, spot, prev);
  event.other = next.tid;
  event.arg = state_code;
  event.more = name_of(next) << 8 | next.priority.level;
  states.count(state_code, prev.tid == 0);
  if (spot.ids == Ids::local_current) pid_namespace.pair(spot.time, spot.current, prev.tid);
  Core& core = cores[spot.cpu];
  core.into_idle += next.tid == 0 && knows_prev ? 1 : 0;
  core.out_of_idle += prev.tid == 0 || !knows_prev ? 1 : 0;
  if (next.tid != 0) {
    const std::optional<CpuId> last = std::exchange(threads[next.tid].last_core, event.cpu);
    threads_change_cores |= last && *last != event.cpu;
  }
  if (prev.tid == 0 || !knows_prev) return;
  Thread& thread = threads[prev.tid];
  thread.last_core = event.cpu;
  thread.was_current = true;
  thread.first_left = std::min(thread.first_left, spot.time);
  thread.last_left = spot.time;
}

void ForeignTrace::switch_record(const Spot& spot, Tid prev, bool preempted, Tid next) {
  const auto is_sound = [](Tid tid) { return tid <= kUnseenTid || tid == Spot::kUnknownTid; };
  if (!possible(is_sound(prev) && is_sound(next)) || !accept(spot)) return;
  note_scheduling(spot);
  ForeignEvent& event = add(Kind::switch_record, spot, {prev});
  event.other = next == Spot::kUnknownTid ? kUnseenTid : next;
  event.arg = preempted ? 1 : 0;
  has_preempted_record |= preempted;
  // Only kernels that mark preemptions are sure never to report a reaped thread as 0.
  idle_task_acts |= has_preempted_record && prev == 0 && (next == 0 || !preempted);
}

void ForeignTrace::own_switch(Spot spot, bool leaves, bool preempted) {
  if (spot.current == 0 || spot.current >= kTidLimit) return;
  per_task = true;
  if (spot.cpu == UINT32_MAX) {
    info.sees.lacks_cores = true;
    std::optional<CpuId>& lane = threads[spot.current].lane;
    if (!lane) lane = static_cast<CpuId>(lanes_++ % kMaxCpus);
    spot.cpu = *lane;
  }
  switch_record(spot, leaves ? spot.current : kUnseenTid, preempted, leaves ? kUnseenTid : spot.current);
}

void ForeignTrace::wake(Kind kind, const Spot& spot, const Task& task, std::uint32_t cpu) {
  if (!possible(task.tid < kTidLimit && cpu < kMaxCpus) || !accept(spot) || task.tid == 0) return;
  set_cpu_count(cpu + 1);
  note_scheduling(spot);
  add(kind, spot, task).arg = cpu;
  cores[cpu].first_sent_to = std::min(cores[cpu].first_sent_to, spot.time);
  wakes_without_context += spot.context == Context::unknown ? 1 : 0;
  Nanos& last = threads[task.tid].last_woken;
  if (kind != Kind::wake_new) last = std::max(last, spot.time);
}

void ForeignTrace::migrate(const Spot& spot, const Task& task, std::uint32_t from, std::uint32_t to) {
  if (!possible(task.tid < kTidLimit && from < kMaxCpus && to < kMaxCpus) || !accept(spot) || task.tid == 0)
    return;
  set_cpu_count(std::max(from, to) + 1);
  ForeignEvent& event = add(Kind::migrate, spot, task);
  cores[to].first_sent_to = std::min(cores[to].first_sent_to, spot.time);
  event.other = from;
  event.arg = to;
}

void ForeignTrace::birth(const Spot& spot, const Task& child, Tid parent, Tid pid) {
  if (!possible(child.tid < kTidLimit && pid < kTidLimit) || !accept(spot) || child.tid == 0) return;
  ForeignEvent& event = add(Kind::birth, spot, child);
  event.other = parent < kTidLimit ? parent : Spot::kUnknownTid;
  event.arg = pid;
}

void ForeignTrace::birth_by_clone(const Spot& spot, const Task& child, std::uint64_t clone_flags) {
  constexpr std::uint64_t kCloneThread = 0x10000;
  if ((clone_flags & kCloneThread) == 0) return birth(spot, child, spot.current, child.tid);
  if (possible(child.tid < kTidLimit) && accept(spot) && child.tid != 0)
    add(Kind::birth, spot, child).more = 1;
}

void ForeignTrace::exec(const Spot& spot, Tid tid, Tid former_tid, std::string_view path) {
  if (!possible(tid < kTidLimit && former_tid < kTidLimit) || !accept(spot) || tid == 0) return;
  const NameId path_id = intern(path);
  ForeignEvent& event = add(Kind::exec, spot, {tid});
  event.other = former_tid;
  event.arg = path_id;
}

void ForeignTrace::rename(const Spot& spot, const Task& task) {
  if (possible(task.tid < kTidLimit) && accept(spot) && task.tid != 0) add(Kind::rename, spot, task);
}

void ForeignTrace::exit(const Spot& spot, const Task& task, bool by_perf_record) {
  if (possible(task.tid < kTidLimit) && accept(spot) && task.tid != 0)
    add(Kind::exit, spot, task).arg = by_perf_record ? 1 : 0;
}

void ForeignTrace::iowait(const Spot& spot, Tid tid, bool for_io) {
  info.sees.iowait = true;
  if (possible(tid < kTidLimit) && accept(spot) && tid != 0 && for_io) add(Kind::iowait, spot, {tid});
}

void ForeignTrace::interrupt(const Spot& spot, Waker which, bool begins, std::string_view name) {
  constexpr std::size_t kMostNames = 1024;
  if (!accept(spot)) return;
  ForeignEvent& event = add(begins ? Kind::enter : Kind::leave, spot, {});
  event.other = std::min(which.id, kUnknownInterrupt);
  event.arg = static_cast<std::uint32_t>(which.kind);
  if (which.kind == WakerKind::interrupt && !begins) info.sees.interrupts = true;
  if (!name.empty() && info.interrupts.size() < kMostNames &&
      std::ranges::count(info.interrupts, event.other, &InterruptName::number) == 0)
    info.interrupts.push_back({event.other, std::string(name.substr(0, 64))});
}

ForeignEvent* ForeignTrace::add_text(Kind kind, const Spot& spot, std::string_view text) {
  constexpr std::size_t kLongest = 1 << 16;
  if (!accept(spot)) return nullptr;
  text = text.substr(0, kLongest);
  const std::uint64_t place = texts_.add(text);
  ForeignEvent& event = add(kind, spot, {spot.current < kTidLimit ? spot.current : Spot::kUnknownTid});
  event.other = static_cast<std::uint32_t>(text.size());
  event.arg = static_cast<std::uint32_t>(place);
  event.more = static_cast<std::uint32_t>(place >> 32);
  return &event;
}

std::string_view ForeignTrace::text_of(const ForeignEvent& event) {
  text_.resize(event.other);
  texts_.read(std::uint64_t{event.more} << 32 | event.arg, text_);
  return text_;
}

void ForeignTrace::name_thread(const Spot& spot, std::string_view name) {
  if (spot.current == 0 || spot.current >= kTidLimit || name.empty() ||
      names_[threads[spot.current].name] == name)
    return;
  rename({spot.time, spot.cpu, spot.current, spot.context, Ids::local}, {spot.current, name});
}

void ForeignTrace::note(const Spot& spot, std::string_view text) {
  if (add_text(Kind::note, spot, text) == nullptr || (!first_note.empty() && spot.time >= first_note_time))
    return;
  first_note = text;
  first_note_time = spot.time;
}

void ForeignTrace::sample(const Spot& spot, StackId stack, std::uint64_t weight, std::uint8_t flags) {
  if (spot.current >= kTidLimit) return lose_samples(spot.time, 1);
  // Samples come late, and so say nothing of where a core's losses lie.
  if (!possible(is_possible(spot))) return;
  set_cpu_count(spot.cpu + 1);
  range = {std::min(range.start, spot.time), std::max(range.end, spot.time + 1)};
  ForeignEvent& event = add(Kind::sample, spot, {spot.current});
  event.other = stack;
  event.arg = at_most_32_bits(weight);
  event.more = flags;
}

void ForeignTrace::lose_samples(Nanos time, std::uint64_t count) {
  add(Kind::samples_lost, {std::clamp<Nanos>(time, 1, kEndOfTime - 1)}, {}).arg = at_most_32_bits(count);
}

void ForeignTrace::lose(std::uint32_t cpu, std::optional<std::uint64_t> count) {
  if (!possible(cpu < kMaxCpus)) return;
  set_cpu_count(cpu + 1);
  Core& core = cores[cpu];
  if (std::exchange(core.losing, true)) {
    if (count) core.lost = core.lost.value_or(0) + *count;
    return;
  }
  core.lost = count;
  add(Kind::loss_begin, {core.last, cpu}, {});
}

void ForeignTrace::lose_until(std::uint32_t cpu, Nanos time, std::optional<std::uint64_t> count) {
  rewind(cpu);
  lose(cpu, count);
  end_loss(cpu, time);
}

void ForeignTrace::end_loss(std::uint32_t cpu, Nanos time) {
  Core& core = cores[cpu];
  core.losing = false;
  ForeignEvent& event = add(Kind::loss_end, {std::max(time, core.last), cpu}, {});
  event.other = core.lost ? 1 : 0;
  event.arg = at_most_32_bits(core.lost.value_or(0));
}

void ForeignTrace::rewind(std::uint32_t cpu) {
  if (cpu >= cores.size()) return;
  if (cores[cpu].losing) end_loss(cpu, kEndOfTime);
  cores[cpu].last = 0;
}

void ForeignTrace::cut_short(Nanos whole_until) {
  complete = false;
  for (std::uint32_t cpu = 0; cpu < cores.size(); ++cpu) {
    Core& core = cores[cpu];
    core.last = std::max(core.last, whole_until);
    if (core.first != kEndOfTime && core.last < range.end - 1) lose(cpu, std::nullopt);
  }
}

void ForeignTrace::close() {
  for (std::uint32_t cpu = 0; cpu < cores.size(); ++cpu) rewind(cpu);
  events.settle();
}

// A tid that is used again may be in another process.
void ForeignTrace::change_process(Nanos time, Tid tid, Tid pid) {
  if (tid == 0 || pid == 0 || pid >= kTidLimit) return;
  Thread& thread = threads[tid];
  thread.last_pid = pid;
  if (thread.pid == 0) {
    thread.pid = pid;
  } else if (time > 0 && time < kEndOfTime) {
    add(Kind::process, {.time = time, .ids = Ids::local}, {tid}).other = pid;
  }
}

void ForeignTrace::list_thread(Tid tid, Tid pid, std::string_view name) {
  if (tid == 0 || tid >= kTidLimit) return;
  Thread& thread = threads[tid];
  if (thread.pid == 0) change_process(0, tid, pid);
  if (thread.listed_name == 0) thread.listed_name = intern(name);
}

void ForeignTrace::warn(std::string sentence, std::string example) {
  // A damaged file can cause any number of different warnings, and nobody reads more than these.
  constexpr std::size_t kMostWarnings = 20;
  StoredWarning warning{std::move(sentence), std::move(example)};
  if (info.warnings.size() < kMostWarnings && std::ranges::count(info.warnings, warning) == 0)
    info.warnings.push_back(std::move(warning));
}

bool ForeignTrace::takes_from(std::size_t kind, std::uint32_t buffer) {
  if (kind >= buffer_of_kind_.size()) buffer_of_kind_.resize(kind + 1);
  if (!buffer_of_kind_[kind]) buffer_of_kind_[kind] = buffer;
  return buffer_of_kind_[kind] == buffer;
}

Result<> ForeignTrace::check_spools(const std::string& file_name) const {
  const std::optional<Error>& failure = events.failure() ? events.failure() : texts_.failure();
  if (failure) return store::scratch_write_failure(file_name, *failure);
  return Ok{};
}

}  // namespace schedwhy::imports
