#include "query/queue_waits.hpp"

#include <bit>

#include "replay/replay.hpp"

namespace schedwhy {
namespace {

class WaitExamples : public Observer {
 public:
  explicit WaitExamples(const Selection& selection) : selection_(&selection) {}

  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause) {
    const TimeRange wait = finished_queue_wait(was, end, cause, selection_->window);
    if (wait.length() > 0 && selection_->has_thread(id)) add({wait, id});
  }

  void absorb(const WaitExamples& later, Nanos /*boundary*/) {
    for (const Wait& wait : later.all()) add(wait);
  }

  std::vector<Wait> all() const {
    std::vector<Wait> waits;
    for (const std::vector<Wait>& bar : by_power_) waits.insert(waits.begin(), bar.begin(), bar.end());
    return waits;
  }

 private:
  // The page lists this many beside the histogram.
  static constexpr std::size_t kMostForEachBar = 6;

  void add(const Wait& wait) {
    const Nanos length = wait.range.length();
    std::vector<Wait>& bar = by_power_[std::bit_width(static_cast<std::uint64_t>(length))];
    if (bar.size() == kMostForEachBar && length <= bar.back().range.length()) return;
    bar.insert(
        std::ranges::find_if(bar, [length](const Wait& other) { return other.range.length() < length; }),
        wait);
    if (bar.size() > kMostForEachBar) bar.pop_back();
  }

  const Selection* selection_;
  std::array<std::vector<Wait>, 64> by_power_;
};

}  // namespace

Result<std::vector<Wait>> find_wait_examples(const store::TraceFile& file, const Selection& selection) {
  WaitExamples examples(selection);
  const ChunkSpan span = chunks_from(file, selection.window.start);
  TRY(replay_in_parallel(file, span, worthwhile_workers(file, span), examples));
  return examples.all();
}

}  // namespace schedwhy
