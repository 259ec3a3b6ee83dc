#pragma once

namespace schedwhy {

// While an object of this class exists, libbpf prints nothing for the thread that made it. libbpf has one
// print hook for the whole process, and a program that links our library may use libbpf too. So the messages
// of other threads still go to that program's hook, and the hook is restored afterwards.
class QuietLibbpf {
 public:
  QuietLibbpf();
  QuietLibbpf(const QuietLibbpf&) = delete;
  ~QuietLibbpf();
};

}  // namespace schedwhy
