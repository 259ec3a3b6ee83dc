#pragma once

#include "process/task.hpp"

namespace schedwhy::process {

// Fills tasks from their files, with as few system calls as it can. A function that returns false has found
// the task gone, or hidden from us.
class TaskReader {
 public:
  // Keeps that many `stat` files open, which halves the cost of reading them again.
  static Result<TaskReader> open(std::size_t files_to_keep);

  bool read_stat(Task& task);
  // Reads what is not known yet, from the task's own files.
  bool read(Task& task, Needs needs);
  // Call this before the task is destroyed.
  void forget(Task& task);

  // Returns the first failure that was not caused by a task that had gone or was hidden.
  const std::optional<Error>& failure() const { return failure_; }

 private:
  const char* path_of(const Task& task, std::string_view file);
  Descriptor open_file(const Task& task, std::string_view file);
  // The text is valid until the next read.
  std::optional<std::string_view> contents(const Descriptor& file);
  std::optional<std::string_view> contents(const Task& task, std::string_view file);
  void note_failure();

  bool read_status(Task& task);
  bool read_owner(Task& task);
  bool read_text(const Task& task, std::string_view file, std::string& text);
  void read_executable(Task& task);
  bool read_times(Task& task);
  bool read_sched(Task& task, Needs needs);

  Descriptor proc_;
  std::size_t files_to_keep_ = 0;
  std::array<char, 64> path_{};
  std::vector<char> buffer_;
  std::optional<bool> has_schedstat_;
  std::optional<bool> has_sched_;
  std::optional<Error> failure_;
};

}  // namespace schedwhy::process
