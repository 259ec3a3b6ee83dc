#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/descriptor.hpp"

namespace schedwhy {

// One end of a connection to a process that we fork. It carries whole messages, with descriptors.
class Channel {
 public:
  static constexpr std::size_t kLongestMessage = 128 << 10;
  static constexpr std::size_t kMostFiles = 2;

  struct Message {
    std::string bytes;
    std::vector<Descriptor> files;
  };

  struct Forked;
  // The child runs `main` with the other end, and then exits. `failure` is the start of the error message.
  static Result<Forked> fork(std::string_view failure, const std::function<void(const Channel&)>& main);

  // `bytes` must not be empty. `flags` are those of send(2). On failure, errno says why.
  bool send(std::string_view bytes, std::span<const int> files = {}, int flags = 0) const;
  // Returns nullopt if the other end has gone, or if the time is up.
  std::optional<Message> receive(int timeout_ms = -1) const;

  int fd() const { return socket_.get(); }
  void close() { socket_.reset(); }

 private:
  Descriptor socket_;
};

struct Channel::Forked {
  pid_t pid = 0;
  Channel channel;
};

}  // namespace schedwhy
