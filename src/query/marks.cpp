#include "query/marks.hpp"

#include "replay/replay.hpp"

namespace schedwhy {
namespace {

class MarkObserver : public Observer {
 public:
  MarkObserver(const Selection& selection, const std::function<bool(const ShownMark&)>& take)
      : end_(selection.window.end), mark_filter_(selection), take_(take) {}

  void on_event(const Event& event, const Batch& batch) {
    if (const auto mark = mark_filter_.select(event, batch); mark && !stopped_) stopped_ = !take_(*mark);
  }
  bool satisfied(Nanos time) const { return stopped_ || time > end_; }

 private:
  Nanos end_;
  MarkFilter mark_filter_;
  const std::function<bool(const ShownMark&)>& take_;
  bool stopped_ = false;
};

}  // namespace

Result<> for_each_mark(const store::TraceFile& file, const Selection& selection,
                       const std::function<bool(const ShownMark&)>& take) {
  if (file.outline().counts.marks == 0) return Ok{};
  MarkObserver observer(selection, take);
  return replay(file, chunks_from(file, selection.window.start), observer);
}

}  // namespace schedwhy
