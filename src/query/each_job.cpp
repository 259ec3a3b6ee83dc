#include "query/each_job.hpp"

#include <cstring>
#include <mutex>

#include "store/scratch_file.hpp"

namespace schedwhy {
namespace {

static_assert(std::is_trivially_copyable_v<NumberedJob>);

// Each thread's jobs, of which all but the newest wait in a scratch file.
class JobSpool {
 public:
  // From any worker.
  void add(ThreadId thread, const NumberedJob& job) {
    constexpr std::size_t kMostHeld = 100'000;  // about 12 MB
    const std::scoped_lock lock(mutex_);
    if (failure_) return;
    Jobs& jobs = by_thread_[thread];
    jobs.held.append(reinterpret_cast<const char*>(&job), sizeof job);
    ++jobs.count;
    if (++held_ < kMostHeld) return;
    if (const Result<> spilled = spill(); !spilled) failure_ = spilled.error();
  }

  // A loop that starts afresh at its first mark disowns the jobs from before, so only the last ones count.
  Result<> give_last(ThreadId thread, std::int64_t count,
                     const std::function<void(const NumberedJob&)>& take) {
    if (failure_) return store::scratch_write_failure("the jobs", *failure_);
    const Jobs& jobs = by_thread_[thread];
    std::int64_t to_skip = jobs.count - count;
    const auto give = [&](const std::string& bytes) {
      NumberedJob job;
      for (std::size_t at = 0; at + sizeof job <= bytes.size(); at += sizeof job) {
        std::memcpy(static_cast<void*>(&job), &bytes[at], sizeof job);
        if (to_skip-- <= 0) take(job);
      }
    };
    std::string bytes;
    for (const auto& [offset, size] : jobs.spilled) {
      TRY(read_at(scratch_.get(), offset, size, bytes));
      give(bytes);
    }
    give(jobs.held);
    return Ok{};
  }

 private:
  struct Jobs {
    std::vector<std::pair<std::uint64_t, std::size_t>> spilled;  // offsets and sizes in the scratch file
    std::string held;
    std::int64_t count = 0;
  };

  Result<> spill() {
    if (!scratch_) scratch_ = TRY(store::create_scratch_file());
    for (auto& [thread, jobs] : by_thread_) {
      if (jobs.held.empty()) continue;
      TRY(write_all(scratch_.get(), jobs.held));
      jobs.spilled.emplace_back(written_, jobs.held.size());
      written_ += jobs.held.size();
      std::string().swap(jobs.held);
    }
    held_ = 0;
    return Ok{};
  }

  std::mutex mutex_;
  std::unordered_map<ThreadId, Jobs> by_thread_;
  std::size_t held_ = 0;
  Descriptor scratch_;
  std::uint64_t written_ = 0;
  std::optional<Error> failure_;
};

}  // namespace

Result<> for_each_job(const store::TraceFile& file, const Selection& selection, const JobOptions& options,
                      const std::function<void(const Loop&, const NumberedJob&)>& take) {
  JobSpool spool;
  const auto keep = [&spool](ThreadId thread, const NumberedJob& job) { spool.add(thread, job); };
  for (const LoopReport& report : TRY(find_jobs(file, selection, options, {.worst = 1, .on_job = keep})))
    TRY(spool.give_last(report.loop.thread, report.count,
                        [&](const NumberedJob& job) { take(report.loop, job); }));
  return Ok{};
}

}  // namespace schedwhy
