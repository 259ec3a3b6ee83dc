#pragma once

#include <nlohmann/json.hpp>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.hpp"

namespace schedwhy::test {

using Json = nlohmann::json;
using Words = std::vector<std::string>;

constexpr uid_t kNobody = 65534;

Words operator+(Words first, const Words& second);

struct Launch {
  std::string folder;  // to run in
  std::optional<uid_t> user;
  Words environment;  // NAME=value, on top of ours
  std::string input;
  int terminal_width = 0;             // if set, stdout and stderr are one terminal, and come back as `out`
  std::function<void()> before_exec;  // in the child, while it still has our privileges
};

struct Outcome {
  int status = 0;  // 128 plus the number of a fatal signal
  std::string out;
  std::string err;

  Json json() const { return Json::parse(out); }
  std::vector<Json> json_lines() const;
};

// A program that is killed, if it still runs, when the test ends.
class Process {
 public:
  Process(const Words& command, const Launch& launch = {});
  Process(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  std::string pid_text() const { return std::to_string(pid_); }
  void signal(int number) const;
  bool running() const;
  // The first line of its stdout, as soon as there is one.
  std::string first_line() const;
  Outcome wait();

 private:
  pid_t pid_ = 0;
  Descriptor out_;
  Descriptor err_;
  Descriptor terminal_;
};

inline Outcome run(const Words& command, const Launch& launch = {}) {
  return Process(command, launch).wait();
}

// Polls for up to a minute, which even an emulated guest does not need. Returns whether it came true.
bool eventually(const std::function<bool()>& condition);

}  // namespace schedwhy::test
