#include "capture/marks/own_marks.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "capture/marks/area_finder.hpp"
#include "capture/marks/attribution.hpp"
#include "sys/proc_thread.hpp"

namespace schedwhy {
namespace {

// How many descriptors one poll looks at for a new area. Each takes several microseconds.
constexpr std::size_t kOwnDescriptorsInAPoll = 64;

class OwnMarks final : public AuxiliarySource {
 public:
  // This runs before the source starts, so that the markers are written from the capture's first moment.
  explicit OwnMarks(EventStream& stream) : attribution_(stream, true) {
    if (proc_is_ours()) files_.reset(opendir("/proc/thread-self/fd"));
    if (!files_)
      warnings_.emplace_back("Waits have no spans, since /proc does not show this process's descriptors.");
    search(SIZE_MAX, last_poll_);
  }

  ~OwnMarks() override {
    const Nanos now = monotonic_now();
    for (auto& [inode, area] : areas_) area.end_lease(now);
  }

  Result<> start(TraceInfo& info) override {
    last_poll_ = info.start;
    for (auto& [inode, area] : areas_) area.start_at(info.start);
    return Ok{};
  }

  void poll(Nanos now) override {
    for (auto entry = areas_.begin(); entry != areas_.end();)
      entry = read(entry->second, now) ? std::next(entry) : areas_.erase(entry);
    attribution_.flush();
    // The marker that made a new area is missing, and so are any that came before we found it.
    attribution_.lose(now, search(kOwnDescriptorsInAPoll, now));
    last_poll_ = now;
  }

  std::vector<std::string> take_warnings() override { return std::exchange(warnings_, {}); }

 private:
  // Opening an area maps memory, which would disturb the host's threads at every poll.
  bool is_new_area(const char* descriptor) const {
    struct stat file{};
    return is_area_descriptor(dirfd(files_.get()), descriptor) &&
           fstatat(dirfd(files_.get()), descriptor, &file, 0) == 0 && !seen_.contains(file.st_ino);
  }

  // Goes on where the last search stopped. Returns how many new areas it has found.
  std::uint32_t search(std::size_t budget, Nanos now) {
    std::uint32_t found = 0;
    for (; files_ && budget > 0; --budget) {
      const dirent* entry = readdir(files_.get());
      if (entry == nullptr) {
        rewinddir(files_.get());
        break;
      }
      if (!is_new_area(entry->d_name)) continue;
      std::optional<MarkArea> area = area_at_descriptor(dirfd(files_.get()), entry->d_name, writer_->pid);
      if (!area || !seen_.insert(area->inode()).second) continue;
      area->skip_what_is_there();
      area->start_at(now);
      area->renew_lease(now);
      const std::uint64_t inode = area->inode();
      areas_.emplace(inode, std::move(*area));
      ++found;
    }
    return found;
  }

  // Returns whether the area can have more markers.
  bool read(MarkArea& area, Nanos now) {
    MarkBatch batch = area.read(area.look());
    // We were held up until the lease ran out.
    if (!area.renew_lease(now)) ++batch.lost;
    attribution_.add(writer_, std::move(batch), last_poll_, false);
    return !area.abandoned() && !area.corrupt();
  }

  MarkAttribution attribution_;
  std::shared_ptr<MarkWriter> writer_ = std::make_shared<MarkWriter>(
      MarkWriter{static_cast<std::uint32_t>(getpid()), 0, MarkWriter::Role::target});
  CHandle<DIR, closedir> files_;
  std::map<std::uint64_t, MarkArea> areas_;  // by inode
  std::unordered_set<std::uint64_t> seen_;   // the same, and those that have ended
  Nanos last_poll_ = monotonic_now();
  std::vector<std::string> warnings_;
};

}  // namespace

Result<std::unique_ptr<AuxiliarySource>> open_own_marks(EventStream& stream,
                                                        const CaptureOptions& /*options*/) {
  return std::unique_ptr<AuxiliarySource>(std::make_unique<OwnMarks>(stream));
}

}  // namespace schedwhy
