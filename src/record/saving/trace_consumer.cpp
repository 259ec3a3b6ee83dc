#include "record/saving/trace_consumer.hpp"

#include "query/index.hpp"
#include "record/saving/recording.hpp"
#include "store/blocks.hpp"
#include "sys/output_file.hpp"

namespace schedwhy {

Result<> TraceConsumer::checked(const Result<>& written) {
  if (written) return written;
  erase_progress();
  return trace_write_failure(name_, written.error());
}

Result<> TraceConsumer::start(const TraceInfo& info) {
  start_ = info.start;
  TraceWriter& writer = writer_.emplace(fd_, info);
  if (with_index_) writer.set_indexer(make_indexer(info));
  return checked(writer.open());
}

Result<> TraceConsumer::add(const Batch& batch) {
  // If another process writes to this file too, going on would ruin its data as well as ours.
  if (Result<> alone = check_sole_writer(fd_, name_, store::kSignature); !alone) {
    erase_progress();
    return alone;
  }
  return checked(writer_->add(batch));
}

Result<> TraceConsumer::after_poll() {
  if (progress_ != nullptr) progress_->update(start_, writer_->counts(), writer_->bytes_written());
  return Ok{};
}

void TraceConsumer::set_end(Nanos end) {
  erase_progress();
  writer_->set_end(end);
}

Result<> TraceConsumer::finish() {
  TRY(check_sole_writer(fd_, name_, store::kSignature));
  return checked(writer_->close());
}

void TraceConsumer::erase_progress() {
  if (progress_ != nullptr) progress_->erase();
}

}  // namespace schedwhy
