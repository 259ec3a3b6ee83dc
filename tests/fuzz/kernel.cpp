// What the kernel and the targets hand to a recorder.
#include <linux/perf_event.h>

#include <cstring>

#include "base/strings.hpp"
#include "capture/marks/layout.hpp"
#include "decode/atrace.hpp"
#include "decode/ftrace_ring.hpp"
#include "decode/merge.hpp"
#include "decode/perf_threads.hpp"
#include "decode/probe_records.hpp"
#include "fuzz/targets.hpp"
#include "process/parsing.hpp"
#include "process/sched_file.hpp"
#include "sampling/code_messages.hpp"
#include "store/trace_writer.hpp"
#include "sys/cgroups.hpp"
#include "sys/files.hpp"
#include "sys/memory_maps.hpp"
#include "sys/proc_thread.hpp"

namespace schedwhy::fuzz {
namespace {

constexpr std::size_t kCpus = 4;

// As the recorder would, and then as its user would.
void save_and_examine(EventBuilder& builder, std::string_view input) {
  const Batch& batch = builder.batch();
  if (batch.events.empty()) return;
  TraceInfo info;
  info.source = "fuzz";
  info.sees = {.switches = true, .wakeups = true, .migrations = true, .other_threads = true};
  info.start = batch.events.front().time;
  info.cpu_slots = kCpus;
  for (CpuId cpu = 0; cpu < kCpus; ++cpu) info.online.add(cpu);
  const Descriptor file = file_with("");
  TraceWriter writer(file.get(), info, {.span = kEndOfTime});
  writer.set_end(batch.events.back().time + 1);
  require(writer.open() && writer.add(batch) && writer.close(), "the trace can be written");
  examine(path_of(file), std::hash<std::string_view>()(input));
}

FtraceFormat format_of(const std::string& guest) {
  return *FtraceFormat::parse([&](const std::string& path) {
    const std::size_t first = path.find('/') + 1;
    return read_small_file(FIXTURES "/ftrace/" + guest + "/" + path.substr(first, path.rfind('/') - first));
  });
}

}  // namespace

// A byte that picks the kernel's word size, and then pages, which go to the cores in turn.
void ftrace_pages(std::string_view input) {
  static const std::array formats{format_of("amd64-rt"), format_of("armhf")};
  if (input.empty()) return;
  const FtraceFormat& format = formats.at(input.front() & 1);
  const PrevStates states;
  FtraceTasks tasks(format, kCpus, {});
  std::vector<FtraceRing> rings;
  for (CpuId cpu = 0; cpu < kCpus; ++cpu)
    rings.emplace_back(cpu, FtraceRing::Common{format, states, tasks, kCpus});
  for (std::size_t page = 0, at = 1; at < input.size(); ++page, at += format.page_size) {
    std::vector<std::byte> bytes(format.page_size);
    std::memcpy(bytes.data(), &input[at], std::min(format.page_size, input.size() - at));
    rings[page % kCpus].add({std::move(bytes), format.page_size});
  }
  EventBuilder builder(kCpus);
  RareEvents rare;
  merge_until(kEndOfTime / 2, rings, rare, builder);
  save_and_examine(builder, input);
}

void perf_records(std::string_view input) {
  std::vector<ProbeRecord> probes;
  parse_probe_records(std::as_bytes(std::span(input)), 0, probes);

  // The records wrap around the end of the ring.
  std::vector<std::byte> data(8192);
  perf_event_mmap_page control{};
  control.data_head = control.data_tail = data.size() - 64;
  PerfRing ring(control, data, 0, [] { return 100 * kSecond; });
  for (const char byte : input.substr(0, data.size()))
    data[control.data_head++ % data.size()] = static_cast<std::byte>(byte);
  ring.drain();
  EventBuilder builder(kCpus);
  PerfThreads threads(builder, kCpus, [](Tid, Tid) { return std::nullopt; });
  threads.follow(7);
  threads.adopt(7, 8);
  while (ring.next_time() < kEndOfTime / 2) {
    const PerfRecord& record = ring.take();
    threads.apply(static_cast<CpuId>(record.time % kCpus), record);
  }
  save_and_examine(builder, input);
}

void proc_files(std::string_view input) {
  process::Stat stat;
  process::parse_stat(input, stat);
  process::parse_statm(input);
  process::parse_status(input);
  process::parse_sched(input);
  parse_proc_stat(input);
  parse_proc_schedstat(input);
  find_sched_count(input, "se.nr_migrations");
  parse_file_mappings(input);
  cpu_cgroup_in(input);
  if (const Result<CpuSet> cpus = CpuSet::parse(input))
    require(CpuSet::from_bitmap(cpus->bitmap()) == *cpus, "a set of cores survives being stored");
}

// As slots of a program's marker memory, as lines written to trace_marker, and as the answers of the process
// that reads symbols: all that an untrusted process says to the recorder.
void markers(std::string_view input) {
  sampling::decode_frames(input);
  sampling::decode_rule(input);

  EventBuilder builder(kCpus);
  TaskReport task{kSecond, 0, 7, 7, 0, {}};
  task.note.thread.pid = task.note.thread.tid = 7;
  builder.snapshot(std::move(task), State::running, false);
  builder.end_snapshot(kSecond, {});
  Nanos time = kSecond;
  const auto add = [&](MarkReport mark) {
    mark.time = time += 1 + mark.time % kMillisecond;
    builder.mark_of(7, mark);
  };
  for (std::size_t at = 0; at + sizeof(MarkSlot) <= input.size(); at += sizeof(MarkSlot)) {
    MarkSlot slot{};
    std::memcpy(&slot, &input[at], sizeof slot);
    // A writer can make any slot of a possible length whole.
    if (!is_whole(slot, 0) && slot.shape >> 8 > schedwhy_name_bytes_) continue;
    if (const std::optional<MarkReport> mark = decode_mark(slot)) add(*mark);
  }
  AtraceReader atrace;
  for (const std::string_view line : split(input, '\n')) add(atrace.read(7, line));
  save_and_examine(builder, input);
}

}  // namespace schedwhy::fuzz
