#include "store/reader.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <bit>
#include <deque>

#include "store/blocks.hpp"
#include "store/columns.hpp"
#include "store/rows.hpp"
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

// Decompresses and decodes the sections of a chunk. Fields of type string_view stay valid until the next
// read.
class SectionReader {
 public:
  template <class Message>
  bool read(std::string_view frame, Message& message) {
    return decompressor.decompress(frame, kMaxBlockSize, plain_) && decode(plain_, message);
  }
  template <class Row>
  bool read(const StoredChunk& chunk, std::string_view frame, std::vector<Row>& rows) {
    if (chunk.version != 1)
      return decompressor.decompress(frame, kMaxBlockSize, plain_) && decode_rows(plain_, rows);
    List<Row> list;
    const bool sound = read(frame, list);
    rows = std::move(list.items);
    return sound;
  }
  bool read_checkpoint(const StoredChunk& chunk, Checkpoint& entry) {
    entry.time = chunk.start;
    entry.full = chunk.full;
    entry.cores.clear();
    entry.threads.clear();
    if (chunk.version == 1) return read(chunk.checkpoint, entry);
    return read(chunk, chunk.cores, entry.cores) && read(chunk, chunk.checkpoint, entry.threads);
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
      // Each real thread adds time stamps to the file, which do not compress. Forged threads compress to
      // almost nothing, and could take gigabytes of memory.
      constexpr std::uint64_t kThreadsAlwaysAllowed = 1 << 18, kMostThreadsPerByte = 4;
      if (identity_count_ > kThreadsAlwaysAllowed + kMostThreadsPerByte * file_size)
        return Error{
            "lists more threads than a file of its size can hold, so it is forged. Use the original."};
    }
    if (outline_.complete) take_closing_entries(scanner);
    if (!has_info_) return Error{"is damaged at both ends, so nothing says what it holds. Record again."};
    if (file_.chunks_.empty() && !outline_.complete) {
      return Error{"was cut short before its first event. Record again."};
    }
    finish();
    // With this limit, a hundred times any duration still fits in 64 bits.
    constexpr Nanos kLongestTrace = Nanos{730} * 24 * 3600 * kSecond;
    if (outline_.range.length() > kLongestTrace)
      return Error{"spans over two years, so some of its times must be damaged. Use a sound copy."};
    return Ok{};
  }

 private:
  // Entries about the whole trace follow its closing block. Whatever else is there means nothing.
  void take_closing_entries(BlockScanner& scanner) {
    for (std::string payload;;) {
      const auto block = scanner.next(payload);
      if (!block || !*block || (*block)->kind != BlockKind::index) return;
      file_.index_->add_entry(**block, payload);
    }
  }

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
    } else if (block.kind == BlockKind::index) {
      file_.index_->add_entry(block, payload);
      return true;
    } else {
      return true;  // A newer version wrote this kind of block, so skip it.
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
    // Each chunk starts where the last one ended, and the first starts at 0. So a jump in time means a
    // missing chunk, even if no damaged byte was seen.
    const bool after_damage = chunk.start > covered_ || damage_pending_;
    damage_pending_ = false;
    if (after_damage) holes_.push_back({covered_, chunk.start});
    file_.chunks_.push_back(
        {{chunk.start, chunk.end}, chunk.full, after_damage, block.offset, block.size, chunk.event_count});
    file_.index_->add_chunk(block);
    outline_.counts += chunk.counts;
    outline_.cpus.add(chunk.cpus);
    covered_ = chunk.end;
    return true;
  }

  // Every chunk repeats the identities of its threads. The latest one is kept.
  bool take_identities(const StoredChunk& chunk) {
    // On a steady machine, one chunk after another has the very same threads.
    std::string frames =
        fmt::format("{} {} {}{}", chunk.version, chunk.ids.size(), chunk.ids, chunk.identities);
    if (frames == last_identity_frames_) return true;
    if (chunk.version > kFormatVersion || !sections_.read(chunk, chunk.ids, ids_) ||
        !sections_.read(chunk, chunk.identities, identities_) || ids_.size() != identities_.size()) {
      return false;
    }
    static const ThreadInfo kBlank;
    for (std::size_t i = 0; i < ids_.size(); ++i) {
      const auto [entry, is_new] = file_.id_of_stored_.try_emplace(ids_[i], threads_.size());
      if (is_new) {
        ++identity_count_;
        threads_.emplace_back(ids_[i], std::move(identities_[i]));
        continue;
      }
      ThreadInfo& known = threads_[entry->second].second;
      if (identities_[i] == known || identities_[i] == kBlank) continue;
      if (known != kBlank && Settings::of(known) != Settings::of(identities_[i])) {
        ++identity_count_;
        former_settings_[ids_[i]].push_back({chunk.end, Settings::of(known)});
      }
      known = std::move(identities_[i]);
    }
    last_identity_frames_ = std::move(frames);
    return true;
  }

  void finish() {
    outline_.stacks = file_.stored_stacks_ = stacks_.finish();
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
    // Bridging a hole needs the states from before it, which only a single pass has.
    if (!holes_.empty()) file_.ignore_index();

    std::vector<std::pair<ThreadId, ThreadId>> order;  // stored ids, with their places in `threads_`
    for (const auto& [stored, thread] : threads_) order.emplace_back(stored, order.size());
    std::ranges::sort(order);
    outline_.threads.reserve(kFirstThread + order.size());
    outline_.threads.resize(kFirstThread);
    for (const auto& [stored, place] : order) {
      const auto id = file_.id_of_stored_[stored] = static_cast<ThreadId>(outline_.threads.size());
      outline_.threads.push_back(std::move(threads_[place].second));
      if (auto former = former_settings_.extract(stored))
        outline_.former_settings[id] = std::move(former.mapped());
    }
  }

  TraceFile& file_;
  TraceOutline& outline_;
  SectionReader sections_;
  StackBlockReader stacks_;
  std::vector<ThreadId> ids_;  // This and `identities_` are buffers for the current chunk.
  std::vector<ThreadInfo> identities_;
  std::string last_identity_frames_;
  // Each thread with its stored id, in order of first appearance.
  std::deque<std::pair<ThreadId, ThreadInfo>> threads_;
  decltype(TraceOutline::former_settings) former_settings_;  // by stored id
  std::uint64_t identity_count_ = 0;  // The number of entries in `threads_` and `former_settings_`.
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
  file.index_ = std::make_unique<Index>(file.fd_.get());
  struct stat status{};
  std::string header;
  if (fstat(file.fd_.get(), &status) != 0 || !read_at(file.fd_.get(), 0, kFileHeaderSize, header)) {
    return system_error("Cannot read " + file.name_);
  }
  Result<> opened = check_file_header(header);
  if (opened) opened = Scan(file).run(status.st_size);
  if (!opened) return Error{file.name_ + " " + opened.error().message, opened.error().code};
  return file;
}

std::optional<ThreadId> TraceFile::id_of_stored(ThreadId stored) const {
  const auto found = id_of_stored_.find(stored);
  return found == id_of_stored_.end() ? std::nullopt : std::optional(found->second);
}

struct ChunkReader::Buffers {
  std::string payload;
  SectionReader sections;
  ColumnDecoder columns;
  std::vector<ThreadId> ids;  // by place
};

ChunkReader::ChunkReader(const TraceFile& file) : file_(file), buffers_(std::make_unique<Buffers>()) {}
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
  batch_.stacks = file_.stored_stacks_;
  if (!buffers_->columns.decode_next(buffers_->ids, batch_)) return impossible_values();
  if (file_.edit_) {
    batch_.stacks = file_.outline_.stacks;
    file_.edit_(batch_);
  }
  return &batch_;
}

Error ChunkReader::impossible_values() const {
  return {
      fmt::format("{} holds impossible values at byte {}: it changed while it was read, or schedwhy did not "
                  "write it. Use the original file.",
                  file_.name_, place_->offset)};
}

bool ChunkReader::decode_chunk() {
  SectionReader& sections = buffers_->sections;
  std::vector<ThreadId>& ids = buffers_->ids;
  StoredChunk stored;
  Extras extras;
  if (!decode(buffers_->payload, stored) || TimeRange{stored.start, stored.end} != place_->range ||
      !sections.read(stored, stored.ids, ids) || !sections.read_checkpoint(stored, entry_) ||
      !sections.read(stored, stored.notes, batch_.notes) ||
      (!stored.extras.empty() && !sections.read(stored.extras, extras))) {
    return false;
  }
  batch_.texts = std::move(extras.texts);
  batch_.values.clear();
  for (const std::uint64_t bits : extras.values) batch_.values.push_back(std::bit_cast<double>(bits));

  for (ThreadId& id : ids) {
    const auto found = file_.id_of_stored_.find(id);
    if (found == file_.id_of_stored_.end()) return false;
    id = found->second;
  }
  ids.insert(ids.begin(), {kIdle, kUnseen, kUnswitched, kOffline});

  bool sound = entry_.cores.size() == file_.outline_.info.cpu_slots;
  each_thread_id(entry_, [&](ThreadId place) { sound = sound && place < ids.size(); });
  for (const Checkpoint::Entry& thread : entry_.threads)
    sound = sound && is_thread(thread.id) && valid(thread.state, entry_);
  for (const CoreState& core : entry_.cores) sound = sound && core.since >= 0 && core.since <= entry_.time;
  if (!sound || !buffers_->columns.start(stored, entry_, ids.size(), sections.decompressor)) return false;
  each_thread_id(entry_, [&](ThreadId& place) { place = ids[place]; });
  return true;
}

}  // namespace schedwhy::store
