#include "capture/sampled/settings_watch.hpp"

#include <map>
#include <set>

#include "capture/proc/rate_limiter.hpp"
#include "sys/cpu_limits.hpp"
#include "sys/machine.hpp"
#include "sys/proc_thread.hpp"

namespace schedwhy {
namespace {

class SettingsWatch final : public AuxiliarySource {
 public:
  explicit SettingsWatch(EventStream& stream) : stream_(stream) {}

  Result<> start(TraceInfo& info) override {
    sees_ = info.sees;
    online_ = info.online;
    whole_system_ = !info.has_targets;
    watching_ = sees_.switches && proc_is_ours();
    if (sees_.other_threads) {
      const RealTimeLimit limit = real_time_limit();
      info.real_time_runtime = limit.runtime;
      info.real_time_period = limit.period;
      for (auto& [number, name] : interrupt_names()) info.interrupts.push_back({number, std::move(name)});
    }
    return Ok{};
  }

  void observe(const Batch& batch) override {
    if (!watching_ || batch.notes.empty()) return;
    for (const Event& event : batch.events) {
      if (!event.has_note()) continue;
      const ThreadInfo& thread = batch.note_of(event).thread;
      if (event.kind == EventKind::exit) {
        threads_.erase(event.thread);
      } else if (is_watched(thread) &&
                 (threads_.size() < kMostPolledThreads || threads_.contains(event.thread))) {
        Watched& watched = threads_[event.thread];
        if (watched.info.affinity != thread.affinity) watched.cpuset_read = false;
        watched.info = thread;
      }
    }
  }

  void poll(Nanos now) override {
    if (watching_ && rate_limiter_.due(now)) rate_limiter_.run(threads_.size(), [&] { stop(now); });
  }

  void stop(Nanos now) override {
    if (!watching_) return;
    const bool check_cgroups = !sees_.settings && now >= next_cgroup_check_;
    if (check_cgroups) next_cgroup_check_ = now + kRecheckPeriod;
    std::set<std::string> groups;
    for (auto entry = threads_.begin(); entry != threads_.end();) {
      const bool lives = sample(entry->second, now, check_cgroups);
      groups.insert(entry->second.info.cgroup);
      entry = lives ? std::next(entry) : threads_.erase(entry);
    }
    sample_quotas(groups, now);
  }

 private:
  // How often a thread's cgroup, and the quota of a group that had none, are read again.
  static constexpr Nanos kRecheckPeriod = kSecond;

  struct Watched {
    ThreadInfo info;
    bool cpuset_read = false;
    bool cgroup_read = false;
  };
  struct Group {
    std::optional<CpuQuota> quota;
    Nanos read_at = 0;
  };

  bool is_watched(const ThreadInfo& thread) const {
    return thread.tid != 0 && !thread.kernel && (thread.target || whole_system_);
  }

  // Returns false once the thread has gone.
  bool sample(Watched& watched, Nanos now, bool check_cgroup) {
    ThreadInfo seen = watched.info;
    if (!sees_.settings) {
      seen.affinity = affinity_of(seen.tid);
      if (seen.affinity.empty()) return false;
      // A new thread is often moved to another cgroup right away, so its cgroup is read at the first sample.
      if (!std::exchange(watched.cgroup_read, true) || check_cgroup) {
        if (std::string cgroup = limits_.cgroup_of(seen.tid); !cgroup.empty())
          seen.cgroup = std::move(cgroup);
      }
    }
    if (!watched.cpuset_read || seen.affinity != watched.info.affinity) {
      watched.cpuset_read = true;
      if (seen.affinity != online_) seen.cpuset = limits_.cpuset_of(seen.tid);
    }
    if (seen == watched.info) return true;
    watched.info = seen;
    // A source that sees every change may already know a newer affinity and cgroup, so do not overwrite
    // those.
    if (sees_.settings) seen.affinity = {}, seen.cgroup = {};
    stream_.rare.add(now,
                     [now, seen = std::move(seen)](EventBuilder& to) { to.sampled_settings(now, seen); });
    return true;
  }

  // The quota of any group above a thread's own group limits the thread too.
  void sample_quotas(const std::set<std::string>& own_groups, Nanos now) {
    std::map<std::string, Group> before = std::exchange(groups_, {});
    for (std::string path : own_groups) {
      for (; !path.empty() && !groups_.contains(path); path = parent_cgroup(path)) {
        const Group& last = before[path];
        // A group without a quota is read less often, because a quota is set far more rarely than it is hit.
        const bool due = last.quota || now - last.read_at >= kRecheckPeriod;
        const Group& group = groups_[path] = due ? Group{limits_.quota_of(path), now} : last;
        if (!group.quota || !last.quota || group.quota->throttled <= last.quota->throttled) continue;
        const QuotaReport report{group.quota->runtime, group.quota->period,
                                 group.quota->throttled - last.quota->throttled, now - last.read_at};
        stream_.rare.add(now, [now, path, report](EventBuilder& to) { to.quota(now, path, report); });
      }
    }
  }

  EventStream& stream_;
  CpuLimits limits_;
  Sight sees_;
  CpuSet online_;
  std::map<ThreadId, Watched> threads_;
  std::map<std::string, Group> groups_;
  ProcRateLimiter rate_limiter_;
  Nanos next_cgroup_check_ = 0;
  bool whole_system_ = false;
  bool watching_ = false;
};

}  // namespace

Result<std::unique_ptr<AuxiliarySource>> open_settings_watch(EventStream& stream,
                                                             const CaptureOptions& /*options*/) {
  return std::unique_ptr<AuxiliarySource>(std::make_unique<SettingsWatch>(stream));
}

}  // namespace schedwhy
