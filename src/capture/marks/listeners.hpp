#pragma once

#include <map>
#include <set>

#include "capture/marks/listener.hpp"

namespace schedwhy {

// An abstract socket belongs to one network namespace. So besides our own listener there is one in each
// network namespace that has a process of interest, if we may enter that namespace.
class MarkListeners {
 public:
  enum class Reach : std::uint8_t {
    always,
    // The process may have written its first marker before we listened in its namespace.
    from_now_on,
    never,
  };

  MarkListeners();

  // Returns false if other recorders have taken all the socket names in our own namespace.
  bool is_open() const { return own_.is_open(); }
  // Starts listening in the process's network namespace if possible, and returns whether the process can
  // reach us. `folder` is its folder in /proc.
  Reach listen_for(std::uint32_t pid, const std::string& folder);
  // Whether the process is known to be in another user or network namespace. A zombie still shows its user
  // namespace.
  bool is_in_other_namespace(const std::string& folder) const;
  // These two are as in MarkListener.
  std::vector<MarkClient> take_clients(Nanos now, bool last);
  bool overflowed() const { return overflowed_; }

 private:
  struct Container {
    std::unique_ptr<MarkListener> listener;
    std::set<std::uint32_t> pids;
    std::size_t pids_after_pruning = 0;
  };

  void close_unused();

  UntrustedPeers untrusted_;
  MarkListener own_;
  std::string own_network_;
  std::string own_users_;
  std::map<std::string, Container> containers_;  // by network namespace
  Nanos next_sweep_ = 0;
  bool overflowed_ = false;
};

}  // namespace schedwhy
