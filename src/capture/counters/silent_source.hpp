#pragma once

#include "capture/stream.hpp"

namespace schedwhy {

// A source without events, for a session that only reads counters. It costs the targets nothing.
class SilentSource final : public Source {
 public:
  SilentSource(const CaptureOptions& options, Nanos period) : options_(options), period_(period) {}

  Result<TraceInfo> start() override { return describe_trace("", {}, options_); }
  Result<> follow(std::uint32_t /*pid*/) override { return Ok{}; }
  Result<> poll(const BatchSink& sink) override { return sink({}); }
  Result<> stop(const BatchSink& sink) override { return sink({}); }
  EventStream& stream() override { return stream_; }
  Nanos poll_period() const override { return period_; }

 private:
  CaptureOptions options_;
  Nanos period_;
  EventStream stream_{1, options_};
};

}  // namespace schedwhy
