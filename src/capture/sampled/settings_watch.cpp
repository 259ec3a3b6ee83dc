#include "capture/sampled/settings_watch.hpp"

#include <map>
#include <set>

#include "capture/proc/pace.hpp"
#include "sys/cpu_limits.hpp"
#include "sys/machine.hpp"
#include "sys/proc_thread.hpp"

namespace schedwhy {
namespace {

class SettingsWatch final : public Companion {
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

  void see(const Batch& batch) override {
    if (!watching_ || batch.notes.empty()) return;
    for (const Event& event : batch.events) {
      if (!event.has_note()) continue;
      const ThreadInfo& thread = batch.note_of(event).thread;
      if (event.kind == EventKind::exit) {
        threads_.erase(event.thread);
      } else if (is_watched(thread) && (threads_.size() < kMostThreads || threads_.contains(event.thread))) {
        Watched& watched = threads_[event.thread];
        if (watched.info.affinity != thread.affinity) watched.cpuset_read = false;
        watched.info = thread;
      }
    }
  }

  void poll(Nanos now) override {
    if (watching_ && pace_.due(now)) pace_.run(threads_.size(), [&] { stop(now); });
  }

  void stop(Nanos now) override {
    if (!watching_) return;
    const bool check_cgroups = !sees_.settings && now >= next_cgroup_check_;
    if (check_cgroups) next_cgroup_check_ = now + kSecond;
    std::set<std::string> groups;
    for (auto entry = threads_.begin(); entry != threads_.end();) {
      const bool lives = sample(entry->second, now, check_cgroups);
      groups.insert(entry->second.info.cgroup);
      entry = lives ? std::next(entry) : threads_.erase(entry);
    }
    sample_quotas(groups, now);
  }

 private:
  static constexpr std::size_t kMostThreads = 1000;  // a round must not keep us from the buffers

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
      // A new thread is often moved at once.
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
    // A source that sees each change may by now know of a later affinity and cgroup than ours.
    if (sees_.settings) seen.affinity = {}, seen.cgroup = {};
    stream_.rare.add(now,
                     [now, seen = std::move(seen)](EventBuilder& to) { to.sampled_settings(now, seen); });
    return true;
  }

  // A limit on any group above a thread's own holds it too.
  void sample_quotas(const std::set<std::string>& own_groups, Nanos now) {
    std::map<std::string, Group> before = std::exchange(groups_, {});
    for (std::string path : own_groups) {
      for (; !path.empty() && !groups_.contains(path); path = parent_cgroup(path)) {
        const Group& last = before[path];
        // Limits are set far less often than they are hit.
        const bool due = last.quota || now - last.read_at >= kSecond;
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
  Pace pace_;
  Nanos next_cgroup_check_ = 0;
  bool whole_system_ = false;
  bool watching_ = false;
};

}  // namespace

Result<std::unique_ptr<Companion>> open_settings_watch(EventStream& stream,
                                                       const CaptureOptions& /*options*/) {
  return std::unique_ptr<Companion>(std::make_unique<SettingsWatch>(stream));
}

}  // namespace schedwhy
