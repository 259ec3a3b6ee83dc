#include "record/recent_trace.hpp"

namespace schedwhy {
namespace {

// The span is kept in about this many segments. More would follow it more closely, but each costs a full
// checkpoint.
constexpr int kSegments = 8;
// A generous size for an encoded event, so that even a full chunk is a small part of the memory.
constexpr std::size_t kBytesOfEvent = 16;
// Smaller chunks would be mostly headers.
constexpr std::size_t kFewestChunkEvents = 256;

ChunkLimits chunk_limits(RecentTrace::Limits limits) {
  ChunkLimits chunks;
  chunks.events =
      std::clamp<std::size_t>(limits.bytes / kSegments / kBytesOfEvent, kFewestChunkEvents, chunks.events);
  chunks.span = std::min(limits.span / kSegments, chunks.span);
  chunks.full_checkpoint_period =
      std::min(limits.span / kSegments - chunks.span, chunks.full_checkpoint_period);
  return chunks;
}

}  // namespace

Result<> RecentWindow::write_to(int fd) const {
  store::Writer writer(fd);
  TRY(writer.open(info_));
  // A reader takes time that no chunk covers for damage. So an empty chunk covers the time before the window.
  if (first_chunk_start_ > 0) {
    store::Chunk nothing;
    nothing.entry.cores.resize(info_.cpu_slots);
    nothing.batch.watermark = first_chunk_start_;
    TRY(writer.write(nothing, {}));
  }
  for (const auto& block : blocks_) TRY(writer.append(*block));
  return writer.close(end_);
}

RecentTrace::RecentTrace(const TraceInfo& info, Limits limits)
    : info_(info),
      limits_(limits),
      writer_(
          [this](std::string_view block, const store::Chunk* chunk) -> Result<> {
            if (chunk != nullptr) keep(block, *chunk);
            return Ok{};
          },
          info, chunk_limits(limits)) {
  (void)writer_.open();  // the writer fails only if its sink does, and ours cannot
}

void RecentTrace::add(const Batch& batch) { (void)writer_.add(batch); }

void RecentTrace::set_end(Nanos end) {
  end_ = end;
  writer_.set_end(end);
}

void RecentTrace::keep(std::string_view block, const store::Chunk& chunk) {
  if (chunk.entry.full) segments_.emplace_back().start = chunk.entry.time;
  Segment& newest = segments_.back();
  newest.blocks.push_back(std::make_shared<const std::string>(block));
  newest.bytes += block.size();
  bytes_ += block.size();
  for (; !segments_.empty() && must_drop_oldest(chunk.batch.watermark); segments_.pop_front())
    bytes_ -= segments_.front().bytes;
  if (segments_.empty() || segments_.back().bytes > limits_.bytes / kSegments) writer_.make_chunk_full();
}

bool RecentTrace::must_drop_oldest(Nanos now) const {
  // A segment gets this old only if the recorder was stopped for a while. Its ids may have been reused since.
  if (now - std::max(segments_.front().start, info_.start) >= id_reuse_delay(limits_.span)) return true;
  return segments_.size() > 1 &&
         (bytes_ > limits_.bytes || segments_[1].start <= std::min(now, end_) - limits_.span);
}

RecentWindow RecentTrace::window() {
  do {
    (void)writer_.end_chunk();
  } while (segments_.empty());

  RecentWindow window;
  window.first_chunk_start_ = segments_.front().start;
  window.info_ = info_;
  window.info_.start = std::max(info_.start, window.first_chunk_start_);
  window.info_.wall_clock_start += window.info_.start - info_.start;
  window.end_ = std::max(window.info_.start, std::min(writer_.watermark(), end_));
  for (const Segment& segment : segments_)
    window.blocks_.insert(window.blocks_.end(), segment.blocks.begin(), segment.blocks.end());
  return window;
}

}  // namespace schedwhy
