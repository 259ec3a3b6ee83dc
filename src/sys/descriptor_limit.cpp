#include "sys/descriptor_limit.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <climits>

namespace schedwhy {
namespace {

std::atomic<int> original_limit = 0;  // 0 until it has been raised
std::atomic<bool> claimed = false;

int as_int(rlim_t limit) { return static_cast<int>(std::min<rlim_t>(limit, INT_MAX)); }

}  // namespace

void raise_descriptor_limit() {
  claimed = true;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised{limit.rlim_max, limit.rlim_max};
  if (limit.rlim_cur != limit.rlim_max && setrlimit(RLIMIT_NOFILE, &raised) == 0)
    original_limit = as_int(limit.rlim_cur);
}

std::size_t descriptor_budget() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return as_int(limit.rlim_cur) / (claimed ? 1 : 2);
}

void restore_descriptor_limit() {
  rlimit limit{};
  if (original_limit == 0 || getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = original_limit.exchange(0);
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace schedwhy
