#pragma once

#include <map>
#include <memory>

#include "capture/marks/area.hpp"
#include "capture/marks/listener.hpp"
#include "capture/stream.hpp"

namespace schedwhy {

// A process that makes markers.
struct MarkMaker {
  enum class Standing { unsettled, target, bystander };

  std::uint32_t pid = 0;
  std::uint32_t parent = 0;  // 0 unless we can take its word for it
  Standing standing = Standing::unsettled;
  bool shares_our_tids = true;
  std::map<Tid, Nanos> last_marks = {};  // by thread, where the source only samples
};

// Puts the markers of targets into the stream. Every program on the machine tells us of its markers, and
// whether a new one is a target shows only when the stream reaches that moment.
class MarkAttribution {
 public:
  MarkAttribution(EventStream& stream, bool has_targets) : stream_(stream), has_targets_(has_targets) {}

  // A source that samples misses short threads, which are then known by their markers alone.
  void set_sampled(bool sampled) { sampled_ = sampled; }

  // `since` is the time of the poll before. After the `last` harvest the process makes no more.
  void add(const std::shared_ptr<MarkMaker>& maker, MarkHarvest harvest, Nanos since, bool last);
  // That of `schedwhy mark`, which is its parent's if that is a target.
  void add_single(const MarkCaller& caller, Nanos trace_start);
  void lose(Nanos time, std::uint32_t count);
  // At the end of each poll.
  void flush();

  // The caller's parent by its own word, if that is no other user's process. Otherwise 0.
  static std::uint32_t credible_parent(const MarkCaller& caller);

 private:
  bool is_target(std::uint32_t pid, Tid own_tid);
  void settle(MarkMaker& maker, Tid own_tid);
  void follow_threads(const std::shared_ptr<MarkMaker>& maker, const MarkHarvest& harvest, Nanos since,
                      bool last);
  void introduce(std::uint32_t pid, Tid tid, Nanos time);

  EventStream& stream_;
  bool has_targets_;
  bool sampled_ = false;
  std::vector<MarkReport> ready_;
};

}  // namespace schedwhy
