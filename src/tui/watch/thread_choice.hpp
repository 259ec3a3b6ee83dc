#pragma once

#include <string>
#include <vector>

#include "event/thread_info.hpp"

namespace schedwhy::tui {

// The threads that get a lane, a row and a place in the feed.
class ThreadChoice {
 public:
  bool all = false;  // not only the targets

  // Words between commas: parts of names, shell patterns, tids or pids. They choose among all threads.
  void set_filter(const std::string& filter);
  const std::string& filter() const { return filter_; }
  bool filtered() const { return !words_.empty(); }

  bool has(const ThreadInfo& thread) const;
  // Also those that a new name would bring in.
  bool may_have(const ThreadInfo& thread) const { return all || filtered() || thread.target; }
  bool operator==(const ThreadChoice&) const = default;

 private:
  std::string filter_;
  std::vector<std::string> words_;
};

}  // namespace schedwhy::tui
