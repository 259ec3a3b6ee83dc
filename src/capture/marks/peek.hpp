#pragma once

#include <sys/socket.h>

#include <cstring>

namespace schedwhy {

// Returns a copy of the first descriptor in the next message, or -1. The message stays unread, and keeps any
// other descriptors.
inline int peek_at_descriptor(int socket) {
  alignas(cmsghdr) char control[CMSG_LEN(sizeof(int))];
  msghdr message{};
  message.msg_control = control;
  message.msg_controllen = sizeof control;
  if (recvmsg(socket, &message, MSG_PEEK | MSG_DONTWAIT | MSG_CMSG_CLOEXEC) < 0) return -1;
  const cmsghdr* passed = CMSG_FIRSTHDR(&message);
  int fd = -1;
  if (passed != nullptr && passed->cmsg_type == SCM_RIGHTS && passed->cmsg_len == sizeof control)
    std::memcpy(&fd, CMSG_DATA(passed), sizeof fd);
  return fd;
}

}  // namespace schedwhy
