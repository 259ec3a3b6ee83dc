#include <csignal>
#include <cstring>

#include "base/strings.hpp"
#include "cli/live/capture.hpp"
#include "cli/live/deputy.hpp"
#include "cli/live/own_priority.hpp"
#include "cli/live/signals.hpp"
#include "store/schema.hpp"

namespace schedwhy::cli {
namespace {

// Both ends are one program, so arrays of plain values travel as they are.
struct PackedBatch {
  std::string_view events;
  std::vector<ThreadNote> notes;
  Nanos watermark = 0;
  std::int64_t late_events = 0;
  std::vector<std::string> texts;
  std::string_view values;
};

}  // namespace
}  // namespace schedwhy::cli

template <>
struct schedwhy::store::Fields<schedwhy::cli::PackedBatch> {
  static void each(auto& m, auto field) {
    field(1, m.events);
    field(2, m.notes);
    field(3, m.watermark);
    field(4, m.late_events);
    field(5, m.texts);
    field(6, m.values);
  }
};

namespace schedwhy::cli {
namespace {

// The first byte of a request. A number follows.
enum class Request : char { open, start, take_command, poll, stop, take_warnings, signal_command, close };

using Texts = store::List<std::string>;

template <class T>
std::string_view bytes_of(const std::vector<T>& items) {
  return {reinterpret_cast<const char*>(items.data()), items.size() * sizeof(T)};
}

template <class T>
void fill(std::vector<T>& items, std::string_view bytes) {
  static_assert(std::is_trivially_copyable_v<T>);
  items.resize(bytes.size() / sizeof(T));
  if (!items.empty()) std::memcpy(items.data(), bytes.data(), items.size() * sizeof(T));
}

class Deputy {
 public:
  Deputy(const LiveOptions& live, const CaptureOptions& options, const Worker::Requests& requests)
      : live_(live), options_(options), requests_(requests) {}

  void run() {
    Result<Signals> signals = Signals::take_over();
    const Worker::Work work = [this](std::string_view request) -> Result<Worker::Answer> {
      if (request.empty()) return refusal();
      return Worker::Answer{TRY(
          answer(static_cast<Request>(request.front()), parse_number<int>(request.substr(1)).value_or(0)))};
    };
    for (pollfd asked{requests_.fd(), POLLIN, 0}; signals;) {
      signals->wait(3600 * kSecond, {&asked, 1});
      if (capture_) capture_->serve_command();
      if (asked.revents != 0 && !requests_.answer_next(work)) return;
    }
  }

 private:
  // In their order. The asker gives up root before its first poll, and cannot go back to an earlier one.
  enum class Stage : std::uint8_t { none, open, started, running, stopped, closed };

  static Error refusal() { return {"The process that captures was asked something out of turn.", EPERM}; }

  Result<> advance(Stage earliest, Stage latest, Stage next) {
    if (stage_ < earliest || stage_ > latest) return refusal();
    stage_ = next;
    return Ok{};
  }

  Result<std::string> answer(Request request, int number) {
    if (request != Request::open && !capture_) return refusal();
    switch (request) {
      case Request::open:
        TRY(advance(Stage::none, Stage::none, Stage::open));
        capture_ = TRY(open_capture(live_, options_, false));
        return pace();
      case Request::start:
        TRY(advance(Stage::open, Stage::open, Stage::started));
        return store::encode(TRY(capture_->start()));
      case Request::take_command:
        if (live_.command.empty()) return refusal();
        TRY(advance(Stage::started, Stage::started, Stage::running));
        TRY(capture_->take_command(number));
        break;
      case Request::poll:
        TRY(advance(Stage::started, Stage::running, Stage::running));
        TRY(capture_->poll([this](const Batch& batch) { return pass_on(batch); }));
        priority_.adapt(capture_->pace().backlog);
        return pace();
      case Request::stop:
        TRY(advance(Stage::started, Stage::running, Stage::stopped));
        TRY(capture_->stop([this](const Batch& batch) { return pass_on(batch); }));
        return pace();
      case Request::take_warnings:
        TRY(advance(Stage::started, Stage::stopped, stage_));
        return store::encode(Texts{capture_->take_warnings()});
      case Request::signal_command:
        if (!Signals::Received{number}.asks_to_stop()) return refusal();
        capture_->signal_command(number);
        break;
      case Request::close:
        stage_ = Stage::closed;
        capture_->close();
        break;
    }
    return std::string();
  }

  std::string pace() const { return std::string(bytes_of(std::vector{capture_->pace()})); }

  Result<> pass_on(const Batch& batch) const {
    requests_.send_part(store::encode(PackedBatch{bytes_of(batch.events), batch.notes, batch.watermark,
                                                  batch.late_events, batch.texts, bytes_of(batch.values)}));
    return Ok{};
  }

  const LiveOptions& live_;
  const CaptureOptions& options_;
  const Worker::Requests& requests_;
  OwnPriority priority_;
  Stage stage_ = Stage::none;
  std::unique_ptr<Capture> capture_;
};

class CaptureInDeputy final : public Capture {
 public:
  explicit CaptureInDeputy(Worker deputy) : deputy_(std::move(deputy)) {}

  Result<> open() { return take_batches(Request::open, {}); }

  Result<TraceInfo> start() override {
    TraceInfo info;
    if (!store::decode(TRY(ask(Request::start)).bytes, info)) return garbled();
    return info;
  }
  Result<> poll(const BatchSink& sink) override { return take_batches(Request::poll, sink); }
  Result<> stop(const BatchSink& sink) override { return take_batches(Request::stop, sink); }
  Pace pace() const override { return pace_.front(); }

  // If the deputy has gone, the next poll says so.
  std::vector<std::string> take_warnings() override {
    const Result<Worker::Answer> answer = ask(Request::take_warnings);
    Texts warnings;
    return answer && store::decode(answer->bytes, warnings) ? warnings.items : std::vector<std::string>();
  }

  Result<> take_command(pid_t pid) override {
    command_ = pid;
    TRY(ask(Request::take_command, pid));
    return Ok{};
  }
  void serve_command() override {}
  void signal_command(int number) override {
    if (!ask(Request::signal_command, number) && command_ != 0) kill(command_, number);
  }
  void close() override { (void)ask(Request::close); }

 private:
  static Error garbled() { return {"The process that captures has sent what cannot be read.", EBADMSG}; }

  Result<Worker::Answer> ask(Request request, int number = 0, const Worker::OnPart& on_part = {}) const {
    return deputy_.ask(static_cast<char>(request) + std::to_string(number), on_part);
  }

  Result<> take_batches(Request request, const BatchSink& sink) {
    Result<> taken = Ok{};
    const Worker::Answer answer = TRY(ask(request, 0, [&](std::string_view part) {
      if (taken) taken = unpack(part) ? sink(batch_) : garbled();
    }));
    if (answer.bytes.size() != sizeof(Pace)) return garbled();
    fill(pace_, answer.bytes);
    return taken;
  }

  bool unpack(std::string_view bytes) {
    PackedBatch packed;
    if (!store::decode(bytes, packed)) return false;
    fill(batch_.events, packed.events);
    fill(batch_.values, packed.values);
    batch_.notes = std::move(packed.notes);
    batch_.texts = std::move(packed.texts);
    batch_.watermark = packed.watermark;
    batch_.late_events = packed.late_events;
    return true;
  }

  Worker deputy_;
  std::vector<Pace> pace_{1};
  pid_t command_ = 0;
  Batch batch_;
};

}  // namespace

Result<std::unique_ptr<Capture>> open_capture_in_deputy(const LiveOptions& live, CaptureOptions options) {
  options.fellows = own_pids();
  auto capture = std::make_unique<CaptureInDeputy>(TRY(fork_deputy(
      "captures", [&](const Worker::Requests& requests) { Deputy(live, options, requests).run(); })));
  TRY(capture->open());
  return std::unique_ptr<Capture>(std::move(capture));
}

}  // namespace schedwhy::cli
