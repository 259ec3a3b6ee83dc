#include "store/writer.hpp"

#include <bit>

#include "base/descriptor.hpp"
#include "store/blocks.hpp"
#include "store/columns.hpp"
#include "store/rows.hpp"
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
  if (chunk != nullptr) digest_.add(checksum_of_block(bytes));
  return Ok{};
}

// Replaces each ThreadId with its place in the chunk. Places follow the order of the ids, which keeps the
// threads of a process together.
void Writer::give_places(Chunk& chunk) {
  const auto each_mention = [&chunk](auto visit) {
    each_thread_id(chunk.entry, visit);
    for (Event& event : chunk.batch.events) {
      visit(event.thread);
      if (event.other_is_thread()) visit(event.other);
    }
  };
  for (const ThreadId id : ids_) place_of_[id] = 0;
  ids_.clear();
  each_mention([this](ThreadId id) {
    if (id >= place_of_.size()) place_of_.resize(id + 1);
    if (is_thread(id) && std::exchange(place_of_[id], id) == 0) ids_.push_back(id);
  });
  std::ranges::sort(ids_);
  for (ThreadId place = 0; place < ids_.size(); ++place) place_of_[ids_[place]] = kFirstThread + place;
  each_mention([this](ThreadId& id) { id = is_thread(id) ? place_of_[id] : id; });
  std::ranges::sort(chunk.entry.threads, {}, &Checkpoint::Entry::id);
}

Result<> Writer::write_stacks(const StackTable& stacks) {
  for (std::string block; !(block = coders_->stacks.next(stacks, coders_->compressor)).empty();)
    TRY(append(make_block(BlockKind::stacks, block)));
  return Ok{};
}

Result<> Writer::write(Chunk& chunk, const Identities& identities) {
  if (chunk.batch.stacks) TRY(write_stacks(*chunk.batch.stacks));
  give_places(chunk);
  CpuSet cpus;
  for (const Event& event : chunk.batch.events) {
    if (event.kind == EventKind::context_switch) cpus.add(event.cpu);
  }
  std::vector<ThreadInfo> who;
  who.reserve(ids_.size());
  for (const ThreadId id : ids_) {
    const auto found = identities.find(id);
    who.push_back(found == identities.end() ? ThreadInfo() : found->second);
  }

  Compressor& compressor = coders_->compressor;
  const std::string ids = compressor.compress(encode_rows(ids_));
  const std::string names = compressor.compress(encode_rows(who));
  const std::string checkpoint = compressor.compress(encode_rows(chunk.entry.threads));
  const std::string cores = compressor.compress(encode_rows(chunk.entry.cores));
  const std::string notes = compressor.compress(encode_rows(chunk.batch.notes));
  Extras extras{std::move(chunk.batch.texts), {}};
  for (const double value : chunk.batch.values) extras.values.push_back(std::bit_cast<std::uint64_t>(value));
  const std::string packed_extras = extras.texts.empty() ? "" : compressor.compress(encode(extras));
  const StoredChunk stored{.start = chunk.entry.time,
                           .end = chunk.batch.watermark,
                           .counts = chunk.counts,
                           .full = chunk.entry.full,
                           .event_count = static_cast<std::uint32_t>(chunk.batch.events.size()),
                           .ids = ids,
                           .identities = names,
                           .checkpoint = checkpoint,
                           .notes = notes,
                           .planes = coders_->columns.encode(chunk.entry, chunk.batch.events,
                                                             kFirstThread + ids_.size(), compressor),
                           .cpus = cpus,
                           .extras = packed_extras,
                           .version = kFormatVersion,
                           .cores = cores};
  return append(make_block(BlockKind::chunk, encode(stored)), &chunk);
}

}  // namespace schedwhy::store
