#include "record/saving/recording.hpp"

namespace schedwhy {

Error trace_write_failure(const std::string& name, const Error& cause) {
  return {"Cannot write " + name + ": " + cause.message + ". Make room, or choose another place with -o.",
          cause.code};
}

Recording::Recording(std::unique_ptr<Source> source, TraceInfo info, int fd, std::string name)
    : source_(std::move(source)),
      info_(std::move(info)),
      name_(std::move(name)),
      writer_(fd, info_),
      sink_([this](const Batch& batch) { return checked(writer_.add(batch)); }) {}

Result<std::unique_ptr<Recording>> Recording::start(std::unique_ptr<Source> source, int fd,
                                                    std::string name) {
  TraceInfo info = TRY(source->start());
  std::unique_ptr<Recording> recording(
      new Recording(std::move(source), std::move(info), fd, std::move(name)));
  TRY(recording->checked(recording->writer_.open()));
  return recording;
}

Result<> Recording::checked(Result<> written) const {
  if (written) return written;
  return trace_write_failure(name_, written.error());
}

Result<> Recording::poll() { return source_->poll(sink_); }

Result<> Recording::finish(Nanos end) {
  writer_.set_end(std::max({end, writer_.watermark() + 1, info_.start}));
  TRY(source_->stop(sink_));
  return checked(writer_.close());
}

}  // namespace schedwhy
