#pragma once

#include "cli/live/consumer.hpp"
#include "cli/live/progress.hpp"

namespace schedwhy::cli {

// Writes everything to a trace file.
class TraceConsumer final : public Consumer {
 public:
  // `name` is the file's, for messages.
  TraceConsumer(int fd, std::string name, bool shows_progress)
      : fd_(fd), name_(std::move(name)), shows_progress_(shows_progress) {}

  Result<> start(const TraceInfo& info) override;
  void on_command(pid_t /*pid*/) override { beside_command_ = true; }
  Result<> add(const Batch& batch) override;
  Result<> after_poll() override;
  void set_end(Nanos end) override;
  Result<> finish() override;
  void warn(const std::string& warning) override;

 private:
  Result<> checked(const Result<>& written);

  int fd_;
  std::string name_;
  bool shows_progress_;
  bool beside_command_ = false;
  Nanos start_ = 0;
  std::optional<TraceWriter> writer_;
  std::optional<Progress> progress_;
};

}  // namespace schedwhy::cli
