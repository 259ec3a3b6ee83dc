#include "sys/channel.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "sys/short_steps.hpp"

namespace schedwhy {
namespace {

struct SocketMessage {
  SocketMessage(char* bytes, std::size_t size) : part{bytes, size} {
    header.msg_iov = &part;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }
  SocketMessage(const SocketMessage&) = delete;

  iovec part;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(Channel::kMostFiles * sizeof(int))> control{};
  msghdr header{};
};

// Returns the size of the next message, and at most 0 if none comes.
ssize_t await_message(int socket, int timeout_ms) {
  const ssize_t size = recv(socket, nullptr, 0, MSG_PEEK | MSG_TRUNC | MSG_DONTWAIT);
  if (size >= 0 || errno != EAGAIN || timeout_ms == 0) return size;
  const Waiting waiting;
  pollfd readable{socket, POLLIN, 0};
  if (timeout_ms > 0 && TEMP_FAILURE_RETRY(poll(&readable, 1, timeout_ms)) <= 0) return 0;
  return TEMP_FAILURE_RETRY(recv(socket, nullptr, 0, MSG_PEEK | MSG_TRUNC));
}

}  // namespace

Result<Channel::Forked> Channel::fork(std::string_view failure,
                                      const std::function<void(const Channel&)>& main) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return system_error(failure);
  Channel ours;
  Channel theirs;
  ours.socket_ = Descriptor(ends[0]);
  theirs.socket_ = Descriptor(ends[1]);
  const pid_t pid = ::fork();
  if (pid < 0) return system_error(failure);
  if (pid > 0) return Forked{pid, std::move(ours)};
  ours.close();
  // An exception must not unwind into the code of the parent, which the child has a copy of.
  [&]() noexcept { main(theirs); }();
  _exit(0);
}

bool Channel::send(std::string_view bytes, std::span<const int> files, int flags) const {
  if (bytes.size() > kLongestMessage || files.size() > kMostFiles) {
    errno = EMSGSIZE;
    return false;
  }
  SocketMessage socket_message(const_cast<char*>(bytes.data()), bytes.size());
  if (!files.empty()) {
    cmsghdr* rights = CMSG_FIRSTHDR(&socket_message.header);
    *rights = {CMSG_LEN(files.size_bytes()), SOL_SOCKET, SCM_RIGHTS};
    std::memcpy(CMSG_DATA(rights), files.data(), files.size_bytes());
  }
  socket_message.header.msg_controllen = files.empty() ? 0 : CMSG_SPACE(files.size_bytes());
  if (sendmsg(fd(), &socket_message.header, flags | MSG_NOSIGNAL | MSG_DONTWAIT) >= 0) return true;
  if (errno != EAGAIN || (flags & MSG_DONTWAIT) != 0) return false;
  const Waiting waiting;
  return TEMP_FAILURE_RETRY(sendmsg(fd(), &socket_message.header, flags | MSG_NOSIGNAL)) >= 0;
}

std::optional<Channel::Message> Channel::receive(int timeout_ms) const {
  const ssize_t size = await_message(fd(), timeout_ms);
  if (size <= 0 || static_cast<std::size_t>(size) > kLongestMessage) return std::nullopt;
  Message message{std::string(size, '\0'), {}};
  SocketMessage socket_message(message.bytes.data(), message.bytes.size());
  if (recvmsg(fd(), &socket_message.header, MSG_CMSG_CLOEXEC | MSG_DONTWAIT) != size) return std::nullopt;
  const cmsghdr* rights = CMSG_FIRSTHDR(&socket_message.header);
  if (rights == nullptr || rights->cmsg_type != SCM_RIGHTS) return message;
  for (std::size_t at = 0; CMSG_LEN(at + sizeof(int)) <= rights->cmsg_len; at += sizeof(int)) {
    int file = -1;
    std::memcpy(&file, CMSG_DATA(rights) + at, sizeof file);
    message.files.emplace_back(file);
  }
  return message;
}

}  // namespace schedwhy
