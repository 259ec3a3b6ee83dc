// Writes a trace of any size, for tests and benchmarks:
//
//   generate FILE SWITCHES THREADS CORES SECONDS [BIRTHS]
//
// Each core's threads wake each other in turn. Halfway, "victim" waits 10 ms for core 0, which "culprit"
// holds. BIRTHS further threads are started along the way, each to run once.
//
//   generate FILE stall SWITCHES PEERS LINKS
//
// Stalls as long as the trace. "holder" and its peers wake each other at random on core 0, while "starved" is
// queued there. Then "holder" wakes "waiter", and "starved" wakes the first of a chain of threads named
// "link", each of which wakes the next.
//
// A large trace gets the index that `record` gives it. With --parts-only at the end, it gets only the parts
// that are written along the way, which takes far less time.
#include <fcntl.h>

#include <cstdio>
#include <random>

#include "decode/event_builder.hpp"
#include "query/index.hpp"

namespace schedwhy {
namespace {

constexpr Tid kVictim = 10, kCulprit = 11, kFirstWorker = 100;
constexpr auto kSleeps = static_cast<std::uint8_t>(SwitchReason::sleep);

TaskReport report_of(Nanos time, CpuId cpu, Tid tid, Tid pid, const std::string& name) {
  TaskReport task{time, cpu, tid, pid, 0, {}};
  task.note.thread = {
      .pid = pid, .tid = tid, .name = name, .cgroup = "/", .affinity = {}, .priority = Priority::of(120, 0)};
  return task;
}

void introduce(EventBuilder& builder, Tid tid, Tid pid, const std::string& name, CpuId cpu, State state) {
  builder.snapshot(report_of(kSecond - 1, cpu, tid, pid, name), state, false);
}

TraceInfo describe_machine(CpuId cores) {
  TraceInfo info;
  info.source = "generated";
  info.sees = {.switches = true, .wakeups = true, .migrations = true, .other_threads = true};
  info.start = kSecond;
  info.cpu_slots = cores;
  for (CpuId cpu = 0; cpu < cores; ++cpu) info.online.add(cpu);
  return info;
}

Result<> write_some(EventBuilder& builder, TraceWriter& writer) {
  if (builder.batch().events.size() < 1000) return Ok{};
  TRY(writer.add(builder.batch()));
  builder.batch().clear();
  return Ok{};
}

Result<> write_rest(EventBuilder& builder, TraceWriter& writer, Nanos end) {
  TRY(writer.add(builder.batch()));
  writer.set_end(end);
  return writer.close();
}

Result<> generate_stall(int fd, std::int64_t switches, Tid peers, Tid links) {
  constexpr Tid kWaiter = 10, kStarved = 11, kHolder = 100;
  const Tid first_link = kHolder + 1 + peers;
  EventBuilder builder(2);
  introduce(builder, kWaiter, kWaiter, "waiter", 0, State::sleeping);
  introduce(builder, kStarved, kWaiter, "starved", 0, State::queued);
  introduce(builder, kHolder, kWaiter, "holder", 0, State::running);
  for (Tid tid = kHolder + 1; tid < first_link + links; ++tid)
    introduce(builder, tid, kWaiter, tid < first_link ? "peer" : "link", 0, State::sleeping);
  builder.end_snapshot(kSecond - 1, *CpuSet::parse("1"));

  TraceWriter writer(fd, describe_machine(2));
  writer.set_indexer(make_indexer(describe_machine(2)));
  TRY(writer.open());
  std::minstd_rand random(1);
  Nanos time = kSecond + 100 * kMillisecond;
  Tid running = kHolder;
  const auto hand_over = [&](Tid next) {
    time += 2 * kMicrosecond;
    if (next != kStarved) builder.waking(time, 0, next, 0, {WakerKind::task, running});
    builder.context_switch(time += kMicrosecond, 0, std::exchange(running, next), {}, kSleeps, next, {});
    return write_some(builder, writer);
  };
  for (std::int64_t done = 0; done < switches || running != kHolder; ++done)
    TRY(hand_over(kHolder + static_cast<Tid>((running - kHolder + 1 + random() % peers) % (peers + 1))));
  TRY(hand_over(kWaiter));
  TRY(hand_over(kStarved));
  for (Tid link = 0; link < links; ++link) TRY(hand_over(first_link + link));
  return write_rest(builder, writer, time + kMillisecond);
}

Result<> generate(int fd, std::int64_t switches, Tid threads, CpuId cores, Nanos length,
                  std::int64_t births) {
  EventBuilder builder(cores);
  std::vector<Tid> running;
  for (Tid worker = 0; worker < threads; ++worker) {
    introduce(builder, kFirstWorker + worker, kFirstWorker + worker / 50 * 50,
              "worker-" + std::to_string(worker), worker % cores,
              worker < cores ? State::running : State::sleeping);
  }
  for (CpuId cpu = 0; cpu < cores; ++cpu) running.push_back(kFirstWorker + cpu);
  introduce(builder, kVictim, kVictim, "victim", 0, State::sleeping);
  introduce(builder, kCulprit, kCulprit, "culprit", 0, State::sleeping);
  builder.end_snapshot(kSecond - 1, {});

  TraceWriter writer(fd, describe_machine(cores));
  writer.set_indexer(make_indexer(describe_machine(cores)));
  TRY(writer.open());
  std::minstd_rand random(1);
  const Nanos step = std::max<Nanos>(length / switches, 10);
  Nanos time = kSecond;
  const auto hand_over = [&](CpuId cpu, Tid next, Nanos wait) {
    builder.waking(time, cpu, next, cpu, {WakerKind::task, running[cpu]});
    builder.context_switch(time += wait, cpu, running[cpu], {}, kSleeps, next, {});
    running[cpu] = next;
  };
  const auto live_briefly = [&](CpuId cpu, Tid child) {
    const Tid parent = running[cpu];
    builder.fork(report_of(++time, cpu, child, child, "brief"), parent);
    builder.wake_new(++time, cpu, child, cpu, parent);
    builder.context_switch(++time, cpu, parent, {}, 0, child, {});
    builder.exit(report_of(time += kMicrosecond, cpu, child, child, "brief"));
    builder.context_switch(++time, cpu, child, {}, static_cast<std::uint8_t>(SwitchReason::exit), parent, {});
  };
  for (std::int64_t done = 0; done < switches; ++done) {
    if (done == switches / 2) {
      hand_over(0, kCulprit, 1);
      hand_over(0, kVictim, 10 * kMillisecond);
    }
    const auto cpu = static_cast<CpuId>(done % cores);
    if (const std::int64_t born = done * births / switches; born != (done + 1) * births / switches)
      live_briefly(cpu, static_cast<Tid>(kFirstWorker + threads + born % 30'000));
    const auto next = static_cast<Tid>(kFirstWorker + random() % (threads / cores) * cores + cpu);
    const Nanos wait = 1 + static_cast<Nanos>(random() % std::min<Nanos>(step / 2, 50 * kMicrosecond));
    time += step - wait;
    hand_over(cpu,
              next != running[cpu] ? next
                                   : kFirstWorker + (next - kFirstWorker + cores) % (threads / cores * cores),
              wait);
    TRY(write_some(builder, writer));
  }
  return write_rest(builder, writer, time + step);
}

Result<> complete_index(int fd) {
  const store::TraceFile file = TRY(store::TraceFile::open(Descriptor(fcntl(fd, F_DUPFD_CLOEXEC, 0)), "It"));
  return IndexCompletion(file).finish(fd);
}

}  // namespace
}  // namespace schedwhy

int main(int argc, char** argv) {
  using namespace schedwhy;
  const bool is_unfinished = argc > 1 && argv[argc - 1] == std::string_view("--parts-only");
  argc -= is_unfinished ? 1 : 0;
  const bool stall = argc > 2 && argv[2] == std::string_view("stall");
  if (argc < 6 || std::stoi(argv[4]) < 1 || (!stall && std::stoi(argv[3]) < 2 * std::stoi(argv[4]))) {
    std::fputs(
        "Usage: generate FILE SWITCHES THREADS CORES SECONDS [BIRTHS], with two threads a core at least\n"
        "       generate FILE stall SWITCHES PEERS LINKS, with one peer at least\n",
        stderr);
    return 2;
  }
  const int fd = open(argv[1], O_RDWR | O_CREAT | O_TRUNC, 0600);
  Result<> done =
      stall ? generate_stall(fd, std::stoll(argv[3]), std::stoi(argv[4]), std::stoi(argv[5]))
            : generate(fd, std::stoll(argv[2]), std::stoi(argv[3]), static_cast<CpuId>(std::stoi(argv[4])),
                       std::stoll(argv[5]) * kSecond, argc > 6 ? std::stoll(argv[6]) : 0);
  if (done && !is_unfinished) done = complete_index(fd);
  if (!done) std::fprintf(stderr, "%s\n", done.error().message.c_str());
  return done ? 0 : 1;
}
