#include "store/writer.hpp"

#include <bit>

#include "base/descriptor.hpp"
#include "store/blocks.hpp"
#include "store/columns.hpp"
#include "store/stack_blocks.hpp"

namespace schedwhy::store {

struct Writer::Coders {
  Compressor compressor;
  ColumnEncoder columns;
  StackBlockWriter stacks;
};

BlockSink sink_to(int fd) {
  return [fd](std::string_view bytes, const Chunk* /*chunk*/) { return write_all(fd, bytes); };
}

Writer::Writer(BlockSink sink) : sink_(std::move(sink)), coders_(std::make_unique<Coders>()) {}
Writer::Writer(Writer&&) noexcept = default;
Writer::~Writer() = default;

Result<> Writer::open(const TraceInfo& info) {
  info_ = info;
  return append(file_header() + make_block(BlockKind::opening, encode(info)));
}

Result<> Writer::close(Nanos end) {
  return append(make_block(BlockKind::closing, encode(Closing{end, info_})));
}

Result<> Writer::append(std::string_view bytes, const Chunk* chunk) {
  TRY(sink_(bytes, chunk));
  bytes_written_ += bytes.size();
  return Ok{};
}

[[gnu::always_inline]] inline void Writer::give_place(ThreadId& id) {
  if (!is_thread(id)) return;
  if (id >= place_of_.size()) place_of_.resize(id + 1);
  if (place_of_[id] == 0) {
    place_of_[id] = kFirstThread + static_cast<ThreadId>(ids_.size());
    ids_.push_back(id);
  }
  id = place_of_[id];
}

Result<> Writer::write_stacks(const StackTable& stacks) {
  for (std::string block; !(block = coders_->stacks.next(stacks, coders_->compressor)).empty();)
    TRY(append(make_block(BlockKind::stacks, block)));
  return Ok{};
}

Result<> Writer::write(Chunk& chunk, const Identities& identities) {
  if (chunk.batch.stacks) TRY(write_stacks(*chunk.batch.stacks));
  for (const ThreadId id : ids_) place_of_[id] = 0;
  ids_.clear();
  each_thread_id(chunk.entry, [this](ThreadId& id) { give_place(id); });
  CpuSet cpus;
  for (Event& event : chunk.batch.events) {
    if (event.kind == EventKind::context_switch) cpus.add(event.cpu);
    give_place(event.thread);
    if (event.other_is_thread()) give_place(event.other);
  }

  List<ThreadInfo> who;
  who.items.reserve(ids_.size());
  for (const ThreadId id : ids_) {
    const auto found = identities.find(id);
    who.items.push_back(found == identities.end() ? ThreadInfo() : found->second);
  }

  Compressor& compressor = coders_->compressor;
  const std::string ids = compressor.compress(encode(List<ThreadId>{ids_}));
  const std::string names = compressor.compress(encode(who));
  const std::string checkpoint = compressor.compress(encode(chunk.entry));
  const std::string notes = compressor.compress(encode(List<ThreadNote>{std::move(chunk.batch.notes)}));
  Extras extras{std::move(chunk.batch.texts), {}};
  for (const double value : chunk.batch.values) extras.values.push_back(std::bit_cast<std::uint64_t>(value));
  const std::string packed_extras = extras.texts.empty() ? "" : compressor.compress(encode(extras));
  const StoredChunk stored{
      .start = chunk.entry.time,
      .end = chunk.batch.watermark,
      .counts = chunk.counts,
      .full = chunk.entry.full,
      .event_count = static_cast<std::uint32_t>(chunk.batch.events.size()),
      .ids = ids,
      .identities = names,
      .checkpoint = checkpoint,
      .notes = notes,
      .planes = coders_->columns.encode(chunk.batch.events, chunk.entry.time, info_.cpu_slots,
                                        kFirstThread + ids_.size(), compressor),
      .cpus = cpus,
      .extras = packed_extras};
  return append(make_block(BlockKind::chunk, encode(stored)), &chunk);
}

}  // namespace schedwhy::store
