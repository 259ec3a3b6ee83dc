#pragma once

#include <memory>
#include <string>
#include <vector>

#include "capture/source.hpp"
#include "capture/stream.hpp"

namespace schedwhy {

// Runs beside any source, and adds to its stream what scheduler events do not contain, such as marks or stack
// samples.
class AuxiliarySource {
 public:
  virtual ~AuxiliarySource() = default;

  // Called right after the source has started. It may add to the trace's description.
  virtual Result<> start(TraceInfo& /*info*/) { return Ok{}; }
  // Called with the pid of our child, which is waiting to call exec.
  virtual Result<> follow(std::uint32_t /*pid*/) { return Ok{}; }
  // Called before each poll of the source. An event that it adds must be later than the previous call's `now`
  // minus EventStream::kLag, or it arrives too late to be put in order.
  virtual void poll(Nanos now) = 0;
  // Called with each batch before the batch is delivered.
  virtual void observe(const Batch& /*batch*/) {}
  // Called before the source stops. This is the last chance to add events.
  virtual void stop(Nanos now) { poll(now); }
  // Called after the source has stopped, when slow work can no longer cause lost events.
  virtual void finish() {}

  virtual std::vector<std::string> take_warnings() { return {}; }
};

// Returns null if the options do not ask for this auxiliary source. The stream outlives the result.
using OpenAuxiliarySource = Result<std::unique_ptr<AuxiliarySource>> (*)(EventStream&, const CaptureOptions&);

// Wraps the source and all its auxiliary sources into one Source.
Result<std::unique_ptr<Source>> add_auxiliary_sources(std::unique_ptr<Source> source,
                                                      const CaptureOptions& options);

}  // namespace schedwhy
