#include "query/each_job.hpp"

#include <cstring>
#include <mutex>
#include <unordered_map>

#include "store/scratch_file.hpp"

namespace schedwhy {

static_assert(std::is_trivially_copyable_v<NumberedJob>);

// Holds each thread's jobs. All but the newest wait in a scratch file.
class JobList::Spool {
 public:
  // Any worker may call this.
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

  Result<> status() const {
    if (failure_) return store::scratch_write_failure("the jobs", *failure_);
    return Ok{};
  }

  // A loop starts afresh at its first mark. The jobs that were inferred before it no longer count, so only
  // the last `count` are handed over.
  Result<> give_last(ThreadId thread, std::int64_t count,
                     const std::function<void(const NumberedJob&)>& take) {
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

Result<JobList> JobList::ask(const store::TraceFile& file, const Selection& selection,
                             const JobsQuestion& question) {
  JobList list;
  list.spool_ = std::make_shared<Spool>();
  LoopReports::Keep keep{.worst = std::max<std::size_t>(question.worst, 1), .all = question.worst == 0};
  if (question.every_job)
    keep.on_job = [&spool = *list.spool_](ThreadId thread, const NumberedJob& job) {
      spool.add(thread, job);
    };
  list.loops_ = TRY(find_jobs(file, selection, question.jobs, std::move(keep)));
  TRY(list.spool_->status());

  std::vector<std::uint8_t> has_no_loop = selection.threads;
  for (LoopReport& report : list.loops_) {
    has_no_loop[report.loop.thread] = 0;
    if (question.worst != 0) continue;
    report.worst = std::exchange(report.jobs, {});
    std::ranges::stable_sort(report.worst, std::greater(),
                             [](const NumberedJob& one) { return one.job.response(); });
  }
  for (ThreadId id = kFirstThread; id < has_no_loop.size(); ++id) {
    if (has_no_loop[id] != 0) list.threads_without_loop_.push_back(id);
  }
  return list;
}

Result<> JobList::for_each_job(const LoopReport& loop,
                               const std::function<void(const NumberedJob&)>& take) const {
  return spool_->give_last(loop.loop.thread, loop.count, take);
}

Result<> for_each_job(const store::TraceFile& file, const Selection& selection, const JobOptions& options,
                      const std::function<void(const Loop&, const NumberedJob&)>& take) {
  const JobList list = TRY(JobList::ask(file, selection, {.jobs = options, .every_job = true}));
  for (const LoopReport& report : list.loops())
    TRY(list.for_each_job(report, [&](const NumberedJob& job) { take(report.loop, job); }));
  return Ok{};
}

}  // namespace schedwhy
