#include "capture/marks/listener.hpp"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "capture/marks/peek.hpp"

namespace schedwhy {
namespace {

// How many connections the kernel holds for us between two polls.
constexpr std::size_t kBacklog = 4096;
// The most connections that one poll accepts.
constexpr std::size_t kMostAtOnce = 512;
// Inspecting the descriptor of an untrusted peer takes a helper process, which is slow. So once one call has
// accepted this many clients, it also stops at a time limit.
constexpr std::size_t kFewestAtOnce = 32;
constexpr Nanos kLongestAcceptTime = 50 * kMillisecond;
// The most connections that are kept open while we wait for their message. Each holds a descriptor.
constexpr std::size_t kMostSilent = 128;

enum class ReceiveResult { message, nothing_yet, invalid };

// Only peeks at the message. Reading it would close the descriptors that it holds, and a close can block.
ReceiveResult receive(int socket, bool is_untrusted, UntrustedPeers& untrusted, MarkClient& client) {
  iovec part{&client.hello, sizeof client.hello};
  msghdr message{};
  message.msg_iov = &part;
  message.msg_iovlen = 1;
  const ssize_t size = recvmsg(socket, &message, MSG_PEEK | MSG_DONTWAIT);
  if (size < 0) return errno == EAGAIN ? ReceiveResult::nothing_yet : ReceiveResult::invalid;
  ucred peer{};
  socklen_t peer_size = sizeof peer;
  // A process outside our pid namespace has pid 0.
  if (size != sizeof client.hello || (message.msg_flags & MSG_TRUNC) != 0 ||
      getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) != 0 || peer.pid <= 0)
    return ReceiveResult::invalid;
  client.pid = static_cast<std::uint32_t>(peer.pid);
  client.uid = peer.uid;
  if ((message.msg_flags & MSG_CTRUNC) == 0) return ReceiveResult::message;
  const std::optional<bool> harmless = is_untrusted ? untrusted.passes_memory(socket) : true;
  if (harmless == false) return ReceiveResult::invalid;
  if (harmless == true) client.file = Descriptor(peek_at_descriptor(socket));
  client.file_dropped = !client.file;
  return ReceiveResult::message;
}

}  // namespace

MarkListener::MarkListener(Descriptor socket, UntrustedPeers& untrusted, Place place)
    : untrusted_(untrusted), place_(place), socket_(std::move(socket)) {
  for (int recorder = 0; socket_ && recorder < schedwhy_recorders_; ++recorder) {
    const std::string name = fmt::format("{}{:c}", SCHEDWHY_AREA_NAME_, static_cast<char>('a' + recorder));
    sockaddr_un address{AF_UNIX, {}};
    name.copy(address.sun_path + 1, name.size());
    const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + name.size());
    if (bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address), size) != 0) continue;
    if (listen(socket_.get(), kBacklog) == 0) return;
    break;
  }
  socket_.reset();
}

MarkListener::~MarkListener() {
  for (Connection& connection : silent_) hang_up(std::move(connection.socket));
  if (!socket_) return;
  // This refuses any new connection.
  shutdown(socket_.get(), SHUT_RDWR);
  if (Descriptor waiting{accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
    hang_up(std::move(waiting));
  } else if (errno == EAGAIN || errno == EINVAL) {
    return;
  }
  untrusted_.discard_listener(std::move(socket_));
  untrusted_.close_in_background();
}

bool MarkListener::is_untrusted(int connection) const {
  return place_ == Place::container || UntrustedPeers::is_untrusted(connection);
}

void MarkListener::hang_up(UnsharedDescriptor socket) {
  if (is_untrusted(socket.get())) untrusted_.discard(std::move(socket));
}

std::vector<MarkClient> MarkListener::take_clients(Nanos now, bool last) {
  std::vector<MarkClient> clients;
  const auto receive_from = [&](Connection connection) {
    MarkClient client;
    client.in_container = place_ == Place::container;
    const int socket = connection.socket.get();
    const ReceiveResult result = receive(socket, is_untrusted(socket), untrusted_, client);
    if (result == ReceiveResult::message) clients.push_back(std::move(client));
    if (result != ReceiveResult::nothing_yet || now - connection.accepted > schedwhy_lease_seconds_ * kSecond)
      return hang_up(std::move(connection.socket));
    if (silent_.size() == kMostSilent) {
      hang_up(std::move(silent_.front().socket));
      silent_.erase(silent_.begin());
    }
    silent_.push_back(std::move(connection));
  };
  for (Connection& connection : std::exchange(silent_, {})) receive_from(std::move(connection));
  for (std::size_t count = 0; socket_ && count < kMostAtOnce; ++count) {
    if (untrusted_.is_overloaded()) {
      overflowed_ = true;
      break;
    }
    if (!last && count >= kFewestAtOnce && monotonic_now() - now > kLongestAcceptTime) break;
    Descriptor connection(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!connection) {
      accepted_in_a_row_ = 0;
      break;
    }
    overflowed_ = overflowed_ || ++accepted_in_a_row_ > kBacklog;
    receive_from({std::move(connection), now});
  }
  return clients;
}

}  // namespace schedwhy
