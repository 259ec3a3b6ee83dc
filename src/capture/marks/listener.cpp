#include "capture/marks/listener.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstring>

namespace schedwhy {
namespace {

constexpr std::size_t kBacklog = 4096;
constexpr std::size_t kMostAtOnce = 512;
constexpr std::size_t kMostSilent = 128;

enum class Heard { message, nothing_yet, nonsense };

Heard receive(int socket, MarkCaller& caller) {
  alignas(cmsghdr) char control[CMSG_LEN(sizeof(int))];  // any further descriptors are not installed
  iovec part{&caller.hello, sizeof caller.hello};
  msghdr message{};
  message.msg_iov = &part;
  message.msg_iovlen = 1;
  message.msg_control = control;
  message.msg_controllen = sizeof control;
  const ssize_t size = recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (size < 0) return errno == EAGAIN ? Heard::nothing_yet : Heard::nonsense;
  if (const cmsghdr* passed = CMSG_FIRSTHDR(&message);
      passed != nullptr && passed->cmsg_type == SCM_RIGHTS && passed->cmsg_len == sizeof control) {
    int fd = -1;
    std::memcpy(&fd, CMSG_DATA(passed), sizeof fd);
    caller.file = Descriptor(fd);
  }
  caller.file_dropped = !caller.file && (message.msg_flags & MSG_CTRUNC) != 0;
  ucred peer{};
  socklen_t peer_size = sizeof peer;
  // A process outside our pid namespace has pid 0.
  if (size != sizeof caller.hello || (message.msg_flags & MSG_TRUNC) != 0 ||
      getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) != 0 || peer.pid <= 0)
    return Heard::nonsense;
  caller.pid = static_cast<std::uint32_t>(peer.pid);
  caller.uid = peer.uid;
  return Heard::message;
}

}  // namespace

MarkListener::MarkListener()
    : socket_(Descriptor(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0))) {
  for (int recorder = 0; socket_ && recorder < schedwhy_recorders_; ++recorder) {
    const std::string name = SCHEDWHY_AREA_NAME_ + std::string(1, static_cast<char>('a' + recorder));
    sockaddr_un address{AF_UNIX, {}};
    name.copy(address.sun_path + 1, name.size());
    const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + name.size());
    if (bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address), size) != 0) continue;
    if (listen(socket_.get(), kBacklog) == 0) return;
    break;
  }
  socket_.reset();
}

std::vector<MarkCaller> MarkListener::take_callers(Nanos now) {
  std::vector<MarkCaller> callers;
  const auto hear = [&](Connection connection) {
    MarkCaller caller;
    const Heard heard = receive(connection.socket.get(), caller);
    if (heard == Heard::message) callers.push_back(std::move(caller));
    if (heard != Heard::nothing_yet || now - connection.accepted > schedwhy_lease_seconds_ * kSecond) return;
    if (silent_.size() == kMostSilent) silent_.erase(silent_.begin());
    silent_.push_back(std::move(connection));
  };
  for (Connection& connection : std::exchange(silent_, {})) hear(std::move(connection));
  for (std::size_t count = 0; socket_ && count < kMostAtOnce; ++count) {
    Descriptor connection(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!connection) {
      accepted_in_a_row_ = 0;
      break;
    }
    overflowed_ = overflowed_ || ++accepted_in_a_row_ > kBacklog;
    hear({std::move(connection), now});
  }
  return callers;
}

}  // namespace schedwhy
