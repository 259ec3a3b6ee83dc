#pragma once

#include <string>
#include <vector>

#include "event/thread_info.hpp"

namespace schedwhy {

// The threads whose lanes and stalls are shown. Unlike a Selection, the user can change it while browsing.
class ThreadChoice {
 public:
  bool all = false;  // not only the targets

  // The filter is a comma-separated list of parts of names, shell patterns, tids or pids. It applies to all
  // threads, and not only to the targets.
  void set_filter(const std::string& filter);
  const std::string& filter() const { return filter_; }
  bool filtered() const { return !words_.empty(); }

  bool has(const ThreadInfo& thread) const;
  // This is also true of a thread that would match if it changed its name.
  bool may_have(const ThreadInfo& thread) const { return all || filtered() || thread.target; }
  bool operator==(const ThreadChoice&) const = default;

 private:
  std::string filter_;
  std::vector<std::string> words_;
};

}  // namespace schedwhy
