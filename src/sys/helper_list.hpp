#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>

#include "sys/short_steps.hpp"

// The threads and processes that work for a capture's loop. Their priority rises and falls with the loop's,
// so that it never waits for one that cannot get a core. The list takes no lock.

namespace schedwhy {

struct Helper {
  enum class Kind : std::uint8_t { shares_locks, separate };

  pid_t id = 0;  // 0 in a vacant place
  Kind kind = Kind::separate;

  bool operator==(const Helper&) const = default;
};
// A capture has about half as many. One that finds no place keeps the priority that it inherited.
using Helpers = std::array<Helper, 16>;

void list_helper(Helper helper);
// For a process, call it before reaping that, since its pid may then go to another.
void unlist_helper(pid_t id);
Helpers listed_helpers();

// The calling thread is listed, and works in short steps, while this lives.
class ListedThread {
 public:
  explicit ListedThread(Helper::Kind kind);
  ListedThread(const ListedThread&) = delete;
  ~ListedThread();

 private:
  ShortSteps steps_;
};

}  // namespace schedwhy
