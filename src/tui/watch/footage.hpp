#pragma once

#include "tui/watch/loop_log.hpp"
#include "tui/watch/picture.hpp"

namespace schedwhy::tui {

// What the watch view looks at: a running capture, or a file.
class Footage {
 public:
  enum class Motion { live, paused, ended, recorded };

  virtual ~Footage() = default;

  virtual Motion motion() const = 0;
  // A pause holds on to all that can be shown, however long it lasts.
  virtual void set_paused(bool /*paused*/) {}

  virtual const TraceOutline& trace() const = 0;
  // The part of the trace that can be shown.
  virtual TimeRange available() const = 0;
  virtual const StallLog& stalls() const = 0;
  virtual const LoopLog& loops() const = 0;
  virtual StallLimit stall_limit() const = 0;

  // It lasts until the next such call, or a pause begins or ends.
  virtual Result<Picture*> picture(const Grid& grid, const ThreadChoice& choice) = 0;
  virtual Result<StallText> explain(const FeedItem& stall) = 0;
  // Returns what to tell the user.
  virtual Result<std::string> save(const std::string& /*path*/) {
    return Error{"This is a saved trace already."};
  }
};

}  // namespace schedwhy::tui
