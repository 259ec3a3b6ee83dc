#include <csignal>
#include <cstring>

#include "base/strings.hpp"
#include "record/privileged/capture.hpp"
#include "record/privileged/deputy.hpp"
#include "record/session/signals.hpp"
#include "store/schema.hpp"
#include "store/stack_blocks.hpp"
#include "sys/short_steps.hpp"

namespace schedwhy {
namespace {

// Both ends are one program, so arrays of plain values travel as they are.
struct PackedBatch {
  std::string_view events;
  std::vector<ThreadNote> notes;
  Nanos watermark = 0;
  std::int64_t late_events = 0;
  std::vector<std::string> texts;
  std::string_view values;
  std::vector<std::string> stack_pieces;
  bool skips_pauses = false;
};

}  // namespace
}  // namespace schedwhy

template <>
struct schedwhy::store::Fields<schedwhy::PackedBatch> {
  static void each(auto& m, auto field) {
    field(1, m.events);
    field(2, m.notes);
    field(3, m.watermark);
    field(4, m.late_events);
    field(5, m.texts);
    field(6, m.values);
    field(7, m.stack_pieces);
    field(8, m.skips_pauses);
  }
};

namespace schedwhy {
namespace {

// This is the first byte of a request. A decimal number follows it.
enum class DeputyRequest : char {
  open,
  start,
  take_command,
  poll,
  stop,
  take_warnings,
  signal_command,
  close
};

using PackedTexts = store::List<std::string>;

template <class T>
std::string_view bytes_of(const std::vector<T>& items) {
  return {reinterpret_cast<const char*>(items.data()), items.size() * sizeof(T)};
}

template <class T>
void unpack_array(std::vector<T>& items, std::string_view bytes) {
  static_assert(std::is_trivially_copyable_v<T>);
  items.resize(bytes.size() / sizeof(T));
  if (!items.empty()) std::memcpy(items.data(), bytes.data(), items.size() * sizeof(T));
}

// Runs in the deputy, as root, and answers the requests of CaptureInDeputy.
class CaptureDeputy {
 public:
  CaptureDeputy(const SessionOptions& session, const CaptureOptions& options,
                const Worker::Requests& requests)
      : session_(session), options_(options), requests_(requests) {}

  void run() {
    constexpr Nanos kIdleTimeout = 3600 * kSecond;  // any will do: a request or a signal ends the wait
    Result<Signals> signals = Signals::take_over();
    const Worker::Work work = [this](std::string_view request) -> Result<Worker::Answer> {
      if (request.empty()) return refusal();
      return Worker::Answer{TRY(answer(static_cast<DeputyRequest>(request.front()),
                                       parse_number<int>(request.substr(1)).value_or(0)))};
    };
    for (pollfd asked{requests_.fd(), POLLIN, 0}; signals;) {
      signals->wait(kIdleTimeout, {&asked, 1});
      if (capture_) capture_->serve_command();
      if (asked.revents != 0 && !requests_.answer_next(work)) return;
    }
  }

 private:
  // The stages only go forward. The asking process gives up root before its first poll, so from then on it
  // cannot open a source or name another command.
  enum class Stage : std::uint8_t { none, open, started, running, stopped, closed };

  static Error refusal() { return {"The process that captures was asked something out of turn.", EPERM}; }

  Result<> advance(Stage earliest, Stage latest, Stage next) {
    if (stage_ < earliest || stage_ > latest) return refusal();
    stage_ = next;
    return Ok{};
  }

  Result<std::string> answer(DeputyRequest request, int number) {
    if (request != DeputyRequest::open && !capture_) return refusal();
    switch (request) {
      case DeputyRequest::open:
        TRY(advance(Stage::none, Stage::none, Stage::open));
        capture_ = TRY(open_capture(session_, options_, false));
        return pace();
      case DeputyRequest::start:
        TRY(advance(Stage::open, Stage::open, Stage::started));
        return store::encode(TRY(capture_->start()));
      case DeputyRequest::take_command:
        if (session_.command.empty()) return refusal();
        TRY(advance(Stage::started, Stage::started, Stage::running));
        TRY(capture_->take_command(number));
        break;
      case DeputyRequest::poll:
        TRY(advance(Stage::started, Stage::running, Stage::running));
        TRY(capture_->poll([this](const Batch& batch) { return pass_on(batch); }));
        return pace();
      case DeputyRequest::stop:
        TRY(advance(Stage::started, Stage::running, Stage::stopped));
        TRY(capture_->stop([this](const Batch& batch) { return pass_on(batch); }));
        // The last names are read after the last events.
        TRY(pass_on(Batch(last_)));
        return pace();
      case DeputyRequest::take_warnings:
        TRY(advance(Stage::started, Stage::stopped, stage_));
        return store::encode(PackedTexts{capture_->take_warnings()});
      case DeputyRequest::signal_command:
        if (!Signals::Received{number}.asks_to_stop()) return refusal();
        capture_->signal_command(number);
        break;
      case DeputyRequest::close:
        stage_ = Stage::closed;
        capture_->close();
        break;
    }
    return std::string();
  }

  std::string pace() const { return std::string(bytes_of(std::vector{capture_->pace()})); }

  Result<> pass_on(const Batch& batch) {
    std::vector<std::string> pieces;
    for (std::string piece; batch.stacks && !(piece = stacks_.next(*batch.stacks)).empty();)
      pieces.push_back(std::exchange(piece, {}));
    requests_.send_part(
        store::encode(PackedBatch{bytes_of(batch.events), batch.notes, batch.watermark, batch.late_events,
                                  batch.texts, bytes_of(batch.values), std::move(pieces), skips_pauses()}));
    last_ = {};
    last_.watermark = batch.watermark;
    last_.stacks = batch.stacks;
    return Ok{};
  }

  const SessionOptions& session_;
  const CaptureOptions& options_;
  const Worker::Requests& requests_;
  Stage stage_ = Stage::none;
  std::unique_ptr<Capture> capture_;
  store::StackBlockWriter stacks_;
  Batch last_;  // without its events
};

class CaptureInDeputy final : public Capture {
 public:
  explicit CaptureInDeputy(Worker deputy) : deputy_(std::move(deputy)) {}

  Result<> open() { return take_batches(DeputyRequest::open, {}); }

  Result<TraceInfo> start() override {
    TraceInfo info;
    if (!store::decode(TRY(ask(DeputyRequest::start)).bytes, info)) return garbled();
    steps_.emplace();
    return info;
  }
  Result<> poll(const BatchSink& sink) override { return take_batches(DeputyRequest::poll, sink); }
  Result<> stop(const BatchSink& sink) override { return take_batches(DeputyRequest::stop, sink); }
  Pace pace() const override { return pace_.front(); }

  // If the deputy has gone, the next poll says so.
  std::vector<std::string> take_warnings() override {
    const Result<Worker::Answer> answer = ask(DeputyRequest::take_warnings);
    PackedTexts warnings;
    return answer && store::decode(answer->bytes, warnings) ? warnings.items : std::vector<std::string>();
  }

  Result<> take_command(pid_t pid) override {
    command_ = pid;
    TRY(ask(DeputyRequest::take_command, pid));
    return Ok{};
  }
  void serve_command() override {}
  void signal_command(int number) override {
    if (!ask(DeputyRequest::signal_command, number) && command_ != 0) kill(command_, number);
  }
  void close() override {
    steps_.reset();
    (void)ask(DeputyRequest::close);
  }

 private:
  static Error garbled() { return {"The process that captures has sent what cannot be read.", EBADMSG}; }

  Result<Worker::Answer> ask(DeputyRequest request, int number = 0,
                             const Worker::OnPart& on_part = {}) const {
    return deputy_.ask(static_cast<char>(request) + std::to_string(number), on_part);
  }

  Result<> take_batches(DeputyRequest request, const BatchSink& sink) {
    Result<> taken = Ok{};
    const Worker::Answer answer = TRY(ask(request, 0, [&](std::string_view part) {
      if (taken) taken = unpack(part) ? sink(batch_) : garbled();
    }));
    if (answer.bytes.size() != sizeof(Pace)) return garbled();
    unpack_array(pace_, answer.bytes);
    return taken;
  }

  bool unpack(std::string_view bytes) {
    PackedBatch packed;
    if (!store::decode(bytes, packed)) return false;
    skip_pauses(packed.skips_pauses);
    unpack_array(batch_.events, packed.events);
    unpack_array(batch_.values, packed.values);
    batch_.notes = std::move(packed.notes);
    batch_.texts = std::move(packed.texts);
    batch_.watermark = packed.watermark;
    batch_.late_events = packed.late_events;
    if (!packed.stack_pieces.empty()) batch_.stacks = stacks_;
    return std::ranges::all_of(packed.stack_pieces, [this](const std::string& piece) {
      return store::add_stack_piece(piece, *stacks_);
    });
  }

  Worker deputy_;
  std::vector<Pace> pace_{1};
  pid_t command_ = 0;
  Batch batch_;
  std::shared_ptr<StackTable> stacks_ = std::make_shared<StackTable>();
  std::optional<ShortSteps> steps_;
};

}  // namespace

Result<std::unique_ptr<Capture>> open_capture_in_deputy(const SessionOptions& session,
                                                        CaptureOptions options) {
  options.helper_pids = own_pids();
  auto capture =
      std::make_unique<CaptureInDeputy>(TRY(fork_deputy("captures", [&](const Worker::Requests& requests) {
        CaptureDeputy(session, options, requests).run();
      })));
  TRY(capture->open());
  return std::unique_ptr<Capture>(std::move(capture));
}

}  // namespace schedwhy
