#include "record/recent_trace.hpp"

namespace schedwhy {
namespace {

constexpr int kStretches = 8;

ChunkLimits chunk_limits(RecentTrace::Limits limits) {
  ChunkLimits chunks;
  // Even at 16 bytes an event, a chunk is a small part of the whole.
  chunks.events = std::clamp<std::size_t>(limits.bytes / kStretches / 16, 256, chunks.events);
  chunks.span = std::min(limits.span / kStretches, chunks.span);
  chunks.full_checkpoint_period =
      std::min(limits.span / kStretches - chunks.span, chunks.full_checkpoint_period);
  return chunks;
}

}  // namespace

Result<> RecentWindow::write_to(int fd) const {
  store::Writer writer(fd);
  TRY(writer.open(info_));
  // To a reader, time that no chunk covers is damage. This one lies before the start, so it says nothing.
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
  (void)writer_.open();  // only its sink could fail, here and below
}

void RecentTrace::add(const Batch& batch) { (void)writer_.add(batch); }

void RecentTrace::set_end(Nanos end) {
  end_ = end;
  writer_.set_end(end);
}

void RecentTrace::keep(std::string_view block, const store::Chunk& chunk) {
  if (chunk.entry.full) stretches_.emplace_back().start = chunk.entry.time;
  Stretch& newest = stretches_.back();
  newest.blocks.push_back(std::make_shared<const std::string>(block));
  newest.bytes += block.size();
  bytes_ += block.size();
  for (; !stretches_.empty() && must_drop_oldest(chunk.batch.watermark); stretches_.pop_front())
    bytes_ -= stretches_.front().bytes;
  if (stretches_.empty() || stretches_.back().bytes > limits_.bytes / kStretches) writer_.make_chunk_full();
}

bool RecentTrace::must_drop_oldest(Nanos now) const {
  // A stretch is this long only if we were stopped for a while.
  if (now - std::max(stretches_.front().start, info_.start) >= id_reuse_delay(limits_.span)) return true;
  return stretches_.size() > 1 &&
         (bytes_ > limits_.bytes || stretches_[1].start <= std::min(now, end_) - limits_.span);
}

RecentWindow RecentTrace::window() {
  do {
    (void)writer_.end_chunk();
  } while (stretches_.empty());

  RecentWindow window;
  window.first_chunk_start_ = stretches_.front().start;
  window.info_ = info_;
  window.info_.start = std::max(info_.start, window.first_chunk_start_);
  window.info_.wall_clock_start += window.info_.start - info_.start;
  window.end_ = std::max(window.info_.start, std::min(writer_.watermark(), end_));
  for (const Stretch& stretch : stretches_)
    window.blocks_.insert(window.blocks_.end(), stretch.blocks.begin(), stretch.blocks.end());
  return window;
}

}  // namespace schedwhy
