#include "capture/marks/area.hpp"

#include <fmt/core.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/strings.hpp"
#include "sys/files.hpp"
#include "sys/machine.hpp"

namespace schedwhy {
namespace {

// How many half-written slots of one lane are kept for another try. Any further ones count as lost.
constexpr std::size_t kMostUnfinished = 64;

// Uses cached attributes, because a user may be serving the file system and could make us wait.
std::optional<struct statx> status_of(int fd) {
  struct statx status{};
  const unsigned wanted = STATX_UID | STATX_INO | STATX_SIZE;
  if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, wanted, &status) != 0) return std::nullopt;
  return status;
}

// A memfd with huge pages does not count, because a page fault in it can fail.
bool is_plain_memfd(const struct statx& file) {
  static const auto ours = status_of(Descriptor(memfd_create("schedwhy", MFD_CLOEXEC)).get());
  return ours && file.stx_dev_major == ours->stx_dev_major && file.stx_dev_minor == ours->stx_dev_minor;
}

unsigned load(const unsigned& word) { return __atomic_load_n(&word, __ATOMIC_ACQUIRE); }

}  // namespace

std::optional<bool> runs_as(std::uint32_t pid, uid_t uid) {
  const std::string status = read_small_file(fmt::format("/proc/{}/status", pid)).value_or("");
  const auto uids = split(find_line(status, "Uid:").value_or(""), '\t');
  if (uids.empty()) return std::nullopt;
  return std::ranges::any_of(uids, [uid](std::string_view one) { return parse_number<uid_t>(one) == uid; });
}

Nanos clock_ahead_of_ours(std::uint32_t pid) {
  const std::optional<Nanos> theirs =
      monotonic_clock_offset_of(std::to_string(living_thread_of(pid).value_or(pid)));
  return theirs ? *theirs - monotonic_clock_offset() : 0;
}

std::optional<MarkArea> MarkArea::open(Descriptor file, std::uint32_t pid) {
  const auto status = status_of(file.get());
  if (!status || !is_plain_memfd(*status)) return std::nullopt;
  MarkArea area;
  // Reopen the file to get an open file description of our own. The program's description holds the lock that
  // shows that the program is alive, so we could not test the lock through that one.
  area.file_ = Descriptor(
      ::open(fmt::format("/proc/self/fd/{}", file.get()).c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
  area.can_test_lock_ = static_cast<bool>(area.file_);
  if (!area.file_) area.file_ = std::move(file);
  // The size can be trusted only if the file is sealed against shrinking.
  const int seals = fcntl(area.file_.get(), F_GET_SEALS);
  const auto sealed = seals >= 0 && (seals & F_SEAL_SHRINK) != 0 ? status_of(area.file_.get()) : std::nullopt;
  if (!sealed || sealed->stx_size != sizeof(schedwhy_area_)) return std::nullopt;
  auto header = map_shared(area.file_.get(), sizeof(MarkHeader), PROT_READ | PROT_WRITE);
  if (!header) return std::nullopt;
  area.header_ = std::move(*header);
  if (auto process = WatchedProcess::find(pid)) area.process_ = std::move(*process);
  if (status->stx_uid != 0 && runs_as(pid, status->stx_uid) == false) return std::nullopt;
  area.pid_ = pid;
  area.owner_ = status->stx_uid;
  area.inode_ = status->stx_ino;
  area.clock_ahead_ = clock_ahead_of_ours(pid);
  return area;
}

std::uint32_t MarkArea::writer() const { return load(header().pid); }
Nanos MarkArea::born() const { return load(header().born) * kSecond - clock_ahead_; }
std::uint32_t MarkArea::next_ticket(std::size_t lane) const { return load(header().lanes[lane].next_ticket); }
std::uint32_t MarkArea::own_second(Nanos time) const {
  return static_cast<std::uint32_t>((time + clock_ahead_) / kSecond);
}

void MarkArea::skip_what_is_there() {
  for (std::size_t lane = 0; lane < lanes_.size(); ++lane) lanes_[lane].next = next_ticket(lane);
}

bool MarkArea::has_wrapped() const {
  return std::ranges::any_of(header().lanes,
                             [](const auto& lane) { return load(lane.next_ticket) > schedwhy_lane_slots_; });
}

bool MarkArea::renew_lease(Nanos now) {
  const unsigned until = own_second(now) + schedwhy_lease_seconds_;
  // Most polls do not change the lease. They only read it, so that the program keeps the cache line.
  return load(header().lease) == until || __atomic_exchange_n(&header().lease, until, __ATOMIC_RELAXED) != 0;
}

void MarkArea::end_lease(Nanos now) {
  if (load(header().lease) != 0) __atomic_store_n(&header().lease, own_second(now) + 1, __ATOMIC_RELAXED);
}

std::size_t MarkArea::look() {
  // No program writes a marker in this few nanoseconds. A lane that advances faster has been overwritten.
  constexpr Nanos kFasterThanAnyMarker = 2;
  abandoned_ =
      !process_ || process_->has_exited() || (can_test_lock_ && flock(file_.get(), LOCK_EX | LOCK_NB) == 0);
  for (std::size_t lane = 0; lane < lanes_.size(); ++lane) lanes_[lane].end = next_ticket(lane);
  const Nanos now = monotonic_now();
  const Nanos possible = schedwhy_lane_slots_ + (now - std::exchange(last_look_, now)) / kFasterThanAnyMarker;
  std::size_t slots = 0;
  for (const Lane& lane : lanes_) {
    corrupt_ = corrupt_ || lane.end - lane.next > possible;
    slots += lane.unfinished.size() + lane.readable();
  }
  return corrupt_ ? 0 : slots;
}

MarkBatch MarkArea::read(std::size_t budget) {
  if (corrupt_) return {{}, 1};
  MarkBatch batch;
  std::uint64_t readable = 0;
  for (std::size_t index = 0; index < lanes_.size(); ++index) {
    readable += lanes_[index].readable();
    const std::vector<std::uint32_t> tickets = std::exchange(lanes_[index].unfinished, {});
    const std::size_t tried = std::min(tickets.size(), budget);
    for (std::size_t i = 0; i < tried; ++i) read_slots(index, tickets[i], 1, batch);
    batch.lost += tickets.size() - tried;
    budget -= tried;
  }
  for (std::size_t index = 0; index < lanes_.size(); ++index) {
    Lane& lane = lanes_[index];
    const auto share = static_cast<std::uint32_t>(
        readable <= budget ? lane.readable() : lane.readable() * std::uint64_t{budget} / readable);
    batch.lost += lane.end - lane.next - share;
    for (lane.next = lane.end - share; lane.next != lane.end;) {
      // The slots for one pread. This divides the size of a lane, so no read crosses the end of one.
      constexpr std::uint32_t kAtOnce = 1024;
      const std::uint32_t count = std::min(lane.end - lane.next, kAtOnce - lane.next % kAtOnce);
      read_slots(index, lane.next, count, batch);
      lane.next += count;
    }
    if (abandoned_) batch.lost += lane.unfinished.size();
  }
  const auto earlier = [](const MarkReport& a, const MarkReport& b) { return a.time < b.time; };
  if (!std::ranges::is_sorted(batch.marks, earlier)) std::ranges::stable_sort(batch.marks, earlier);
  return batch;
}

bool MarkArea::page_in_a_lane() {
  const auto lane = std::ranges::find_if(
      lanes_, [](const Lane& it) { return !it.paged_in && it.next != 0 && it.next < schedwhy_lane_slots_; });
  if (lane == lanes_.end()) return false;
  lane->paged_in = true;
  const Result<Mapping> whole = map_shared(file_.get(), sizeof(schedwhy_area_), PROT_READ);
  if (!whole) return true;
  const auto& slots = reinterpret_cast<const schedwhy_area_*>(whole->get())->slots[lane - lanes_.begin()];
  constexpr std::size_t kSlotsInAPage = 4096 / sizeof(MarkSlot);
  for (std::size_t slot = lane->next; slot < schedwhy_lane_slots_; slot += kSlotsInAPage)
    load(slots[slot].check);
  return true;
}

// This uses pread and not the mapping, because pread allocates no memory for a hole in the file.
void MarkArea::read_slots(std::size_t lane, std::uint32_t first, std::uint32_t count, MarkBatch& batch) {
  std::vector<MarkSlot> slots(count);
  const std::size_t offset = offsetof(schedwhy_area_, slots) +
                             (lane * schedwhy_lane_slots_ + first % schedwhy_lane_slots_) * sizeof(MarkSlot);
  if (pread(file_.get(), slots.data(), count * sizeof(MarkSlot), static_cast<off_t>(offset)) < 0) {
    batch.lost += count;
    return;
  }
  const Nanos now = monotonic_now();
  const std::uint32_t inner_pid = writer();
  const std::uint32_t newest = next_ticket(lane);
  std::vector<std::uint32_t>& unfinished = lanes_[lane].unfinished;
  for (std::uint32_t i = 0; i < count; ++i) {
    const std::uint32_t ticket = first + i;
    if (!is_whole(slots[i], ticket)) {
      if (newest - ticket <= schedwhy_lane_slots_ && unfinished.size() < kMostUnfinished) {
        unfinished.push_back(ticket);
      } else {
        ++batch.lost;
      }
      continue;
    }
    std::optional<MarkReport> mark = decode_mark(slots[i]);
    const Nanos time = mark ? mark->time - clock_ahead_ : kEndOfTime;
    if (time > now || time < start_ - schedwhy_lease_seconds_ * kSecond) {
      ++batch.lost;
    } else if (time >= start_) {
      mark->time = time;
      mark->pid = pid_;
      // In a pid namespace, a source may never learn the inner ids of a short-lived process. For the main
      // thread we know the outer id, so use that.
      if (mark->tid == inner_pid && mark->tid != 0) {
        mark->tid = pid_;
        mark->own_tid = false;
      }
      batch.marks.push_back(std::move(*mark));
    }
  }
}

}  // namespace schedwhy
