#pragma once

#include <array>
#include <functional>
#include <string>
#include <thread>
#include <vector>

// What the workloads are made of.

namespace workload {

double now();  // in seconds
void spin(double seconds);
// Until the thread has had that much of a core.
void work(double seconds);
void nap(double seconds);
void set_name(const std::string& name);
// The cores that the process could use when it started.
const std::vector<int>& allowed_cpus();
void pin(int cpu);

// Carries single bytes, and lasts as long as the process.
class Pipe {
 public:
  Pipe();
  void give(char byte = 0) const;
  char take() const;

 private:
  std::array<int, 2> ends_{};
};

// A named thread that prints the kernel's counters for itself, as a line of JSON, just before it ends.
std::thread measured(std::string name, std::function<void()> work);

}  // namespace workload
