#include "query/index.hpp"

#include <unistd.h>

#include "query/each_job.hpp"
#include "query/explain.hpp"
#include "query/stalls/rules.hpp"
#include "query/waits/waits.hpp"
#include "replay/replay.hpp"

namespace schedwhy {
namespace {

// The most wanted come first, since the room may not do for all.
Result<> ask_usual_questions(const store::TraceFile& file) {
  const Selection selection = TRY(select(file.outline(), {}));
  Explanation explanation = TRY(Explanation::ask(file, selection, {}));
  TRY(explanation.for_each_stall([](const Stall& /*stall*/) {}));
  (void)TRY(JobList::ask(file, selection, {.contrasted = JobsQuestion::kLoopsInText}));
  (void)TRY(find_waits(file, selection, {}));
  return Ok{};
}

}  // namespace

std::unique_ptr<Indexer> make_indexer(const TraceInfo& info, IndexLimits limits) {
  return make_part_writer(info, kShortestStall, limits);
}

IndexCompletion::IndexCompletion(const store::TraceFile& file, IndexLimits limits)
    : file_(file),
      limits_(limits),
      is_needed_(file.index() != nullptr && file.outline().complete && file.outline().info.sees.switches &&
                 !file.outline().info.sees.lacks_cores &&
                 events_in(file, {0, file.chunks().size()}) >= limits.events) {
  if (is_needed_) file.index()->collected.emplace();
}

Result<> IndexCompletion::finish(int fd) {
  if (!std::exchange(is_needed_, false)) return Ok{};
  store::Index& index = *file_.index();
  TRY(ask_usual_questions(file_));
  const off_t size = lseek(fd, 0, SEEK_CUR);
  if (size < 0) return system_error("Cannot add the index");
  const auto used = static_cast<double>(index.bytes());
  double room = limits_.share * (static_cast<double>(size) - used) - used;
  for (const store::IndexEntry& entry :
       std::exchange(index.collected, std::nullopt).value_or(std::vector<store::IndexEntry>())) {
    const std::string block = store::make_index_block(entry, index.digest());
    if (static_cast<double>(block.size()) > room || block.size() > store::kMaxBlockSize) continue;
    room -= static_cast<double>(block.size());
    if (const Result<> written = write_all(fd, block); !written)
      return Error{"Cannot add the index: " + written.error().message + ".", written.error().code};
  }
  return Ok{};
}

}  // namespace schedwhy
