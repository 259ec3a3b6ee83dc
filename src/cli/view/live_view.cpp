#include "cli/view/live_view.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <thread>

#include "pipeline/recent_trace.hpp"
#include "sys/privileges.hpp"
#include "web/shelves.hpp"

namespace schedwhy::cli {
namespace {

// One byte, which says whether it is the last, with a descriptor.
struct Parcel {
  Parcel() {
    header.msg_iov = &part;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }
  Parcel(const Parcel&) = delete;

  char is_last = 0;
  iovec part{&is_last, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{};
};

// It ends when the channel does.
[[noreturn]] void serve(const LiveView& view, const ViewAddress& address, int channel) {
  std::signal(SIGINT, SIG_IGN);
  if (const Result<> dropped = drop_privileges(); !dropped) {
    say(dropped.error().message);
    _exit(1);
  }
  const std::vector<std::string>& command = view.live.command;
  web::LiveShelf shelf(view.filter, view.jobs,
                       command.empty() ? "Live capture" : fmt::format("{}", fmt::join(command, " ")));
  web::Site site(shelf, address.listener.is_loopback(), address.token, address.ticket);
  std::thread([&] {
    address.listener.serve([&](const web::HttpRequest& request) { return site.answer(request); });
  }).detach();
  for (;;) {
    Parcel parcel;
    const ssize_t got = recvmsg(channel, &parcel.header, MSG_CMSG_CLOEXEC);
    if (got == 0 || (got < 0 && errno != EINTR)) _exit(0);
    const cmsghdr* rights = got > 0 ? CMSG_FIRSTHDR(&parcel.header) : nullptr;
    if (rights == nullptr) continue;
    int fd = -1;
    std::memcpy(&fd, CMSG_DATA(rights), sizeof fd);
    shelf.offer(Descriptor(fd), parcel.is_last != 0);
  }
}

class Sender final : public Consumer {
 public:
  Sender(int channel, Nanos span) : channel_(channel), span_(span) {}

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
    Parcel parcel;
    parcel.is_last = is_last ? 1 : 0;
    cmsghdr* rights = CMSG_FIRSTHDR(&parcel.header);
    *rights = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    const int fd = file.get();
    std::memcpy(CMSG_DATA(rights), &fd, sizeof fd);
    // A server that is busy gets the next one.
    if (sendmsg(channel_, &parcel.header, MSG_NOSIGNAL | MSG_DONTWAIT) < 0 && errno != EAGAIN)
      return Error{"The viewer's server has ended."};
    return Ok{};
  }

  int channel_;
  Nanos span_;
  std::optional<RecentTrace> recent_;
  Nanos next_ = 0;
};

Result<int> capture(const LiveView& view, const ViewAddress& address, int channel) {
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
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return system_error("Cannot start the viewer's server");
  Descriptor ours(ends[0]), theirs(ends[1]);
  // Each parcel that waits holds its memory.
  const int least = 1;
  setsockopt(ours.get(), SOL_SOCKET, SO_SNDBUF, &least, sizeof least);
  // Before any source is open, so that the child holds nothing of the kernel's.
  const pid_t server = fork();
  if (server < 0) return system_error("Cannot start the viewer's server");
  if (server == 0) {
    ours.reset();
    serve(view, address, theirs.get());
  }
  theirs.reset();
  address.listener.close();
  Result<int> status = capture(view, address, ours.get());
  kill(server, SIGKILL);
  waitpid(server, nullptr, 0);
  return status;
}

}  // namespace schedwhy::cli
