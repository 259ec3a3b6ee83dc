#include "query/each_job.hpp"

#include <cstring>
#include <map>
#include <mutex>

#include "query/slow_jobs/job_hardware.hpp"
#include "store/scratch_file.hpp"

namespace schedwhy {

static_assert(std::is_trivially_copyable_v<NumberedJob>);

// Holds each loop's jobs. All but the newest wait in a scratch file.
class JobList::Spool {
 public:
  // Any worker may call this.
  void add(const NumberedJob& job) {
    constexpr std::size_t kMostHeld = 100'000;  // about 16 MB
    const std::scoped_lock lock(mutex_);
    if (failure_) return;
    by_loop_[job.job.loop_key()].held.append(reinterpret_cast<const char*>(&job), sizeof job);
    if (++held_ < kMostHeld) return;
    if (const Result<> spilled = spill(); !spilled) failure_ = spilled.error();
  }

  Result<> status() const {
    if (failure_) return store::scratch_write_failure("the jobs", *failure_);
    return Ok{};
  }

  // Hands over the jobs that these threads have in their loop of this index, in the order of their releases.
  Result<> give(std::span<const ThreadId> threads, std::uint8_t index,
                const std::function<void(const NumberedJob&)>& take) {
    std::vector<Cursor> cursors;
    std::vector<Cursor*> heap;
    cursors.reserve(threads.size());
    for (const ThreadId thread : threads) {
      Cursor& cursor = cursors.emplace_back();
      cursor.jobs = &by_loop_[{thread, index}];
      if (TRY(advance(cursor))) heap.push_back(&cursor);
    }
    const auto release = [](const Cursor* one) {
      return std::pair(one->job.job.release, one->job.job.thread);
    };
    std::ranges::make_heap(heap, std::greater(), release);
    while (!heap.empty()) {
      std::ranges::pop_heap(heap, std::greater(), release);
      take(heap.back()->job);
      if (TRY(advance(*heap.back()))) {
        std::ranges::push_heap(heap, std::greater(), release);
      } else {
        heap.pop_back();
      }
    }
    return Ok{};
  }

 private:
  struct Jobs {
    std::vector<std::pair<std::uint64_t, std::size_t>> spilled;  // offsets and sizes in the scratch file
    std::string held;
  };
  // A place in the jobs of one loop.
  struct Cursor {
    const Jobs* jobs = nullptr;
    std::size_t next_part = 0;  // of `spilled`, and then `held`
    std::string bytes = {};
    std::size_t at = 0;
    NumberedJob job = {};
  };

  // Returns false after the last job.
  Result<bool> advance(Cursor& cursor) const {
    const auto& spilled = cursor.jobs->spilled;
    for (; cursor.at == cursor.bytes.size(); ++cursor.next_part, cursor.at = 0) {
      if (cursor.next_part > spilled.size()) return false;
      if (cursor.next_part == spilled.size()) {
        cursor.bytes = cursor.jobs->held;
      } else {
        TRY(read_at(scratch_.get(), spilled[cursor.next_part].first, spilled[cursor.next_part].second,
                    cursor.bytes));
      }
    }
    std::memcpy(static_cast<void*>(&cursor.job), &cursor.bytes[cursor.at], sizeof cursor.job);
    cursor.at += sizeof cursor.job;
    return true;
  }

  Result<> spill() {
    if (!scratch_) scratch_ = TRY(store::create_scratch_file());
    for (auto& [loop, jobs] : by_loop_) {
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
  std::map<LoopKey, Jobs> by_loop_;
  std::size_t held_ = 0;
  Descriptor scratch_;
  std::uint64_t written_ = 0;
  std::optional<Error> failure_;
};

Result<JobList> JobList::ask(const store::TraceFile& file, const Selection& selection,
                             const JobsQuestion& question) {
  JobList list;
  list.spool_ = std::make_shared<Spool>();
  const bool shows_all = question.worst == 0;
  LoopReports::Keep keep{
      .worst = std::max(question.worst, question.contrasted > 0 ? LoopProfile::kMostSlowJobs : 1),
      .scope = question.scope};
  if (question.every_job || shows_all) {
    keep.on_job = [&spool = *list.spool_, &question](ThreadId /*thread*/, const NumberedJob& job) {
      if (!question.only_missed || job.job.missed() == true) spool.add(job);
    };
  }
  list.loops_ = TRY(find_jobs(file, selection, question.jobs, keep));
  TRY(list.spool_->status());
  TRY(list.contrast(file, question.contrasted));

  std::vector<std::uint8_t> has_no_loop = selection.threads;
  for (LoopReport& report : list.loops_) {
    has_no_loop[report.loop.thread] = 0;
    for (const ThreadId id : report.pool) has_no_loop[id] = 0;
    std::vector<NumberedJob>& worst = report.worst;
    worst.resize(std::min(worst.size(), question.worst));
    if (question.only_missed)
      std::erase_if(worst, [](const NumberedJob& one) { return one.job.missed() != true; });
    if (!shows_all) continue;
    TRY(list.for_each_job(report, [&worst](const NumberedJob& one) { worst.push_back(one); }));
    std::ranges::stable_sort(worst, is_worse);
  }
  for (ThreadId id = kFirstThread; id < has_no_loop.size(); ++id) {
    if (has_no_loop[id] != 0) list.threads_without_loop_.push_back(id);
  }
  return list;
}

Result<> JobList::contrast(const store::TraceFile& file, std::size_t most_loops) {
  const std::span<const LoopReport> loops = std::span(loops_).first(std::min(most_loops, loops_.size()));
  const std::vector<std::optional<LoopProfile>> profiles = TRY(profile_loops(file, loops));
  for (std::size_t place = 0; place < loops.size(); ++place) {
    const Loop& loop = loops[place].loop;
    const std::optional<LoopProfile>& profile = profiles[place];
    if (!profile) continue;
    JobContrast contrast = contrast_jobs(profile->slowest, profile->median);
    if (contrast.is_notable()) contrast.hardware = TRY(hardware_of_slowest_job(file, loops[place]));
    slow_jobs_.emplace(LoopKey(loop.thread, loop.index), std::move(contrast));
  }
  return Ok{};
}

const JobContrast* JobList::slow_jobs_of(const LoopReport& loop) const {
  const auto found = slow_jobs_.find({loop.loop.thread, loop.loop.index});
  return found == slow_jobs_.end() ? nullptr : &found->second;
}

Result<> JobList::for_each_job(const LoopReport& loop,
                               const std::function<void(const NumberedJob&)>& take) const {
  return spool_->give(loop.pool.empty() ? std::span<const ThreadId>(&loop.loop.thread, 1) : loop.pool,
                      loop.loop.index, take);
}

Result<> for_each_job(const store::TraceFile& file, const Selection& selection, const JobOptions& options,
                      const std::function<void(const Loop&, const NumberedJob&)>& take,
                      LoopReports::Scope scope) {
  const JobList list =
      TRY(JobList::ask(file, selection, {.jobs = options, .every_job = true, .scope = scope}));
  for (const LoopReport& report : list.loops())
    TRY(list.for_each_job(report, [&](const NumberedJob& job) { take(report.loop, job); }));
  return Ok{};
}

}  // namespace schedwhy
