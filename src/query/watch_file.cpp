#include "query/watch_file.hpp"

#include "analysis/waits/run_watch.hpp"
#include "replay/replay.hpp"

namespace schedwhy {
namespace {

template <class Watch>
struct Interruptible : Watch {
  using Watch::Watch;
  bool satisfied(Nanos time) const { return time > this->selection_.window.end || enough(); }

  std::function<bool()> enough;
};

template <class Watch>
Result<> run(const store::TraceFile& file, Nanos from, Interruptible<Watch> watch,
             const std::function<bool()>& satisfied) {
  watch.enough = satisfied;
  Replay<Interruptible<Watch>> pass(file, watch);
  watch.follow(pass.tracker().threads, pass.tracker().cores);
  TRY(pass.run(chunks_from(file, from)));
  if (!satisfied()) watch.finish(file.outline().range.end);
  return Ok{};
}

}  // namespace

Result<> watch_file(const store::TraceFile& file, const Selection& selection,
                    const std::optional<QueueWatch::Options>& queued, const NoticeSink& sink,
                    const std::function<bool()>& satisfied) {
  const TraceOutline& trace = file.outline();
  const Nanos from = selection.window.start;
  if (queued) return run(file, from, Interruptible<QueueWatch>(trace, selection, *queued, sink), satisfied);
  return run(file, from, Interruptible<RunWatch>(trace, selection, sink), satisfied);
}

}  // namespace schedwhy
