#pragma once

#include <map>
#include <memory>

#include "capture/marks/area.hpp"
#include "capture/marks/listener.hpp"
#include "capture/stream.hpp"

namespace schedwhy {

// A process that writes markers.
struct MarkWriter {
  enum class Role { undecided, target, other };

  std::uint32_t pid = 0;
  std::uint32_t parent = 0;  // 0 unless its claim is credible
  Role role = Role::undecided;
  bool shares_our_tids = true;
  // The time of each thread's last marker. It is kept only under a source that samples.
  std::map<Tid, Nanos> last_marks = {};
};

// Puts the markers of targets into the stream. Every program on the machine announces its markers to us, and
// whether a new process is a target is known only when the stream has reached that moment.
class MarkAttribution {
 public:
  MarkAttribution(EventStream& stream, bool has_targets) : stream_(stream), has_targets_(has_targets) {}

  // A source that samples misses short-lived threads. Their markers are then the only sign of them.
  void set_sampled(bool sampled) { sampled_ = sampled; }

  // `since` is the time of the previous poll. `last` means that the process will write no more markers.
  void add(const std::shared_ptr<MarkWriter>& writer, MarkBatch batch, Nanos since, bool last);
  // Adds the one marker of a `schedwhy mark` command. It belongs to the command's parent if that is a target.
  void add_single(const MarkClient& client, Nanos trace_start);
  void lose(Nanos time, std::uint32_t count);
  // Call this at the end of each poll.
  void flush();

  // Returns the parent that the client claims to have, or 0 if that could be another user's process.
  static std::uint32_t credible_parent(const MarkClient& client);

 private:
  bool is_target(std::uint32_t pid, Tid own_tid);
  void decide_role(MarkWriter& writer, Tid own_tid);
  void follow_threads(const std::shared_ptr<MarkWriter>& writer, const MarkBatch& batch, Nanos since,
                      bool last);
  void introduce(std::uint32_t pid, Tid tid, Nanos time);

  EventStream& stream_;
  bool has_targets_;
  bool sampled_ = false;
  std::vector<MarkReport> ready_;
};

}  // namespace schedwhy
