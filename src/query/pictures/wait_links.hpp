#pragma once

#include "query/findings/thread_groups.hpp"

namespace schedwhy {

// Who waits for whom, by the groups of threads that the findings use.
struct WaitLinks {
  struct Node {
    WakerKind kind = WakerKind::task;
    ThreadGroups::Group group = {};      // of threads. Its chief is kIdle for the smallest groups together.
    std::vector<ThreadId> threads = {};  // the first few, from the chief on
  };
  // The waits of one node that another ended.
  struct Link {
    std::size_t waiter = 0;  // These two are places in `nodes`.
    std::size_t ender = 0;
    bool is_idle = false;
    std::int64_t count = 0;
    Nanos time = 0;
    SiteId site = kNoSite;  // that has most of the time, if any has half
  };

  bool is_seen = true;  // Otherwise the trace or the selection cannot show it.
  std::vector<Node> nodes = {};
  std::vector<Link> links = {};  // those that are not idle first, and then the longest
  std::size_t left_out = 0;
};

Result<WaitLinks> find_wait_links(const store::TraceFile& file, const Summary& summary);

}  // namespace schedwhy
