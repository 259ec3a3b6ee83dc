#include "cli/view/live_view.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "record/recent_trace.hpp"
#include "sys/channel.hpp"
#include "sys/privileges.hpp"
#include "web/routes.hpp"

namespace schedwhy::cli {
namespace {

constexpr std::string_view kLast = "last";

// It ends when the channel does.
[[noreturn]] void serve(const LiveView& view, const ViewAddress& address, const Channel& channel) {
  std::signal(SIGINT, SIG_IGN);
  if (const Result<> dropped = drop_privileges(); !dropped) {
    say(dropped.error().message);
    _exit(1);
  }
  const std::vector<std::string>& command = view.live.command;
  web::LiveModelProvider models(
      view.filter, view.jobs, command.empty() ? "Live capture" : fmt::format("{}", fmt::join(command, " ")));
  web::Routes routes(models, address.listener.is_loopback(), address.token, address.ticket);
  std::thread([&] {
    address.listener.serve([&](const web::HttpRequest& request) { return routes.answer(request); });
  }).detach();
  while (std::optional<Channel::Message> message = channel.receive()) {
    if (!message->files.empty()) models.offer(std::move(message->files.front()), message->bytes == kLast);
  }
  _exit(0);
}

class Sender final : public Consumer {
 public:
  Sender(const Channel& channel, Nanos span) : channel_(channel), span_(span) {}

  Result<> start(const TraceInfo& info) override {
    if (!info.sees.switches)
      return Error{"The " + info.source + " source only samples totals, so there is no timeline. Use sudo."};
    recent_.emplace(info, RecentTrace::Limits{span_, 16 << 20});
    return Ok{};
  }

  Result<> add(const Batch& batch) override {
    recent_->add(batch);
    return Ok{};
  }

  Result<> after_poll() override {
    if (monotonic_now() < next_) return Ok{};
    next_ = monotonic_now() + 400 * kMillisecond;
    return send(false);
  }

  void set_end(Nanos end) override { recent_->set_end(end); }
  Result<> finish() override { return send(true); }

 private:
  Result<> send(bool is_last) {
    const Descriptor file(memfd_create("schedwhy", MFD_CLOEXEC));
    if (!file || !recent_->write_to(file.get())) return system_error("Cannot keep the capture in memory");
    // A server that is busy gets the next one.
    if (!channel_.send(is_last ? kLast : "more", std::array{file.get()}, MSG_DONTWAIT) && errno != EAGAIN)
      return Error{"The viewer's server has ended."};
    return Ok{};
  }

  const Channel& channel_;
  Nanos span_;
  std::optional<RecentTrace> recent_;
  Nanos next_ = 0;
};

Result<int> capture(const LiveView& view, const ViewAddress& address, const Channel& channel) {
  const std::unique_ptr<Session> session = TRY(Session::prepare(view.live));
  Sender sender(channel, view.span);
  address.announce(view.may_open_browser);
  TRY(session->start(sender));
  const Result<> outcome = session->run();
  if (outcome && !session->interrupted()) {
    say("The capture has ended. The page keeps its last part until Ctrl-C.");
    session->wait_until([] { return false; }, 0);
  }
  return session->conclude(outcome);
}

}  // namespace

Result<int> run_live_view(LiveView view, ViewAddress address) {
  view.live.reuse_ids_after = RecentTrace::id_reuse_delay(view.span);
  // Before any source is open, so that the child holds nothing of the kernel's.
  const auto [server, ours] = TRY(Channel::fork(
      "Cannot start the viewer's server", [&](const Channel& theirs) { serve(view, address, theirs); }));
  // Each message that waits holds its memory.
  const int least = 1;
  setsockopt(ours.fd(), SOL_SOCKET, SO_SNDBUF, &least, sizeof least);
  address.listener.close();
  Result<int> status = capture(view, address, ours);
  kill(server, SIGKILL);
  waitpid(server, nullptr, 0);
  return status;
}

}  // namespace schedwhy::cli
