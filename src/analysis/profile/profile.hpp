#pragma once

#include <vector>

#include "event/stacks.hpp"
#include "event/trace_outline.hpp"

namespace schedwhy {

// What a thread was doing at a stack.
enum class Doing : std::uint8_t {
  on_core,
  unsampled,
  preempted,
  woken,
  sleeping,
  blocked,
  stopped,
  off_core,
  unknown
};
// Whether the thread is on a core or waits for one.
constexpr bool is_runnable(Doing doing) {
  using enum Doing;
  return doing == on_core || doing == unsampled || doing == preempted || doing == woken;
}
// "[sleeping]". Empty for `on_core`.
std::string_view frame_name_of(Doing doing);

enum class ProfileKind : std::uint8_t { on_cpu, off_cpu, wall };
std::string_view name_of(ProfileKind kind);

// Stacks, each with the time or the events that it stands for.
struct Profile {
  struct Entry {
    ThreadId thread = 0;
    StackId stack = kNoStack;
    Doing doing = Doing::on_core;
    std::int64_t weight = 0;
    std::int64_t samples = 0;  // or waits
    std::uint32_t name = 0;    // in `former_names`
  };

  ProfileKind kind = ProfileKind::on_cpu;
  bool weighs_time = false;
  std::vector<Entry> entries;
  std::vector<std::string> former_names = {};  // of threads, then. The first stands for a thread's last name.
  std::int64_t total = 0;
  std::int64_t samples = 0;
  std::int64_t cut_short = 0;  // of the samples
};

}  // namespace schedwhy
