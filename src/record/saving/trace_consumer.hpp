#pragma once

#include "record/session/consumer.hpp"
#include "record/session/session_options.hpp"
#include "store/trace_writer.hpp"

namespace schedwhy {

// Writes everything to a trace file.
class TraceConsumer final : public Consumer {
 public:
  // `name` is the file's, for messages. `progress` may be null, and must outlive this.
  TraceConsumer(int fd, std::string name, ProgressDisplay* progress, bool with_index)
      : fd_(fd), name_(std::move(name)), progress_(progress), with_index_(with_index) {}
  TraceConsumer(const TraceConsumer&) = delete;
  ~TraceConsumer() override { erase_progress(); }

  Result<> start(const TraceInfo& info) override;
  Result<> add(const Batch& batch) override;
  Result<> after_poll() override;
  void set_end(Nanos end) override;
  Result<> finish() override;
  void on_warning(const std::string& /*warning*/) override { erase_progress(); }

 private:
  Result<> checked(const Result<>& written);
  void erase_progress();

  int fd_;
  std::string name_;
  ProgressDisplay* progress_;
  bool with_index_;
  Nanos start_ = 0;
  std::optional<TraceWriter> writer_;
};

}  // namespace schedwhy
