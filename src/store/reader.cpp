#include "store/reader.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <bit>

#include "store/blocks.hpp"
#include "store/columns.hpp"
#include "store/stack_blocks.hpp"

namespace schedwhy::store {
namespace {

bool valid_time(Nanos time) { return time >= 0 && time <= kEndOfTime; }

bool valid(const TraceInfo& info) {
  return valid_time(info.start) && info.cpu_slots > 0 && info.cpu_slots <= kMaxCpus &&
         (info.online.empty() || info.online.list().back() < info.cpu_slots);
}

bool valid(const ThreadState& thread, const Checkpoint& checkpoint) {
  const auto past = [&](Nanos time) { return time >= 0 && time <= checkpoint.time; };
  return past(thread.born) && past(thread.since) && past(thread.released) && past(thread.early_wake) &&
         thread.born <= thread.since && thread.cpu < checkpoint.cores.size() &&
         static_cast<int>(thread.state) < kStates && static_cast<int>(thread.detail) < kDetails;
}

// Fields of type string_view last until the next read.
class SectionReader {
 public:
  template <class Message>
  bool read(std::string_view frame, Message& message) {
    return decompressor.decompress(frame, kMaxBlockSize, plain_) && decode(plain_, message);
  }

  Decompressor decompressor;

 private:
  std::string plain_;
};

}  // namespace

// One pass over the blocks, which fills in a TraceFile.
class TraceFile::Scan {
 public:
  explicit Scan(TraceFile& file) : file_(file), outline_(file.outline_) {}

  Result<> run(std::uint64_t file_size) {
    BlockScanner scanner(file_.fd_.get(), file_size);
    std::string payload;
    while (!outline_.complete) {
      const auto block = scanner.next(payload);
      if (!block) return Error{fmt::format("cannot be read: {}.", block.error().message), block.error().code};
      if (!*block) break;
      damage_pending_ |= (*block)->after_damage;
      if (!take(**block, payload)) damage_pending_ = true;
    }
    if (!has_info_) return Error{"is damaged at both ends, so nothing says what it holds. Record again."};
    if (file_.chunks_.empty() && !outline_.complete) {
      return Error{"was cut short before its first event. Record again."};
    }
    finish();
    // So that a hundred times any duration still fits.
    constexpr Nanos kLongestTrace = Nanos{730} * 24 * 3600 * kSecond;
    if (outline_.range.length() > kLongestTrace)
      return Error{"spans over two years, so some of its times must be damaged. Use a sound copy."};
    return Ok{};
  }

 private:
  bool take(const BlockPlace& block, std::string_view payload) {
    if (block.kind == BlockKind::chunk) return take_chunk(block, payload);
    if (block.kind == BlockKind::stacks) return stacks_.take(payload, block.offset, sections_.decompressor);
    Closing closing;
    if (block.kind == BlockKind::opening) {
      if (has_info_ || !decode(payload, closing.info) || !valid(closing.info)) return false;
    } else if (block.kind == BlockKind::closing) {
      if (!decode(payload, closing) || !valid(closing.info) || !valid_time(closing.end)) return false;
      outline_.complete = true;
      end_ = closing.end;
    } else {
      return true;  // of a later version
    }
    if (!std::exchange(has_info_, true)) outline_.info = std::move(closing.info);
    return true;
  }

  bool take_chunk(const BlockPlace& block, std::string_view payload) {
    StoredChunk chunk;
    if (!decode(payload, chunk) || chunk.start < covered_ || chunk.end < chunk.start ||
        !valid_time(chunk.end) || !take_identities(chunk)) {
      return false;
    }
    // Chunks abut, and the first starts at 0, so a jump is a missing chunk even if no bad byte was seen.
    const bool after_damage = chunk.start > covered_ || damage_pending_;
    damage_pending_ = false;
    if (after_damage) holes_.push_back({covered_, chunk.start});
    file_.chunks_.push_back(
        {{chunk.start, chunk.end}, chunk.full, after_damage, block.offset, block.size, chunk.event_count});
    outline_.counts += chunk.counts;
    outline_.cpus.add(chunk.cpus);
    covered_ = chunk.end;
    return true;
  }

  // Every chunk repeats its threads' identities. Only the last of each is worth decoding.
  bool take_identities(const StoredChunk& chunk) {
    List<ThreadId> ids;
    List<std::string_view> identities;
    if (!sections_.read(chunk.ids, ids) || !sections_.read(chunk.identities, identities) ||
        ids.items.size() != identities.items.size()) {
      return false;
    }
    for (std::size_t i = 0; i < ids.items.size(); ++i) {
      std::string& known = identities_[ids.items[i]];
      if (identities.items[i] == blank_identity_ || identities.items[i] == known) continue;
      if (!known.empty()) note_change(ids.items[i], known, identities.items[i], chunk.end);
      known = identities.items[i];
    }
    return true;
  }

  void note_change(ThreadId stored, std::string_view from, std::string_view to, Nanos until) {
    ThreadInfo before;
    ThreadInfo after;
    if (decode(from, before) && decode(to, after) && Settings::of(before) != Settings::of(after))
      former_settings_[stored].push_back({until, Settings::of(before)});
  }

  void finish() {
    outline_.stacks = stacks_.finish();
    for (const CpuId cpu : std::exchange(outline_.cpus, outline_.info.online).list()) {
      if (cpu < outline_.info.cpu_slots) outline_.cpus.add(cpu);
    }
    const Nanos start = outline_.info.start;
    outline_.range = {start, std::max(start, outline_.complete ? end_ : covered_)};
    if (outline_.complete && (damage_pending_ || covered_ < end_)) {
      holes_.push_back({covered_, std::max(covered_, end_)});
    }
    for (const TimeRange& hole : holes_)
      outline_.damaged.push_back(outline_.range.clip(hole.start, hole.end));

    std::vector<ThreadId> stored_ids;
    for (const auto& [id, identity] : identities_) stored_ids.push_back(id);
    std::ranges::sort(stored_ids);
    outline_.threads.resize(kFirstThread + stored_ids.size());
    ThreadId id = kFirstThread;
    for (const ThreadId stored : stored_ids) {
      ThreadInfo& thread = outline_.threads[id];
      if (!decode(identities_.extract(stored).mapped(), thread)) thread = {};
      if (auto former = former_settings_.extract(stored))
        outline_.former_settings[id] = std::move(former.mapped());
      file_.id_of_stored_[stored] = id++;
    }
  }

  TraceFile& file_;
  TraceOutline& outline_;
  SectionReader sections_;
  StackBlockReader stacks_;
  std::unordered_map<ThreadId, std::string> identities_;
  const std::string blank_identity_ = encode(ThreadInfo());
  decltype(TraceOutline::former_settings) former_settings_;  // by stored id
  std::vector<TimeRange> holes_;
  Nanos covered_ = 0;
  Nanos end_ = 0;
  bool has_info_ = false;
  bool damage_pending_ = false;
};

Result<TraceFile> TraceFile::open(Descriptor fd, std::string name) {
  TraceFile file;
  file.fd_ = std::move(fd);
  file.name_ = std::move(name);
  struct stat status {};
  std::string header;
  if (fstat(file.fd_.get(), &status) != 0 || !read_at(file.fd_.get(), 0, kFileHeaderSize, header)) {
    return system_error("Cannot read " + file.name_);
  }
  Result<> opened = check_file_header(header);
  if (opened) opened = Scan(file).run(status.st_size);
  if (!opened) return Error{file.name_ + " " + opened.error().message, opened.error().code};
  return file;
}

struct ChunkReader::Buffers {
  std::string payload;
  SectionReader sections;
  ColumnDecoder columns;
  List<ThreadId> ids;  // by place
};

ChunkReader::ChunkReader(const TraceFile& file) : file_(file), buffers_(std::make_unique<Buffers>()) {
  batch_.stacks = file.outline_.stacks;
}
ChunkReader::~ChunkReader() = default;

Result<const Checkpoint*> ChunkReader::open(std::size_t index) {
  place_ = &file_.chunks_[index];
  if (!read_at(file_.fd_.get(), place_->offset, place_->size, buffers_->payload)) {
    return system_error("Cannot read " + file_.name_);
  }
  if (!decode_chunk()) return impossible_values();
  return &entry_;
}

Result<const Batch*> ChunkReader::next() {
  if (buffers_->columns.done()) return nullptr;
  if (!buffers_->columns.decode_next(buffers_->ids.items, batch_)) return impossible_values();
  return &batch_;
}

Error ChunkReader::impossible_values() const {
  return {
      fmt::format("{} holds impossible values at byte {}: it changed while it was read, or schedwhy did not "
                  "write it. Use the original file.",
                  file_.name_, place_->offset)};
}

bool ChunkReader::decode_chunk() {
  const ChunkPlace& place = *place_;
  const std::size_t cpu_slots = file_.outline_.info.cpu_slots;
  SectionReader& sections = buffers_->sections;
  StoredChunk stored;
  List<ThreadId>& ids = buffers_->ids = {{kIdle, kUnseen, kUnswitched, kOffline}};
  List<ThreadNote> notes;
  Checkpoint& entry = entry_;
  entry.time = place.range.start;
  entry.full = place.full;
  entry.cores.clear();
  entry.threads.clear();
  if (!decode(buffers_->payload, stored) || TimeRange{stored.start, stored.end} != place.range ||
      !sections.read(stored.ids, ids) || !sections.read(stored.checkpoint, entry) ||
      !sections.read(stored.notes, notes) || entry.cores.size() != cpu_slots) {
    return false;
  }

  for (std::size_t i = kFirstThread; i < ids.items.size(); ++i) {
    const auto found = file_.id_of_stored_.find(ids.items[i]);
    if (found == file_.id_of_stored_.end()) return false;
    ids.items[i] = found->second;
  }
  bool sound = true;
  each_thread_id(entry, [&](ThreadId& id) {
    sound = sound && id < ids.items.size();
    if (sound) id = ids.items[id];
  });
  for (const Checkpoint::Entry& thread : entry.threads) {
    sound = sound && is_thread(thread.id) && valid(thread.state, entry);
  }
  for (const CoreState& core : entry.cores) sound = sound && core.since >= 0 && core.since <= entry.time;

  batch_.notes = std::move(notes.items);
  Extras extras;
  if (!stored.extras.empty() && !sections.read(stored.extras, extras)) return false;
  batch_.texts = std::move(extras.texts);
  batch_.values.clear();
  for (const std::uint64_t bits : extras.values) batch_.values.push_back(std::bit_cast<double>(bits));
  return sound && buffers_->columns.start(stored, cpu_slots, ids.items.size(), sections.decompressor);
}

}  // namespace schedwhy::store
