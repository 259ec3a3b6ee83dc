#pragma once

#include <functional>
#include <map>
#include <random>

#include "decode/event_builder.hpp"

namespace schedwhy::test {

// A random machine: what its kernel would report, and what really happened.
class Simulation {
 public:
  static constexpr CpuId kCpus = 3;
  static constexpr Nanos kStart = kSecond;

  struct Report {
    Nanos time = 0;
    CpuId cpu = 0;
    std::function<void(EventBuilder&, Nanos)> tell;
    bool can_be_lost = true;  // births and snapshots do not travel through a core's buffer
  };
  // When each of a thread's states began. The last is `dead` if it ended.
  using History = std::map<Nanos, State>;

  Simulation(std::uint32_t seed, int steps);

  // Drops a few runs of a core's reports, and says so, as a full buffer would.
  void lose_events();
  // Drops, repeats and reorders reports without a word.
  void scramble();
  // Adds interrupts, throttling, new settings, and samples of quotas and stolen time. `truth` ignores them.
  void disturb();

  std::vector<Report> reports;
  std::map<std::string, History> truth;  // by name
  Nanos end = kStart;

 private:
  struct Task {
    Tid tid = 0;
    std::string name;
    State state = State::absent;
    CpuId cpu = 0;
  };

  std::size_t below(std::size_t limit) { return random_() % limit; }
  CpuId any_cpu() { return static_cast<CpuId>(below(kCpus)); }
  Task* pick(const std::function<bool(const Task&)>& suits);
  void set(Task& task, State state);
  Task& create(CpuId cpu);
  void step();
  void switch_on(CpuId cpu);

  std::mt19937 random_;
  std::map<Tid, Task> tasks_;
  std::array<Tid, kCpus> running_{};
};

}  // namespace schedwhy::test
