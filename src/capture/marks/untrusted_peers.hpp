#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <vector>

#include "sys/unshared_descriptor.hpp"

namespace schedwhy {

// Handles the connections of other users. They can pass us any descriptor, and could use that to block us in
// two ways:
// - Every close of a FUSE file waits for its server, even while we exit. So we must never hold such a file.
// - Dropping the last reference to a socket with SO_LINGER blocks, and so does closing a connection that
//   holds such a socket unread. Our exit ends that wait, so a background thread can safely do the closing.
class UntrustedPeers {
 public:
  UntrustedPeers() = default;
  UntrustedPeers(const UntrustedPeers&) = delete;
  ~UntrustedPeers() { close_in_background(); }

  // Root and our own user are trusted, since they could simply stop us anyway.
  static bool is_untrusted(int connection);

  // Whether the first descriptor in the next message is a file in memory. The message stays unread. Returns
  // nullopt if the check could not be made.
  std::optional<bool> passes_memory(int connection);

  // These two only queue the socket for `close_in_background`. A listener may hold pending connections of any
  // user.
  void discard(UnsharedDescriptor connection);
  void discard_listener(UnsharedDescriptor listener);
  // Empties and closes the queued sockets in a detached thread.
  void close_in_background();
  // Whether so many of those threads are blocked that we should accept no more connections.
  bool is_overloaded() const;

 private:
  struct Discarded {
    std::vector<UnsharedDescriptor> connections;
    UnsharedDescriptor listener;
    std::vector<pid_t> children;
    std::shared_ptr<const int> token;
  };
  static void* close_discarded(void* discarded);
  Discarded& discarded();

  // This is leaked if no thread can ever be started for it.
  Discarded* discarded_ = nullptr;
  // Each Discarded holds a copy, so the use count tells how many are not closed yet.
  std::shared_ptr<const int> token_ = std::make_shared<const int>();
};

}  // namespace schedwhy
