#include "decode/perf_ring.hpp"

#include <cstring>
#include <limits>
#include <utility>

#include "decode/event_builder.hpp"

namespace schedwhy {
namespace {

using Kind = PerfRecord::Kind;

// What sample_id_all appends to every record.
struct Trailer {
  std::uint32_t pid;
  std::uint32_t tid;
  std::uint64_t time;
};

// A PERF_RECORD_LOST and a switch record together take this many bytes. With less room, the kernel drops
// every record.
constexpr std::size_t kLeastRoom = 64;

template <class T>
T load(std::span<const std::byte> bytes, std::size_t offset) {
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

constexpr std::size_t least_body_size(std::uint32_t type) {
  switch (type) {
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT: return 24;
    case PERF_RECORD_COMM:
    case PERF_RECORD_LOST: return 16;
    default: return 0;
  }
}

// A thread that was created while we attached has both its own perf event and an inherited one, so each of
// its records comes twice in a row. Only an exec can really repeat, and not within kShortestExec.
bool repeats(const PerfRecord& record, const PerfRecord& last) {
  constexpr Nanos kShortestExec = 100 * kMicrosecond;
  return record.kind == last.kind && record.tid == last.tid && record.name == last.name &&
         (record.kind != Kind::exec || record.time - last.time < kShortestExec);
}

}  // namespace

void copy_perf_records(perf_event_mmap_page& control, std::span<const std::byte> data, std::uint64_t& tail,
                       std::vector<std::byte>& copy) {
  copy.clear();
  // Records that arrive during the copy are taken too. Otherwise the buffer could fill up unnoticed.
  while (copy.size() < data.size()) {
    const std::uint64_t head = __atomic_load_n(&control.data_head, __ATOMIC_ACQUIRE);
    // The positions of a 32-bit kernel wrap at 4 GiB.
    const std::size_t size = std::min<std::size_t>(static_cast<std::uint32_t>(head - tail), data.size());
    if (size == 0) break;
    const auto from = static_cast<std::size_t>(tail & (data.size() - 1));
    const std::span first = data.subspan(from, std::min(size, data.size() - from));
    const std::span wrapped = data.first(size - first.size());
    copy.insert(copy.end(), first.begin(), first.end());
    copy.insert(copy.end(), wrapped.begin(), wrapped.end());
    tail = head;
  }
  __atomic_store_n(&control.data_tail, tail, __ATOMIC_RELEASE);
}

PerfRing::PerfRing(perf_event_mmap_page& control, std::span<const std::byte> data, Nanos clock_offset,
                   Clock clock)
    : control_(&control),
      data_(data),
      clock_offset_(clock_offset),
      clock_(std::move(clock)),
      tail_(control.data_tail) {}

void PerfRing::drain() {
  records_.erase(records_.begin(), records_.begin() + static_cast<std::ptrdiff_t>(std::exchange(next_, 0)));
  const Nanos started = clock_();
  const bool was_full = copy_out();
  const Nanos freed = clock_();
  parse();
  // The kernel reports a loss only with the core's next record, which may never come. So a full buffer counts
  // as a loss, which ends when the buffer has room again.
  if (losing_) {
    end_loss(Kind::uncounted_loss_end, freed_at_);
    count_owed_ = true;
  }
  if (was_full) begin_loss();
  freed_at_ = freed;
  emptied_before_ = started;
}

void PerfRing::discard() {
  emptied_before_ = clock_();
  stale_count_ = copy_out();
}

// Returns whether the buffer was full.
bool PerfRing::copy_out() {
  copy_perf_records(*control_, data_, tail_, copy_);
  fill_ = static_cast<double>(copy_.size()) / static_cast<double>(data_.size());
  return copy_.size() + kLeastRoom >= data_.size();
}

void PerfRing::parse() {
  for (std::span<const std::byte> rest = copy_; !rest.empty();) {
    const auto header =
        rest.size() >= sizeof(perf_event_header) ? load<perf_event_header>(rest, 0) : perf_event_header{};
    if (header.size < sizeof header + least_body_size(header.type) + sizeof(Trailer) ||
        header.size > rest.size()) {
      // The size is damaged, so the next record cannot be found.
      begin_loss();
      return end_loss(Kind::uncounted_loss_end, clock_());
    }
    add(header, rest.subspan(sizeof header, header.size - sizeof header));
    rest = rest.subspan(header.size);
  }
}

void PerfRing::add(const perf_event_header& header, std::span<const std::byte> bytes) {
  const std::span body = bytes.first(bytes.size() - sizeof(Trailer));
  const auto trailer = load<Trailer>(bytes, body.size());
  if (trailer.time >= kEndOfTime / 2) return;
  PerfRecord record{
      .time = static_cast<Nanos>(trailer.time) + clock_offset_, .pid = trailer.pid, .tid = trailer.tid};
  if (header.type == PERF_RECORD_LOST) return add_loss(record.time, load<std::uint64_t>(body, 8));
  if (losing_) end_loss(Kind::loss_end, last_.time);  // The buffer was full, but the kernel lost nothing.
  count_owed_ = stale_count_ = false;

  switch (header.type) {
    case PERF_RECORD_SWITCH:
      if ((header.misc & PERF_RECORD_MISC_SWITCH_OUT) == 0) break;
      record.kind =
          (header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0 ? Kind::preempted : Kind::switch_out;
      break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
      record.kind = header.type == PERF_RECORD_FORK ? Kind::fork : Kind::exit;
      record.pid = load<std::uint32_t>(body, 0);
      record.tid = load<std::uint32_t>(body, 8);
      record.other = trailer.tid;
      break;
    case PERF_RECORD_COMM:
      record.kind = (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0 ? Kind::exec : Kind::rename;
      record.pid = load<std::uint32_t>(body, 0);
      record.tid = load<std::uint32_t>(body, 4);
      record.other = trailer.tid;
      std::strncpy(record.name.data(), reinterpret_cast<const char*>(body.data()) + 8,
                   std::min(record.name.size() - 1, body.size() - 8));
      break;
    case PERF_RECORD_MMAP: record.kind = Kind::mapping; break;
    default: return;
  }
  // The kernel writes 0 for a thread outside our pid namespace, and -1 for one that was reaped.
  const auto valid = [](std::uint32_t id) { return id != 0 && id < EventBuilder::kTidLimit; };
  if (valid(record.pid) && valid(record.tid) && !repeats(record, last_)) push(record);
}

void PerfRing::add_loss(Nanos end, std::uint64_t count) {
  const auto capped = static_cast<std::uint32_t>(
      std::clamp<std::uint64_t>(count, 1, std::numeric_limits<std::uint32_t>::max()));
  if (std::exchange(stale_count_, false)) return;
  if (std::exchange(count_owed_, false))
    return push({.time = end, .kind = Kind::late_loss_count, .other = capped - 1});
  if (losing_) end = std::min(end, freed_at_);
  begin_loss();
  end_loss(Kind::loss_end, end, capped);
}

void PerfRing::begin_loss() {
  if (!std::exchange(losing_, true)) push({.time = emptied_before_, .kind = Kind::loss_begin});
}

void PerfRing::end_loss(Kind kind, Nanos time, std::uint32_t count) {
  losing_ = false;
  push({.time = time, .kind = kind, .other = count});
}

void PerfRing::push(PerfRecord record) {
  record.time = std::max(record.time, last_.time);
  last_ = record;
  records_.push_back(record);
}

}  // namespace schedwhy
