#pragma once

#include <sys/types.h>

#include <vector>

#include "capture/marks/layout.hpp"
#include "capture/marks/untrusted_peers.hpp"

namespace schedwhy {

// A process that has connected to our socket. It has written its first marker, or it is `schedwhy mark`.
struct MarkClient {
  // The pid and the uid come from the kernel, so they can be trusted.
  std::uint32_t pid = 0;
  uid_t uid = 0;
  MarkHello hello{};
  Descriptor file;
  // It passed a file, but we had no descriptor or no helper process to spare for it.
  bool file_dropped = false;
  // In a container, root is trusted no more than any other user.
  bool in_container = false;
};

// The abstract socket on which programs announce their markers. It has no file, and disappears when we exit.
class MarkListener {
 public:
  enum class Place : bool { own_namespace, container };

  MarkListener(Descriptor socket, UntrustedPeers& untrusted, Place place);
  MarkListener(const MarkListener&) = delete;
  ~MarkListener();

  // Returns false if other recorders have taken all the socket names.
  bool is_open() const { return static_cast<bool>(socket_); }
  // Accepts a limited number of clients, and never blocks. The `last` call has no time limit. Afterwards,
  // call UntrustedPeers::close_in_background.
  std::vector<MarkClient> take_clients(Nanos now, bool last);
  // Whether so many clients came at once that some may have been refused.
  bool overflowed() const { return overflowed_; }

 private:
  struct Connection {
    UnsharedDescriptor socket;
    Nanos accepted = 0;
  };

  bool is_untrusted(int connection) const;
  void hang_up(UnsharedDescriptor socket);

  UntrustedPeers& untrusted_;
  Place place_;
  UnsharedDescriptor socket_;
  // These have connected, but have sent nothing yet.
  std::vector<Connection> silent_;
  std::size_t accepted_in_a_row_ = 0;
  bool overflowed_ = false;
};

}  // namespace schedwhy
