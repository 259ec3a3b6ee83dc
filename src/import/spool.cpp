#include "import/spool.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "store/scratch_file.hpp"

namespace schedwhy::imports {

std::uint64_t Spool::add(std::string_view bytes) {
  constexpr std::size_t kMostInMemory = 512 << 10;
  const std::uint64_t place = written_ + tail_.size();
  if (tail_.size() + bytes.size() <= kMostInMemory) {
    tail_ += bytes;
    return place;
  }
  write(tail_);
  tail_.clear();
  write(bytes);
  return place;
}

void Spool::write(std::string_view bytes) {
  written_ += bytes.size();
  if (failure_) return;
  if (!file_) {
    Result<Descriptor> file = store::create_scratch_file();
    if (!file) failure_ = file.error();
    if (!file) return;
    file_ = std::move(*file);
  }
  if (const Result<> done = write_all(file_.get(), bytes); !done) failure_ = done.error();
}

void Spool::read(std::uint64_t place, std::span<char> room) {
  if (place >= written_) {
    tail_.copy(room.data(), room.size(), static_cast<std::size_t>(place - written_));
    return;
  }
  while (!room.empty() && !failure_) {
    const ssize_t got = pread(file_.get(), room.data(), room.size(), static_cast<off_t>(place));
    if (got > 0) {
      room = room.subspan(got);
      place += got;
    } else if (got == 0 || errno != EINTR) {
      failure_ = Error{std::strerror(got == 0 ? EIO : errno)};
    }
  }
  std::ranges::fill(room, '\0');
}

// A file holds long runs that are already sorted, one for each core's buffer. So this merges the runs.
[[gnu::noinline]] void EventSorter::sort(std::vector<ForeignEvent>& events) {
  const auto earlier = [](const ForeignEvent& a, const ForeignEvent& b) { return a.time < b.time; };
  std::vector<std::size_t> ends;
  for (auto at = events.begin(); at != events.end();) {
    at = std::is_sorted_until(at, events.end(), earlier);
    ends.push_back(at - events.begin());
  }
  while (ends.size() > 1) {
    spare_.resize(events.size());
    const ForeignEvent* from = events.data();
    std::size_t merged = 0;
    for (std::size_t index = 0, start = 0; index < ends.size(); index += 2) {
      const std::size_t middle = ends[index];
      const std::size_t end = ends[std::min(index + 1, ends.size() - 1)];
      std::merge(from + start, from + middle, from + middle, from + end, spare_.data() + start, earlier);
      ends[merged++] = start = end;
    }
    ends.resize(merged);
    events.swap(spare_);
  }
}

void EventSorter::make_room() {
  constexpr std::size_t kFirstRoom = 1 << 10;
  const bool is_full = pending_.size() == kRunLength;
  const std::size_t used = is_full ? 0 : pending_.size();
  if (is_full) end_run();
  pending_.resize(is_full || used > 0 ? kRunLength : kFirstRoom);
  free_ = pending_.data() + used;
  room_end_ = pending_.data() + pending_.size();
}

[[gnu::noinline]] void EventSorter::end_run() {
  settle();
  if (pending_.empty()) return;
  full_.swap(pending_);
  storing_ = std::async(std::launch::async | std::launch::deferred, [this] {
    sort(full_);
    const std::uint64_t place =
        spool_.add({reinterpret_cast<const char*>(full_.data()), full_.size() * sizeof(ForeignEvent)});
    runs_.push_back({full_.front().time, place, full_.size()});
  });
}

// Loads the run's next events. A run holds a buffer only while the merge is between its first and its last
// event.
[[gnu::noinline]] void EventSorter::load(Run& run) {
  constexpr std::size_t kAtOnce = 1024;
  run.loaded.resize(std::min(run.unread, kAtOnce));
  const std::size_t bytes = run.loaded.size() * sizeof(ForeignEvent);
  spool_.read(run.place, {reinterpret_cast<char*>(run.loaded.data()), bytes});
  run.place += bytes;
  run.unread -= run.loaded.size();
  run.used = 0;
  if (run.loaded.empty()) run.loaded.shrink_to_fit();
}

// Takes the run's next event, and those of its loaded ones that are no later than `limit`.
void EventSorter::take_until(Run& run, Nanos limit) {
  if (run.loaded.back().time <= limit) {
    pending_.insert(pending_.end(), run.loaded.begin() + static_cast<std::ptrdiff_t>(run.used),
                    run.loaded.end());
    run.used = run.loaded.size();
    return;
  }
  do {
    pending_.push_back(run.loaded[run.used++]);
  } while (run.used < run.loaded.size() && run.loaded[run.used].time <= limit);
}

[[gnu::flatten]] std::span<const ForeignEvent> EventSorter::next() {
  constexpr std::size_t kAtOnce = 2048;
  const auto later = [this](std::uint32_t a, std::uint32_t b) {
    return std::pair(runs_[a].time, a) > std::pair(runs_[b].time, b);
  };
  if (!std::exchange(giving_, true)) {
    pending_.resize(static_cast<std::size_t>(free_ - pending_.data()));
    settle();
    if (runs_.empty()) {
      sort(pending_);
      return pending_;
    }
    end_run();
    settle();
    heap_.resize(runs_.size());
    std::iota(heap_.begin(), heap_.end(), 0);
    std::ranges::make_heap(heap_, later);
  }
  pending_.clear();
  while (!heap_.empty() && pending_.size() < kAtOnce && !failure()) {
    std::ranges::pop_heap(heap_, later);
    const std::uint32_t index = heap_.back();
    Run& run = runs_[index];
    if (run.loaded.empty()) load(run);
    const Nanos limit = heap_.size() == 1 ? kEndOfTime : runs_[heap_[0]].time - (index < heap_[0] ? 0 : 1);
    take_until(run, limit);
    if (run.used == run.loaded.size()) load(run);
    if (run.loaded.empty()) {
      heap_.pop_back();
    } else {
      run.time = run.loaded[run.used].time;
      std::ranges::push_heap(heap_, later);
    }
  }
  return pending_;
}

}  // namespace schedwhy::imports
