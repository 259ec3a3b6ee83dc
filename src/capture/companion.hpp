#pragma once

#include <memory>
#include <string>
#include <vector>

#include "capture/source.hpp"
#include "capture/stream.hpp"

namespace schedwhy {

// Runs beside any source, and adds to its stream what the scheduler's events do not tell.
class Companion {
 public:
  virtual ~Companion() = default;

  // Right after the source has started. It may add to what the trace says of itself.
  virtual Result<> start(TraceInfo& /*info*/) { return Ok{}; }
  // Our child, which is waiting to call exec.
  virtual Result<> follow(std::uint32_t /*pid*/) { return Ok{}; }
  // Before each poll of the source. What it adds is in time if it is younger than the last call's `now` less
  // EventStream::kLag.
  virtual void poll(Nanos now) = 0;
  // Each batch, on its way out.
  virtual void see(const Batch& /*batch*/) {}
  // Before the source stops: the last chance to add anything.
  virtual void stop(Nanos now) { poll(now); }
  // After the source has stopped, when slow work loses no events.
  virtual void finish() {}

  virtual std::vector<std::string> take_warnings() { return {}; }
};

// Null where the options do not ask for it. The stream outlives it.
using OpenCompanion = Result<std::unique_ptr<Companion>> (*)(EventStream&, const CaptureOptions&);

// The source with all its companions, as one.
Result<std::unique_ptr<Source>> add_companions(std::unique_ptr<Source> source, const CaptureOptions& options);

}  // namespace schedwhy
