#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "capture/probes/request.hpp"
#include "capture/sources.hpp"
#include "event/trace_outline.hpp"

namespace schedwhy {

// Shows the user one line, which may hold untrusted text. A deputy may call its own copy.
using MessageSink = std::function<void(const std::string&)>;

// When a thread has exited, its id is given to another after this long. A capture of days would otherwise
// keep every thread that ever lived. The delay lets late events and held-back notices still find the old
// thread.
constexpr Nanos kIdReuseDelay = 5 * kSecond;

// How to sample stacks. The sampler has a default for each value that is left out.
struct StackSampling {
  std::optional<std::uint32_t> frequency;
  std::optional<std::uint32_t> stack_bytes;  // to copy and unwind; 0 follows frame pointers instead
  Wanted off_core = Wanted::if_possible;
};

// Shows how a recording to a file is getting on.
class ProgressDisplay {
 public:
  virtual ~ProgressDisplay() = default;
  // Called after every poll, so it should skip most calls.
  virtual void update(Nanos start, const EventCounts& counts, std::uint64_t bytes_written) = 0;
  virtual void erase() = 0;
};

// What to capture, and how the session reaches the user.
struct SessionOptions {
  // A command is the target only if nothing else is. Otherwise it just sets the duration.
  bool follows_command() const {
    return !command.empty() && !whole_system && pids.empty() && cgroups.empty();
  }

  std::vector<std::uint32_t> pids;   // the id of a thread stands for its process
  std::vector<std::string> cgroups;  // as /proc/PID/cgroup names them
  std::vector<std::string> command;
  bool whole_system = false;
  Descendants descendants = Descendants::all;
  std::optional<Nanos> duration;
  bool keep_root = false;  // commands run as root, and not as the user who called sudo

  std::string source = "auto";
  std::size_t buffer_bytes = 0;  // for each core; 0 lets the source choose
  bool interrupts = false;
  std::vector<ProbeRequest> probes;
  Wanted trace_marker = Wanted::no;
  std::optional<StackSampling> stacks;
  bool sites = true;               // each wait's call, object and stack
  bool anonymous_objects = false;  // no paths and no peers
  bool names_at_end = false;       // nothing reads the events until the capture has ended
  bool index = false;              // of a recording to a file
  Nanos reuse_ids_after = 0;       // 0 for never
  // If set, it opens the source in the place of `source`, once the targets are known.
  std::function<Result<OpenedSource>(CaptureOptions&)> open_source;
  // If set, it may refuse the source that was opened. Nothing has been recorded or run by then.
  std::function<Result<>(const TraceInfo&)> check_source;

  MessageSink tell;    // must be set
  bool quiet = false;  // only warnings are told
  // If set, it gives the message that says how many existing descendants of `pids` are followed too.
  std::function<std::string(const std::vector<std::uint32_t>& pids, std::int64_t descendants)>
      describe_targets;
  std::shared_ptr<ProgressDisplay> progress;  // may be null
};

// The values that `SessionOptions::source` can have: "auto", and then the sources, best first.
std::vector<std::string> source_choices();

}  // namespace schedwhy
