#include "capture/marks/mark_collector.hpp"

#include <fmt/core.h>

#include <set>

#include "capture/marks/area_finder.hpp"
#include "capture/marks/attribution.hpp"
#include "capture/proc/process_finder.hpp"
#include "sys/proc_thread.hpp"

namespace schedwhy {
namespace {

using Role = MarkWriter::Role;

// These limit how much work any program can cause in one poll.
constexpr std::size_t kMostMarksInAPoll = schedwhy_lanes_ * schedwhy_lane_slots_;
constexpr std::size_t kMostAreasOfAUser = 1024;
constexpr std::size_t kMostAreas = 4096;
// The memory of a lane that we page in is charged to us.
constexpr std::size_t kMostLanesPagedIn = 32;
// The budgets of AreaFinder::search, in system calls.
constexpr std::size_t kSearchAtStart = 50'000;
constexpr std::size_t kSearchInAPoll = 256;
// An area counts as new for this long after its birth time, which is rounded down to a second.
constexpr Nanos kNewAreaAge = 2 * kSecond;
// An expired lease counts as a loss only if two polls were further apart than this.
constexpr Nanos kLatePoll = kSecond / 2;
// Most warnings name a process, so without a limit many processes could fill the screen.
constexpr std::size_t kMostWarnings = 8;

class MarkCollector final : public AuxiliarySource {
 public:
  // This runs before the source starts, so that running programs write markers from the trace's first moment.
  MarkCollector(EventStream& stream, const CaptureOptions& options)
      : attribution_(stream, options.has_targets()),
        finder_(listeners_),
        has_targets_(options.has_targets()) {
    if (!listeners_.is_open()) {
      warn(
          fmt::format("Programs cannot tell this recording of their markers, as when {} others are running. "
                      "The first markers of a new process are missing, and all of schedwhy mark.",
                      static_cast<int>(schedwhy_recorders_)));
    }
    if (!can_search_ || (options.pids.empty() && options.cgroups.empty() && has_targets_)) return;
    ProcessFinder running(options);
    running.refresh(last_poll_);
    for (const std::uint32_t pid : running.processes()) {
      known_.insert(pid);
      finder_.add(pid, 0);
    }
    search(last_poll_, kSearchAtStart);
    if (!has_targets_) return;
    for (const std::uint32_t pid : running.processes()) search_mappings(pid);
  }

  ~MarkCollector() override {
    const Nanos now = monotonic_now();
    for (auto& [inode, held] : areas_) held.area.end_lease(now);
  }

  Result<> start(TraceInfo& info) override {
    attribution_.set_sampled(!info.sees.switches);
    started_ = last_poll_ = info.start;
    for (auto& [inode, held] : areas_) {
      held.area.look();
      MarkBatch batch = held.area.read(kMostMarksInAPoll);
      held.area.start_at(info.start);
      std::erase_if(batch.marks, [&](const MarkReport& mark) { return mark.time < info.start; });
      attribution_.add(held.writer, {std::move(batch.marks), 0}, info.start, false);
    }
    attribution_.flush();
    attribution_.lose(info.start, lost_before_start_);
    return Ok{};
  }

  void poll(Nanos now) override {
    for (MarkClient& client : listeners_.take_clients(now, stopping_)) answer(client, now);
    if (listeners_.overflowed())
      warn("Processes started faster than their markers could be taken, so some are missing uncounted.");
    search(now, kSearchInAPoll);
    read_areas(now);
    page_in_a_lane();
    last_poll_ = now;
  }

  void stop(Nanos now) override {
    stopping_ = true;
    poll(now);
  }

  // Most of the processes that could not be searched write no markers, so these are only warnings and count
  // as no loss. They are left out of a recording without targets, where some sandbox on the machine would
  // nearly always cause one.
  void finish() override {
    if (!has_targets_) return;
    finder_.check_remaining();
    const AreaFinder::Gaps& gaps = finder_.gaps();
    if (gaps.unreachable != 0 && gaps.ended_unsearched) {
      warn(fmt::format(
          "Process {} could not reach the recorder from its namespace, and some targets ended before they "
          "were searched for markers. If they made any there, those are missing uncounted: record from "
          "inside "
          "the container.",
          gaps.unreachable));
    }
    if (gaps.size_limited != 0) {
      warn(fmt::format(
          "Process {} has a file size limit under which a program cannot begin to make markers. If it has "
          "any, raise ulimit -f to 7 MiB or more.",
          gaps.size_limited));
    }
  }

  // Searches each process that becomes a target. It may have announced its area long ago, or be unable to
  // reach us.
  void observe(const Batch& batch) override {
    if (!can_search_ || batch.notes.empty()) return;
    for (const Event& event : batch.events) {
      if (!event.has_note()) continue;
      const ThreadInfo& thread = batch.note_of(event).thread;
      if (thread.pid == 0 || thread.kernel || thread.recorder || (has_targets_ && !thread.target)) continue;
      const bool is_leader = thread.pid == thread.tid;
      if (event.kind == EventKind::exit) {
        // A pending search is not cancelled, since other threads may outlive the leader. It ends by itself
        // when the process has gone.
        if (is_leader) known_.erase(thread.pid);
      } else if (known_.insert(thread.pid).second || event.kind == EventKind::exec ||
                 (event.kind == EventKind::fork && is_leader)) {
        finder_.add(thread.pid, event.time);
      }
    }
  }

  std::vector<std::string> take_warnings() override { return std::exchange(warnings_, {}); }

 private:
  struct OpenArea {
    MarkArea area;
    std::shared_ptr<MarkWriter> writer;
    bool should_be_marking = false;
  };

  void warn(const std::string& text) {
    if (warned_.size() < kMostWarnings && warned_.insert(text).second) warnings_.push_back(text);
  }

  // Returns null if we already hold this area, or hold too many.
  OpenArea* hold(MarkArea area, MarkWriter writer) {
    if (areas_.contains(area.inode())) return nullptr;
    if (areas_.size() >= kMostAreas || areas_of_user_[area.owner()] >= kMostAreasOfAUser) {
      warn("Too many processes make markers at once, so those of some are missing uncounted.");
      return nullptr;
    }
    ++areas_of_user_[area.owner()];
    writer.shares_our_tids = area.writer() == area.pid();
    const std::uint64_t inode = area.inode();
    return &areas_.emplace(inode, OpenArea{std::move(area), std::make_shared<MarkWriter>(std::move(writer))})
                .first->second;
  }

  void answer(MarkClient& client, Nanos now) {
    if (client.file_dropped) {
      return warn(
          "There were too many open files or processes to take a process's markers, so they are missing "
          "uncounted: raise ulimit -n or -u.");
    }
    if (!client.file) return attribution_.add_single(client, started_);
    std::optional<MarkArea> area = MarkArea::open(std::move(client.file), client.pid);
    if (!area || ((client.uid != 0 || client.in_container) && area->owner() != client.uid)) return;
    area->start_at(started_);
    // A program gives itself a lease when it announces its area. A very new one may not have done so yet.
    const bool has_lease = area->born() + kNewAreaAge < now;
    if (OpenArea* held = hold(std::move(*area), {client.pid, MarkAttribution::credible_parent(client)}))
      held->should_be_marking = has_lease;
  }

  void search(Nanos now, std::size_t budget) {
    finder_.search(now, budget, [&](MarkArea area, bool was_unreachable) {
      take_found(std::move(area), was_unreachable, now);
    });
  }

  void search_mappings(std::uint32_t pid) {
    const auto take = [this](MarkArea area, bool) { take_found(std::move(area), false, last_poll_); };
    if (AreaFinder::search_mappings(pid, take) ||
        std::ranges::any_of(areas_, [pid](const auto& entry) { return entry.second.area.pid() == pid; }))
      return;
    warn(fmt::format("Process {} has closed the descriptor of its markers, so they are missing: use sudo.",
                     pid));
    ++lost_before_start_;
  }

  void take_found(MarkArea area, bool was_unreachable, Nanos now) {
    const std::uint32_t pid = area.pid();
    // Skip the markers that an old area already holds. Those in a new area are kept, because its process
    // may be about to announce it.
    if (started_ == 0 || area.born() + kNewAreaAge < now || area.has_wrapped()) area.skip_what_is_there();
    area.start_at(last_poll_);
    OpenArea* held = hold(std::move(area), {pid, 0, Role::target});
    if (held == nullptr) return;
    held->should_be_marking = true;
    if (held->area.renew_lease(now) || started_ == 0 || !was_unreachable) return;
    // Count one lost marker: the process has written at least the one that created the area.
    attribution_.add(held->writer, {{}, 1}, last_poll_, false);
    warn(fmt::format(
        "Process {} could not reach the recorder, as from a container, so its markers before {:.3f} s are "
        "missing, and count as one lost. To have them all, start it before the recording.",
        pid, static_cast<double>(now - started_) / kSecond));
  }

  void read_areas(Nanos now) {
    // The areas with the fewest markers go first, so that a process that floods us gets only the budget that
    // the others leave.
    std::vector<std::pair<std::size_t, std::uint64_t>> needs;
    for (auto& [inode, held] : areas_) needs.emplace_back(held.area.look(), inode);
    std::ranges::sort(needs);
    std::size_t budget = kMostMarksInAPoll;
    for (std::size_t i = 0; i < needs.size(); ++i) {
      const auto place = areas_.find(needs[i].second);
      const std::size_t share = std::min(needs[i].first, budget / (needs.size() - i));
      budget -= share;
      if (read_area(place->second, share, now)) continue;
      place->second.area.end_lease(now);
      --areas_of_user_[place->second.area.owner()];
      areas_.erase(place);
    }
    attribution_.flush();
  }

  void page_in_a_lane() {
    if (lanes_paged_in_ == kMostLanesPagedIn) return;
    lanes_paged_in_ += std::ranges::any_of(areas_, [](auto& entry) {
      return entry.second.writer->role == Role::target && entry.second.area.page_in_a_lane();
    });
  }

  // Returns whether to keep the area.
  bool read_area(OpenArea& held, std::size_t budget, Nanos now) {
    MarkArea& area = held.area;
    if (held.writer->role == Role::other) {
      known_.erase(area.pid());
      return false;
    }
    MarkBatch batch = area.read(budget);
    const bool is_target = held.writer->role == Role::target;
    if (area.corrupt() && is_target)
      warn(fmt::format("Process {} wrote over the memory of its markers, so the rest are missing.",
                       area.pid()));
    if (!area.renew_lease(now) && held.should_be_marking && now - last_poll_ > kLatePoll) {
      ++batch.lost;
      warn(
          "The recorder was held up for so long that programs stopped making markers. Each such gap counts "
          "as "
          "one lost marker.");
    }
    held.should_be_marking = true;
    const bool last = area.abandoned() || area.corrupt();
    attribution_.add(held.writer, std::move(batch), last_poll_, last);
    return !last;
  }

  MarkAttribution attribution_;
  // This is constructed before the search, so that every area is either announced or found.
  MarkListeners listeners_;
  AreaFinder finder_;
  bool has_targets_;
  bool stopping_ = false;
  bool can_search_ = proc_is_ours();
  std::map<std::uint64_t, OpenArea> areas_;  // by inode
  std::map<uid_t, std::size_t> areas_of_user_;
  std::unordered_set<std::uint32_t> known_;  // processes that have been given to the finder
  std::size_t lanes_paged_in_ = 0;
  // This counts one for each process whose markers we cannot read.
  std::uint32_t lost_before_start_ = 0;
  Nanos started_ = 0;
  Nanos last_poll_ = monotonic_now();
  std::set<std::string> warned_;
  std::vector<std::string> warnings_;
};

}  // namespace

Result<std::unique_ptr<AuxiliarySource>> open_mark_collector(EventStream& stream,
                                                             const CaptureOptions& options) {
  if (!options.marks) return std::unique_ptr<AuxiliarySource>();
  return std::unique_ptr<AuxiliarySource>(std::make_unique<MarkCollector>(stream, options));
}

}  // namespace schedwhy
