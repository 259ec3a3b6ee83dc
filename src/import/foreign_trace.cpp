#include "import/foreign_trace.hpp"

#include "store/scratch_file.hpp"

namespace schedwhy::imports {
namespace {

constexpr Tid kTidLimit = EventBuilder::kTidLimit;

std::uint32_t at_most_32_bits(std::uint64_t number) {
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(number, UINT32_MAX));
}

bool is_possible(const CommonFields& common) {
  return common.cpu < kMaxCpus && common.time > 0 && common.time < kEndOfTime - 1;
}

}  // namespace

bool ForeignTrace::prepare(const CommonFields& common) {
  if (!possible(is_possible(common))) return false;
  set_cpu_count(common.cpu + 1);
  if (cores[common.cpu].losing) end_loss(common.cpu, common.time);
  return true;
}

void ForeignTrace::set_cpu_count(std::uint64_t count) {
  if (count > cores.size() && count <= kMaxCpus) cores.resize(static_cast<std::size_t>(count));
}

NameId ForeignTrace::intern(std::string_view name) {
  // Real names and paths are shorter than this, and ForeignEvent has 24 bits for a name's id.
  constexpr std::size_t kLongest = 1024;
  constexpr std::size_t kMost = 1 << 24;
  name = name.substr(0, kLongest);
  if (const auto known = name_ids_.find(name); known != name_ids_.end()) return known->second;
  if (name.empty() || names_.size() == kMost) return 0;
  names_.emplace_back(kept_names_.emplace_back(name));
  return name_ids_[names_.back()] = static_cast<NameId>(names_.size() - 1);
}

void ForeignTrace::switch_record(const CommonFields& common, Tid prev, bool preempted, Tid next) {
  const auto is_sound = [](Tid tid) { return tid <= kUnseenTid || tid == CommonFields::kUnknownTid; };
  if (!possible(is_sound(prev) && is_sound(next)) || !accept(common)) return;
  note_scheduling(common);
  ForeignEvent& event = add(Kind::switch_record, common, {prev});
  event.other = next == CommonFields::kUnknownTid ? kUnseenTid : next;
  event.arg = preempted ? 1 : 0;
  has_preempted_record |= preempted;
  // Older kernels can report a reaped thread as 0. Those that mark preemptions never do, so only their
  // records are evidence.
  idle_task_acts |= has_preempted_record && prev == 0 && (next == 0 || !preempted);
}

void ForeignTrace::own_switch(CommonFields common, bool leaves, bool preempted) {
  if (common.current == 0 || common.current >= kTidLimit) return;
  per_task = true;
  if (common.cpu == UINT32_MAX) {
    info.sees.lacks_cores = true;
    std::optional<CpuId>& made_up_cpu = threads[common.current].made_up_cpu;
    if (!made_up_cpu) made_up_cpu = static_cast<CpuId>(made_up_cpus_++ % kMaxCpus);
    common.cpu = *made_up_cpu;
  }
  switch_record(common, leaves ? common.current : kUnseenTid, preempted,
                leaves ? kUnseenTid : common.current);
}

void ForeignTrace::migrate(const CommonFields& common, const Task& task, std::uint32_t from,
                           std::uint32_t to) {
  if (!possible(task.tid < kTidLimit && from < kMaxCpus && to < kMaxCpus) || !accept(common) || task.tid == 0)
    return;
  set_cpu_count(std::max(from, to) + 1);
  ForeignEvent& event = add(Kind::migrate, common, task);
  cores[to].first_sent_to = std::min(cores[to].first_sent_to, common.time);
  event.other = from;
  event.arg = to;
}

void ForeignTrace::birth(const CommonFields& common, const Task& child, Tid parent, Tid pid) {
  if (!possible(child.tid < kTidLimit && pid < kTidLimit) || !accept(common) || child.tid == 0) return;
  ForeignEvent& event = add(Kind::birth, common, child);
  event.other = parent < kTidLimit ? parent : CommonFields::kUnknownTid;
  event.arg = pid;
}

void ForeignTrace::birth_by_clone(const CommonFields& common, const Task& child, std::uint64_t clone_flags) {
  constexpr std::uint64_t kCloneThread = 0x10000;
  if ((clone_flags & kCloneThread) == 0) return birth(common, child, common.current, child.tid);
  if (possible(child.tid < kTidLimit) && accept(common) && child.tid != 0)
    add(Kind::birth, common, child).more = 1;
}

void ForeignTrace::exec(const CommonFields& common, Tid tid, Tid former_tid, std::string_view path) {
  if (!possible(tid < kTidLimit && former_tid < kTidLimit) || !accept(common) || tid == 0) return;
  const NameId path_id = intern(path);
  ForeignEvent& event = add(Kind::exec, common, {tid});
  event.other = former_tid;
  event.arg = path_id;
}

void ForeignTrace::rename(const CommonFields& common, const Task& task) {
  if (possible(task.tid < kTidLimit) && accept(common) && task.tid != 0) add(Kind::rename, common, task);
}

void ForeignTrace::exit(const CommonFields& common, const Task& task, bool by_perf_record) {
  if (possible(task.tid < kTidLimit) && accept(common) && task.tid != 0)
    add(Kind::exit, common, task).arg = by_perf_record ? 1 : 0;
}

void ForeignTrace::iowait(const CommonFields& common, Tid tid, bool for_io) {
  info.sees.iowait = true;
  if (possible(tid < kTidLimit) && accept(common) && tid != 0 && for_io) add(Kind::iowait, common, {tid});
}

void ForeignTrace::interrupt(const CommonFields& common, Waker which, bool begins, std::string_view name) {
  // The names are stored in the trace's header, so a forged file must not add them without limit.
  constexpr std::size_t kMostNames = 1024;
  if (!accept(common)) return;
  ForeignEvent& event = add(begins ? Kind::enter : Kind::leave, common, {});
  event.other = std::min(which.id, kUnknownInterrupt);
  event.arg = static_cast<std::uint32_t>(which.kind);
  if (which.kind == WakerKind::interrupt && !begins) info.sees.interrupts = true;
  if (!name.empty() && info.interrupts.size() < kMostNames &&
      std::ranges::count(info.interrupts, event.other, &InterruptName::number) == 0)
    info.interrupts.push_back({event.other, std::string(name.substr(0, 64))});
}

void ForeignTrace::frequency(const CommonFields& common, std::uint64_t cpu, std::uint64_t kilohertz) {
  if (!possible(cpu < kMaxCpus) || !accept(common)) return;
  ForeignEvent& event = add(Kind::frequency, common, {});
  event.other = static_cast<std::uint32_t>(cpu);
  event.arg = from_kilohertz(kilohertz);
  info.sees.frequency = true;
  if (event.other >= info.top_frequencies.size()) info.top_frequencies.resize(event.other + 1);
  info.top_frequencies[event.other] = std::max(info.top_frequencies[event.other], event.arg);
}

ForeignEvent* ForeignTrace::add_text(Kind kind, const CommonFields& common, std::string_view text) {
  constexpr std::size_t kLongest = 1 << 16;
  if (!accept(common)) return nullptr;
  text = text.substr(0, kLongest);
  const std::uint64_t place = texts_.add(text);
  ForeignEvent& event =
      add(kind, common, {common.current < kTidLimit ? common.current : CommonFields::kUnknownTid});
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

void ForeignTrace::name_thread(const CommonFields& common, std::string_view name) {
  if (common.current == 0 || common.current >= kTidLimit || name.empty() ||
      names_[threads[common.current].name] == name)
    return;
  rename({common.time, common.cpu, common.current, common.context, Ids::local}, {common.current, name});
}

void ForeignTrace::note(const CommonFields& common, std::string_view text) {
  if (add_text(Kind::note, common, text) == nullptr ||
      (!first_note.empty() && common.time >= first_note_time))
    return;
  first_note = text;
  first_note_time = common.time;
}

void ForeignTrace::sample(const CommonFields& common, StackId stack, std::uint64_t weight,
                          std::uint8_t flags) {
  if (common.current >= kTidLimit) return lose_samples(common.time, 1);
  // Samples are added out of order, so they must not end a core's loss as other events do.
  if (!possible(is_possible(common))) return;
  set_cpu_count(common.cpu + 1);
  range = {std::min(range.start, common.time), std::max(range.end, common.time + 1)};
  ForeignEvent& event = add(Kind::sample, common, {common.current});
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
