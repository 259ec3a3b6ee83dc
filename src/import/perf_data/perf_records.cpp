#include "import/perf_data/perf_records.hpp"

#include <fmt/core.h>
#include <linux/perf_event.h>

#include "base/quantities.hpp"
#include "import/binary/sampled_events.hpp"
#include "import/binary/tracepoints.hpp"

namespace schedwhy::imports {
namespace {

// The records that perf itself adds.
enum OwnRecord : std::uint8_t {
  kAttr = 64,
  kBuildId = 67,
  kFinishedRound = 68,
  kIdIndex = 69,
  kThreadMap = 73,
  kFeature = 80,
};

std::string name_of_event(const PerfHeader& header, std::uint32_t index) {
  const PerfAttr& attr = header.attrs.all()[index];
  if (index < header.event_names.size() && !header.event_names[index].empty())
    return header.event_names[index];
  if (attr.is_software(PERF_COUNT_SW_CPU_CLOCK)) return "cpu-clock";
  if (attr.is_software(PERF_COUNT_SW_TASK_CLOCK)) return "task-clock";
  return attr.type == PERF_TYPE_HARDWARE && attr.config == 0 ? "cycles" : "events";
}

// Whether two events count the same thing. Big and little cores each have their own event. A generic event
// has the kind of core in the upper half of its config. Any other can be matched only by its name.
bool count_the_same(const PerfHeader& header, std::uint32_t one_index, std::uint32_t other_index) {
  const PerfAttr& one = header.attrs.all()[one_index];
  const PerfAttr& other = header.attrs.all()[other_index];
  const bool is_generic = one.type == PERF_TYPE_HARDWARE || one.type == PERF_TYPE_HW_CACHE;
  if (one.type == other.type && ((one.config ^ other.config) & (is_generic ? UINT32_MAX : UINT64_MAX)) == 0)
    return true;
  const std::vector<std::string>& names = header.event_names;
  return std::max(one_index, other_index) < names.size() && !names[one_index].empty() &&
         name_the_same_event(names[one_index], names[other_index]);
}

std::string clock_of(const PerfAttr& attr) {
  if (!attr.clock) return "local";
  return *attr.clock == CLOCK_MONOTONIC       ? "monotonic"
         : *attr.clock == CLOCK_BOOTTIME      ? "boot"
         : *attr.clock == CLOCK_MONOTONIC_RAW ? "mono_raw"
         : *attr.clock == CLOCK_TAI           ? "tai"
                                              : "realtime";
}

}  // namespace

void PerfRecords::take(const PerfFileRecord& record) {
  if (record.type >= kAttr) return take_own(record);
  if (uses_.size() != header_.attrs.all().size()) [[unlikely]]
    assign_roles();
  if (record.type != PERF_RECORD_SAMPLE) return take_kernels(record);
  const PerfAttrs::Origin* origin = header_.attrs.origin_of(record);
  if (origin == nullptr) {
    ++damaged_;
    return;
  }
  take_sample(record, *origin);
  learn_plain_samples(record, origin->attr);
}

void PerfRecords::take_own(const PerfFileRecord& record) {
  if (record.type != kFinishedRound) plain_.clear();
  ByteReader bytes(record.body, header_.order);
  switch (record.type) {
    case kAttr: {
      ByteReader start = bytes;
      start.skip(4);
      const std::string_view attr = bytes.take(start.u32());
      if (bytes.ok()) header_.attrs.add(attr, bytes.rest(), header_.order);
      return;
    }
    case kBuildId: return header_.read_build_id(record);
    case kFeature: {
      const std::uint64_t feature = bytes.u64();
      if (header_.is_pipe) header_.read_feature(feature, bytes);
      uses_.clear();
      return;
    }
    // Every record after this one is later than all records of the previous round, but not always later than
    // those of this round.
    case kFinishedRound:
      whole_until_ = std::exchange(newest_of_last_round_, newest_);
      return stacks_.release(whole_until_);
    case kIdIndex:
      for (ByteReader table(bytes.take(bytes.u64(), 32), header_.order); table.left() > 0; table.skip(8)) {
        const std::uint64_t id = table.u64();
        table.skip(8);
        header_.attrs.set_cpu(id, static_cast<std::uint32_t>(table.u64()));
      }
      return;
    case kThreadMap:
      for (ByteReader table(bytes.take(bytes.u64(), 24), header_.order); table.left() > 0; table.skip(16))
        is_per_task_ = static_cast<std::int32_t>(table.u64()) != -1;
      return;
    default:
      if (record.type > SimpleperfAdditions::kFirstRecord)
        header_.as_simpleperf().read_record(record.type, bytes, header_.attrs);
  }
}

PerfRecords::Role PerfRecords::role_of_tracepoint(std::uint32_t index) {
  const PerfAttr& attr = header_.attrs.all()[index];
  const TracepointLayout* layout = header_.tracing.formats.find(attr.config);
  if (!attr.has(PERF_SAMPLE_TIME)) return Role::none;
  // Without root, simpleperf records neither the fields nor the formats.
  if (!attr.has(PERF_SAMPLE_RAW) || (header_.simpleperf && layout == nullptr))
    return name_of_event(header_, index) == "sched:sched_switch" ? Role::leaving : Role::none;
  if (header_.tracing.formats.empty()) return Role::unread;
  return layout != nullptr && trace_.takes_from(static_cast<std::size_t>(layout->kind), index)
             ? Role::tracepoint
             : Role::none;
}

void PerfRecords::assign_roles() {
  const std::vector<PerfAttr>& attrs = header_.attrs.all();
  uses_.resize(attrs.size());
  for (std::uint32_t index = 0; index < attrs.size(); ++index) {
    const PerfAttr& attr = attrs[index];
    EventRole& use = uses_[index];
    has_scheduler_ |= attr.has_switch_records;
    if (attr.is_tracepoint()) {
      use.layout = header_.tracing.formats.find(attr.config);
      use.role = role_of_tracepoint(index);
      has_scheduler_ |= use.role == Role::tracepoint;
      wants_stacks_ |=
          (use.role == Role::tracepoint || use.role == Role::leaving) && attr.has(PERF_SAMPLE_CALLCHAIN);
    } else if (!attr.is_software(PERF_COUNT_SW_DUMMY)) {
      if (!profiled_) profiled_ = index;
      use.role = count_the_same(header_, index, *profiled_) ? Role::profile : Role::other_profile;
      wants_stacks_ = true;
    }
  }
}

inline CommonFields PerfRecords::common_fields_of(const PerfStamp& stamp, const PerfAttrs::Origin& origin) {
  const CommonFields common{static_cast<Nanos>(stamp.time),
                            stamp.cpu != PerfStamp::kNone ? stamp.cpu : origin.cpu, stamp.tid,
                            Context::unknown, Ids::local};
  trace_.set_process(common.time, stamp.tid, stamp.pid);
  last_time_ = common.time;
  newest_ = std::max(newest_, common.time);
  return common;
}

void PerfRecords::take_sample(const PerfFileRecord& record, const PerfAttrs::Origin& origin) {
  EventRole& use = uses_[origin.attr];
  const PerfAttr& attr = header_.attrs.all()[origin.attr];
  PerfSample& sample = use.sample;
  if (!attr.read_sample(record.body, sample)) {
    ++damaged_;
    return;
  }
  CommonFields common = common_fields_of(sample, origin);
  if (use.role == Role::tracepoint) [[likely]]
    return take_tracepoint(record, origin.attr, sample, common);
  if (use.role == Role::profile) {
    const bool lacks_core = common.cpu == PerfStamp::kNone;
    if (lacks_core) common.cpu = 0;
    trace_.idle_task_acts |=
        sample.tid == 0 && (record.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
    if (!attr.has(PERF_SAMPLE_TIME)) common.time = ++timeless_;
    return stacks_.hold(record, origin.attr, common, sample.pid, lacks_core ? kCoreUnseen : 0);
  }
  if (use.role == Role::leaving) return hold_leaving_stack(record, origin.attr, sample, common);
  unread_ += use.role == Role::unread ? 1 : 0;
  use.left_out += use.role == Role::other_profile ? 1 : 0;
  if (common.cpu != PerfStamp::kNone && common.time > 0) trace_.other_event(common);
}

inline void PerfRecords::take_tracepoint(const PerfFileRecord& record, std::uint32_t attr,
                                         const PerfSample& sample, const CommonFields& common) {
  const TracepointRecord raw{sample.raw, header_.order, uses_[attr].layout};
  if (!add_tracepoint(trace_, common.time, common.cpu, raw)) {
    ++damaged_;
    return;
  }
  trace_.pid_namespace.pair(common.time, sample.tid, raw.current());
  if (!sample.callchain.empty() && raw.layout->kind == Tracepoint::context_switch && raw.current() != 0)
    hold_leaving_stack(record, attr, sample, common);
}

void PerfRecords::learn_plain_samples(const PerfFileRecord& record, std::uint32_t attr) {
  const EventRole& use = uses_[attr];
  if (use.role != Role::tracepoint && use.role != Role::none) return;
  const std::vector<PerfAttr>& attrs = header_.attrs.all();
  const std::optional<PlainSampleLayout> layout = attrs[attr].plain_layout();
  if (!layout) return;
  plain_.resize(kPlainIds);
  id_offset_ = attrs.front().offset_of_sample_id();
  const std::uint64_t id = attrs.front().id_of(record).value_or(0);
  plain_[id % kPlainIds] = {id, use.role == Role::tracepoint ? use.layout : nullptr, *layout, true};
}

// Does what `take_sample` does. If anything is unusual, it changes nothing and returns false.
[[gnu::always_inline]] inline bool PerfRecords::take_plain_sample(std::string_view body) {
  constexpr ByteOrder kOrder;
  if (id_offset_ && body.size() < *id_offset_ + 8) return false;
  const std::uint64_t id = id_offset_ ? kOrder.load<std::uint64_t>(&body[*id_offset_]) : 0;
  const PlainSamples& plain = plain_[id % kPlainIds];
  const std::size_t raw_start = plain.layout.raw + 4U;
  if (!plain.known || plain.id != id || body.size() < raw_start) return false;
  const auto word = [&](std::size_t offset) { return kOrder.load<std::uint32_t>(&body[offset]); };
  const std::size_t raw_size = word(plain.layout.raw);
  const PerfStamp stamp{word(plain.layout.tid), word(plain.layout.tid + 4U), word(plain.layout.cpu),
                        kOrder.load<std::uint64_t>(&body[plain.layout.time])};
  if (raw_size > body.size() - raw_start || stamp.cpu == PerfStamp::kNone) return false;

  const CommonFields common = common_fields_of(stamp, {});
  if (plain.tracepoint == nullptr) {
    if (common.time > 0) trace_.other_event(common);
    return true;
  }
  const TracepointRecord raw{{body.data() + raw_start, raw_size}, kOrder, plain.tracepoint};
  if (add_tracepoint(trace_, common.time, common.cpu, raw)) {
    trace_.pid_namespace.pair(common.time, stamp.tid, raw.current());
  } else {
    ++damaged_;
  }
  return true;
}

[[gnu::flatten]] std::size_t PerfRecords::take_plain_samples(std::string_view bytes) {
  // Each record's place depends on the one before. So the processor would wait for every record, if it were
  // not asked for them early.
  constexpr std::size_t kPrefetchDistance = 1024;
  constexpr std::size_t kHeaderSize = PerfFileRecord::kHeaderSize;
  if (plain_.empty()) return 0;
  std::size_t used = 0;
  while (bytes.size() - used >= kHeaderSize) {
    const char* at = bytes.data() + used;
    if (bytes.size() - used > kPrefetchDistance + 64) {
      __builtin_prefetch(at + kPrefetchDistance);
      __builtin_prefetch(at + kPrefetchDistance + 64);
    }
    const std::size_t size = ByteOrder().load<std::uint16_t>(at + 6);
    if (ByteOrder().load<std::uint32_t>(at) != PERF_RECORD_SAMPLE || size < kHeaderSize ||
        size > bytes.size() - used || !take_plain_sample({at + kHeaderSize, size - kHeaderSize}))
      break;
    used += size;
  }
  return used;
}

void PerfRecords::hold_leaving_stack(const PerfFileRecord& record, std::uint32_t attr,
                                     const PerfSample& sample, const CommonFields& common) {
  // A thread that has been reaped never runs again, so it has no wait to explain.
  if (sample.callchain.empty() || sample.tid == PerfStamp::kNone) return;
  trace_.info.sampling.off_core = true;
  stacks_.hold(record, attr, {common.time - 1, common.cpu, common.current}, sample.pid, kLeavingCore);
}

void PerfRecords::take_kernels(PerfFileRecord record) {
  const PerfAttrs::Origin* origin = header_.attrs.origin_of(record);
  PerfStamp stamp;
  if (origin == nullptr || !header_.attrs.all()[origin->attr].read_stamp(record.body, stamp)) {
    ++damaged_;
    return;
  }
  const CommonFields common = common_fields_of(stamp, *origin);
  ByteReader bytes(record.body, header_.order);
  switch (record.type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
    case PerfStacks::kDeferredChain:
      if (wants_stacks_) stacks_.hold(record, origin->attr, common, 0);
      return;
    case PERF_RECORD_COMM:
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT: return take_task(record, common);
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE: return take_switch(record, common);
    case PERF_RECORD_LOST: {
      bytes.skip(8);
      const std::uint64_t count = bytes.u64();
      lost_ += count;
      if (!has_scheduler_) return trace_.lose_samples(common.time, count);
      trace_.lose(common.cpu != PerfStamp::kNone ? common.cpu : 0, count);
      if (common.cpu != PerfStamp::kNone && common.time > 0) trace_.other_event(common);
      return;
    }
    // When it exits, perf writes each event's total of lost samples. Those are already counted if the file
    // has PERF_RECORD_LOST.
    case PERF_RECORD_LOST_SAMPLES:
      if (common.time != 0 || lost_ == 0) trace_.lose_samples(std::max(common.time, newest_), bytes.u64());
      return;
    default: return;
  }
}

void PerfRecords::take_task(const PerfFileRecord& record, CommonFields common) {
  ByteReader bytes(record.body, header_.order);
  const Tid pid = bytes.u32();
  // simpleperf synthesises records for a process's threads when it first sees them. Unlike perf's, they have
  // a time, but no current thread.
  const bool is_made_up = common.time == 0 || (header_.simpleperf && common.current == 0);
  if (common.cpu == PerfStamp::kNone) common.cpu = 0;
  if (record.type == PERF_RECORD_COMM) {
    const Task task{bytes.u32(), before_zero(bytes.rest())};
    if (is_made_up) return trace_.list_thread(task.tid, pid, task.name);
    trace_.set_process(common.time, task.tid, pid);
    trace_.rename(common, task);
    if (wants_stacks_ && (record.misc & PERF_RECORD_MISC_COMM_EXEC) != 0)
      stacks_.hold(record, 0, common, pid);
    return;
  }
  bytes.skip(4);
  const Tid tid = bytes.u32();
  const Tid parent = bytes.u32();
  if (is_made_up || !bytes.ok()) return trace_.list_thread(tid, pid, {});
  if (record.type == PERF_RECORD_EXIT) return trace_.exit(common, {tid}, true);
  trace_.birth(common, {tid}, parent, pid);
  if (wants_stacks_) stacks_.hold(record, 0, common, pid);
}

void PerfRecords::take_switch(const PerfFileRecord& record, CommonFields common) {
  const bool leaves = (record.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0;
  const bool preempted = (record.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0;
  if (record.type == PERF_RECORD_SWITCH) return trace_.own_switch(common, leaves, preempted);
  ByteReader bytes(record.body, header_.order);
  const Tid pid = bytes.u32();
  const Tid tid = bytes.u32();
  trace_.set_process(common.time, tid, pid);
  if (leaves && bytes.ok()) trace_.switch_record(common, common.current, preempted, tid);
}

// The file does not say when simpleperf dropped these records, so they are counted at the end. The missing
// events show up as gaps.
void PerfRecords::count_dropped_records(const SimpleperfAdditions& simpleperf) {
  const bool samples_are_switches = trace_.count(ForeignTrace::Kind::context_switch) > 0 &&
                                    trace_.count(ForeignTrace::Kind::switch_record) == 0;
  if (simpleperf.dropped_samples > 0 && !samples_are_switches)
    trace_.lose_samples(newest_, simpleperf.dropped_samples);
  const std::uint64_t events =
      simpleperf.dropped_other_records + (samples_are_switches ? simpleperf.dropped_samples : 0);
  if (events == 0 || trace_.cores.empty()) return;
  const auto last = std::ranges::max_element(trace_.cores, {}, &ForeignTrace::Core::last);
  trace_.lose(static_cast<std::uint32_t>(last - trace_.cores.begin()), events);
}

void PerfRecords::finish(bool is_whole) {
  if (!is_whole && has_scheduler_) trace_.cut_short(whole_until_);
  trace_.complete = is_whole;
  stacks_.finish();
  if (const std::optional<SimpleperfAdditions>& simpleperf = header_.simpleperf) {
    count_dropped_records(*simpleperf);
    if (simpleperf->is_system_wide) is_per_task_ = !*simpleperf->is_system_wide;
    if (simpleperf->has_damaged_symbols)
      trace_.warn("the file's symbols are damaged, so some functions have no name.");
  }
  TraceInfo& info = trace_.info;
  info.host = header_.host;
  info.kernel = header_.kernel;
  info.architecture = header_.architecture;
  info.command = header_.command;
  if (!header_.attrs.all().empty()) info.clock = clock_of(header_.attrs.all().front());
  if (profiled_ && trace_.count(ForeignTrace::Kind::sample) > 0) {
    const PerfAttr& attr = header_.attrs.all()[*profiled_];
    info.sampling.event = name_of_event(header_, *profiled_);
    info.sampling.frequency = attr.by_frequency ? static_cast<std::uint32_t>(attr.period) : 0;
    info.sampling.weighs_time =
        attr.is_software(PERF_COUNT_SW_CPU_CLOCK) || attr.is_software(PERF_COUNT_SW_TASK_CLOCK);
  }
  trace_.set_cpu_count(header_.cpus);
  trace_.wall_clock_offset = header_.wall_clock_offset;
  trace_.per_task = trace_.per_task || is_per_task_ == true;
  trace_.may_be_per_task = !is_per_task_;
  note_formats(trace_, header_.tracing.formats);
  OtherSamples others;
  for (std::uint32_t index = 0; index < uses_.size(); ++index) {
    if (uses_[index].left_out > 0) others.count(name_of_event(header_, index), uses_[index].left_out);
  }
  if (profiled_) others.warn(trace_, name_of_event(header_, *profiled_));
  if (timeless_ > 0) trace_.warn("the samples have no times, so --from and --to mean nothing.");
  if (damaged_ > 0) trace_.warn(fmt::format("left out {}.", format_quantity(damaged_, "damaged record")));
  if (unread_ > 0) {
    trace_.warn(fmt::format("left out {}, since perf stores their formats only as it ends.",
                            format_quantity(unread_, "tracepoint event")));
  }
}

}  // namespace schedwhy::imports
