#include "cli/live/trace_consumer.hpp"

#include "record/recording.hpp"
#include "store/blocks.hpp"
#include "sys/output_file.hpp"

namespace schedwhy::cli {

Result<> TraceConsumer::checked(const Result<>& written) {
  if (written) return written;
  progress_.reset();
  return trace_write_failure(name_, written.error());
}

Result<> TraceConsumer::start(const TraceInfo& info) {
  start_ = info.start;
  return checked(writer_.emplace(fd_, info).open());
}

Result<> TraceConsumer::add(const Batch& batch) {
  // Writing on would ruin the other process's file too.
  if (Result<> alone = check_sole_writer(fd_, name_, store::kSignature); !alone) {
    progress_.reset();
    return alone;
  }
  return checked(writer_->add(batch));
}

Result<> TraceConsumer::after_poll() {
  if (!shows_progress_) return Ok{};
  if (!progress_) progress_.emplace(beside_command_);
  progress_->update(start_, *writer_);
  return Ok{};
}

void TraceConsumer::set_end(Nanos end) {
  progress_.reset();
  writer_->set_end(end);
}

Result<> TraceConsumer::finish() {
  TRY(check_sole_writer(fd_, name_, store::kSignature));
  return checked(writer_->close());
}

void TraceConsumer::warn(const std::string& warning) {
  if (progress_) progress_->erase();
  say(warning);
}

}  // namespace schedwhy::cli
