#include "replay/replay.hpp"

#include "sys/machine.hpp"

namespace schedwhy {

std::uint64_t events_in(const store::TraceFile& file, ChunkSpan span) {
  std::uint64_t events = 0;
  for (std::size_t index = span.first; index < span.end; ++index) events += file.chunks()[index].event_count;
  return events;
}

ChunkSpan chunks_for_cores_from(const store::TraceFile& file, Nanos time) {
  const auto& chunks = file.chunks();
  // Events with the time at which a chunk starts can also be at the end of the chunk before.
  const auto later =
      std::partition_point(chunks.begin(), chunks.end(),
                           [time](const store::ChunkPlace& chunk) { return chunk.range.start < time; });
  return {later == chunks.begin() ? 0 : static_cast<std::size_t>(later - chunks.begin() - 1), chunks.size()};
}

ChunkSpan chunks_from(const store::TraceFile& file, Nanos time) {
  ChunkSpan span = chunks_for_cores_from(file, time);
  if (time <= file.outline().range.start) span.first = 0;  // that chunk has the first snapshot
  while (span.first > 0 && !file.chunks()[span.first].full) --span.first;
  return span;
}

std::vector<ChunkSpan> divide(const store::TraceFile& file, ChunkSpan span, std::size_t parts) {
  const std::uint64_t total = events_in(file, span);
  std::vector<ChunkSpan> divided;
  std::uint64_t before = 0;
  for (std::size_t index = span.first; index < span.end; ++index) {
    if (divided.size() < parts && before * parts >= total * divided.size()) divided.push_back({index, index});
    ++divided.back().end;
    before += file.chunks()[index].event_count;
  }
  return divided;
}

std::size_t worthwhile_workers(const store::TraceFile& file, ChunkSpan span) {
  // A worker is started only for this many events.
  constexpr std::uint64_t kEventsPerWorker = 50'000;
  // Each worker has its own decoding buffers, and its own state and totals for every thread. These are in
  // bytes.
  constexpr std::uint64_t kBufferMemory = 2 << 20;
  constexpr std::uint64_t kMemoryPerThread = 400;
  constexpr std::uint64_t kMemoryBudget = 64 << 20;
  const std::uint64_t memory = kBufferMemory + kMemoryPerThread * file.outline().threads.size();
  return std::max<std::uint64_t>(
      1, std::min<std::uint64_t>(
             {usable_cpu_count(), events_in(file, span) / kEventsPerWorker, kMemoryBudget / memory}));
}

}  // namespace schedwhy
