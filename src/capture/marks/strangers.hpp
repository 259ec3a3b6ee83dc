#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <vector>

#include "sys/unshared_descriptor.hpp"

namespace schedwhy {

// Deals with the connections of other users, who can pass us any descriptor and so make us wait in two ways:
// - Every close of a file waits for its FUSE server, even in our exit. So such a file must never be ours.
// - Whoever drops the last reference to a lingering socket waits, also by closing a connection that holds it
//   unread. An exit ends that wait, so a thread of its own can take it.
class Strangers {
 public:
  Strangers() = default;
  Strangers(const Strangers&) = delete;
  ~Strangers() { see_off(); }

  // Root and our own user could simply stop us, and are no strangers.
  static bool is_behind(int connection);

  // Whether the first descriptor in the next message, which stays unread, is a file in memory. Nothing if
  // that cannot be found out.
  std::optional<bool> passes_memory(int connection);

  // Both only collect, for `see_off`. The listener's connections may be anyone's.
  void dismiss(UnsharedDescriptor connection);
  void dismiss_listener(UnsharedDescriptor listener);
  // Empties and closes them in a thread that no one waits for.
  void see_off();
  // Whether so many such threads are held up that we should accept no more connections.
  bool are_too_many() const;

 private:
  struct Leftovers {
    std::vector<UnsharedDescriptor> connections;
    UnsharedDescriptor listener;
    std::vector<pid_t> children;
    std::shared_ptr<const int> token;
  };
  static void* clear_away(void* leftovers);
  Leftovers& leftovers();

  Leftovers* leftovers_ = nullptr;  // leaked, if no thread can ever be started for it
  std::shared_ptr<const int> token_ = std::make_shared<const int>();  // each Leftovers has a copy
};

}  // namespace schedwhy
