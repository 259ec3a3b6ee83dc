#include "store/writer.hpp"

#include <bit>

#include "base/descriptor.hpp"
#include "store/blocks.hpp"
#include "store/columns.hpp"
#include "store/rows.hpp"
#include "store/stack_blocks.hpp"

namespace schedwhy::store {
namespace {

// Until the places are given, `place_of` holds the id itself for each one that the chunk mentions.
[[gnu::noinline]] void add_mention(ThreadId id, std::vector<ThreadId>& place_of, std::vector<ThreadId>& ids) {
  if (id >= place_of.size()) place_of.resize(id + 1);
  place_of[id] = id;
  if (is_thread(id)) ids.push_back(id);
}

CpuSet cpus_with_switches(const Chunk& chunk) {
  // The last slot takes all other events, which spares a branch that would be mispredicted.
  const std::size_t slots = chunk.entry.cores.size();
  std::vector<std::uint32_t> switches(slots + 1);
  for (const Event& event : chunk.batch.events)
    switches[event.kind == EventKind::context_switch ? event.cpu : slots] = 1;
  CpuSet cpus;
  for (std::size_t cpu = 0; cpu < slots; ++cpu) {
    if (switches[cpu] != 0) cpus.add(static_cast<CpuId>(cpu));
  }
  return cpus;
}

}  // namespace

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
[[gnu::flatten]] void Writer::give_places(Chunk& chunk) {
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
    if (id >= place_of_.size() || place_of_[id] != id) [[unlikely]]
      add_mention(id, place_of_, ids_);
  });
  std::ranges::sort(ids_);
  for (ThreadId place = 0; place < ids_.size(); ++place) place_of_[ids_[place]] = kFirstThread + place;
  each_mention([this](ThreadId& id) { id = place_of_[id]; });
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
                           .cpus = cpus_with_switches(chunk),
                           .extras = packed_extras,
                           .version = kFormatVersion,
                           .cores = cores,
                           .coding = static_cast<std::uint32_t>(ColumnEncoder::kCoding)};
  return append(make_block(BlockKind::chunk, encode(stored)), &chunk);
}

}  // namespace schedwhy::store
