#include "record/watch/server_feed.hpp"

#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "query/live_requirements.hpp"
#include "record/recent_trace.hpp"
#include "record/session/session.hpp"
#include "sys/channel.hpp"
#include "sys/privileges.hpp"

namespace schedwhy {
namespace {

constexpr std::string_view kLastTraceFile = "last";
// The server reads each file whole, so these two bound its load.
constexpr std::size_t kLargestServedTrace = 16 << 20;
constexpr Nanos kSendPeriod = 400 * kMillisecond;

[[noreturn]] void run_server(const ServerPlan& plan, const Channel& channel, const MessageSink& tell) {
  std::signal(SIGINT, SIG_IGN);
  if (const Result<> dropped = drop_privileges(); !dropped) {
    tell(dropped.error().message);
    _exit(1);
  }
  plan.serve([&channel]() -> std::optional<RecentTraceFile> {
    while (std::optional<Channel::Message> message = channel.receive()) {
      if (!message->files.empty())
        return RecentTraceFile{std::move(message->files.front()), message->bytes == kLastTraceFile};
    }
    return std::nullopt;
  });
  _exit(0);
}

class TraceFileSender final : public Consumer {
 public:
  TraceFileSender(const Channel& channel, Nanos span) : channel_(channel), span_(span) {}

  Result<> start(const TraceInfo& info) override {
    TRY(require_live_timeline(info));
    recent_.emplace(info, RecentTrace::Limits{span_, kLargestServedTrace});
    return Ok{};
  }

  Result<> add(const Batch& batch) override {
    recent_->add(batch);
    return Ok{};
  }

  Result<> after_poll() override {
    if (monotonic_now() < next_) return Ok{};
    next_ = monotonic_now() + kSendPeriod;
    return send(false);
  }

  void set_end(Nanos end) override { recent_->set_end(end); }
  Result<> finish() override { return send(true); }

 private:
  Result<> send(bool is_last) {
    const Descriptor file(memfd_create("schedwhy", MFD_CLOEXEC));
    if (!file || !recent_->write_to(file.get())) return system_error("Cannot keep the capture in memory");
    // If the server is still busy with an earlier file, this one is skipped.
    if (!channel_.send(is_last ? kLastTraceFile : "more", std::array{file.get()}, MSG_DONTWAIT) &&
        errno != EAGAIN)
      return Error{"The viewer's server has ended."};
    return Ok{};
  }

  const Channel& channel_;
  Nanos span_;
  std::optional<RecentTrace> recent_;
  Nanos next_ = 0;
};

Result<int> feed_server(const SessionOptions& options, const ServerPlan& plan, const Channel& channel) {
  const std::unique_ptr<Session> session = TRY(Session::prepare(options));
  TraceFileSender sender(channel, plan.span);
  TRY(session->start(sender));
  plan.on_ready();
  const Result<> outcome = session->run();
  if (outcome && !session->interrupted()) {
    options.tell("The capture has ended. The page keeps its last part until Ctrl-C.");
    session->wait_until([] { return false; }, 0);
  }
  return session->conclude(outcome);
}

}  // namespace

Result<int> capture_for_server(SessionOptions options, const ServerPlan& plan) {
  options.reuse_ids_after = RecentTrace::id_reuse_delay(plan.span);
  // The fork comes before any source is open, so that the server inherits no access to the kernel's events.
  const auto [server, ours] =
      TRY(Channel::fork("Cannot start the viewer's server",
                        [&](const Channel& theirs) { run_server(plan, theirs, options.tell); }));
  // Each file that waits in the socket holds its memory, so the socket gets the smallest buffer.
  const int least = 1;
  setsockopt(ours.fd(), SOL_SOCKET, SO_SNDBUF, &least, sizeof least);
  plan.on_forked();
  Result<int> status = feed_server(options, plan, ours);
  kill(server, SIGKILL);
  waitpid(server, nullptr, 0);
  return status;
}

}  // namespace schedwhy
