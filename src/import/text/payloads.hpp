#pragma once

#include <optional>
#include <string_view>

#include "decode/reports.hpp"

namespace schedwhy::imports::text {

struct TaskFields {
  std::string_view comm;
  Tid tid = 0;
  Priority priority;
};

struct SwitchFields {
  TaskFields prev;
  TaskFields next;
  std::string_view state;  // a number or letters
  bool by_plugin = false;
};

struct MoveFields {
  TaskFields task;
  std::uint32_t from = 0;  // only of a migration
  std::uint32_t to = 0;
};

struct ForkFields {
  Tid parent = 0;
  TaskFields child;
};

struct NewTaskFields {
  TaskFields task;
  std::uint64_t clone_flags = 0;
};

struct ExecFields {
  std::string_view path;
  Tid tid = 0;
  Tid former_tid = 0;
};

struct RenameFields {
  std::optional<Tid> tid;  // some kernels leave it out
  std::string_view name;
};

struct BlockedFields {
  Tid tid = 0;
  bool iowait = false;
};

// Parses the fields of the kernel's events, as printed by the kernel, by `trace-cmd report -R` or by
// libtraceevent's plugin. A name can hold any characters, so its end is found by the fields that must follow
// it. Fields that a vendor has added are skipped.
class PayloadParser {
 public:
  // Call this for a line that may be truncated. From then on, a value at the very end of the text is not
  // trusted.
  void expect_cut() { may_be_cut_ = true; }

  std::optional<SwitchFields> context_switch(std::string_view text) const;
  std::optional<MoveFields> wake(std::string_view text);
  std::optional<MoveFields> migrate(std::string_view text);
  std::optional<ForkFields> fork(std::string_view text) const;
  std::optional<NewTaskFields> new_task(std::string_view text) const;
  std::optional<ExecFields> exec(std::string_view text) const;
  std::optional<RenameFields> rename(std::string_view text) const;
  std::optional<TaskFields> exit(std::string_view text) const;
  std::optional<BlockedFields> blocked_reason(std::string_view text) const;
  // If the text starts with `key`, returns the number after it, and removes both from `text`.
  std::optional<std::uint64_t> leading_number(std::string_view& text, std::string_view key) const;

 private:
  std::optional<Tid> take_tid(std::string_view& text) const;
  bool take_priority(std::string_view& text, Priority& priority) const;
  std::optional<std::uint32_t> take_cpu(std::string_view& text, std::string_view key);
  bool take_task(std::string_view& text, std::string_view pid_key, std::string_view priority_key,
                 TaskFields& task) const;
  bool take_plugin_task(std::string_view& text, TaskFields& task) const;
  std::optional<SwitchFields> plugin_switch(std::string_view text) const;

  std::size_t widest_cpu_ = 0;  // in digits
  bool may_be_cut_ = false;
};

}  // namespace schedwhy::imports::text
