#pragma once

#include <map>
#include <set>

#include "capture/marks/listener.hpp"

namespace schedwhy {

// An abstract socket belongs to a network namespace. So beside our own listener there is one in each such
// namespace that has a process of interest, as far as we may enter it.
class MarkListeners {
 public:
  enum class Reach : std::uint8_t {
    always,
    from_now_on,  // it may have made its first marker before we listened there
    never,
  };

  MarkListeners();

  // False if other recorders have taken all the names in our own namespace.
  bool is_open() const { return own_.is_open(); }
  // Whether the process can tell us of its markers, after doing what we can for that. `folder` is its /proc.
  Reach listen_for(std::uint32_t pid, const std::string& folder);
  // Whether the process is known to be in another user or network namespace. A zombie still shows the first.
  bool is_apart(const std::string& folder) const;
  // As those of a MarkListener.
  std::vector<MarkCaller> take_callers(Nanos now, bool last);
  bool overflowed() const { return overflowed_; }

 private:
  struct Container {
    std::unique_ptr<MarkListener> listener;
    std::set<std::uint32_t> pids;
    std::size_t pids_after_pruning = 0;
  };

  void close_deserted();

  Strangers strangers_;
  MarkListener own_;
  std::string own_network_;
  std::string own_users_;
  std::map<std::string, Container> containers_;  // by network namespace
  Nanos next_sweep_ = 0;
  bool overflowed_ = false;
};

}  // namespace schedwhy
