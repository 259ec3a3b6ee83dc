#pragma once

namespace schedwhy {

// While one exists, libbpf prints nothing for its thread. The hook is the whole process's, and a program that
// links our library may use libbpf too: its messages go on as before, and it gets its hook back.
class QuietLibbpf {
 public:
  QuietLibbpf();
  QuietLibbpf(const QuietLibbpf&) = delete;
  ~QuietLibbpf();
};

}  // namespace schedwhy
