#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace schedwhy::imports::text {

// Takes off what a log or a mail has put around each line of a trace: the journal in its output modes,
// syslog, the kernel's log, the logs of Docker and Kubernetes, and quotation marks, in any combination.
// Any other prefix is learnt from the first frame of a stack, whose layout shows where the prefix ends.
class LogUnwrapper {
 public:
  explicit LogUnwrapper(std::string learnt_prefix = {}) : learnt_prefix_(std::move(learnt_prefix)) {}

  // Empty if none was needed so far.
  const std::string& learnt_prefix() const { return learnt_prefix_; }
  // Call this for each line in order. It returns nothing for a line that belongs to the log itself. The
  // result is valid until the next call.
  std::optional<std::string_view> unwrap(std::string_view line);

 private:
  std::optional<std::string_view> message_of_json(std::string_view object);
  std::string_view without_prefix(std::string_view line);

  std::string learnt_prefix_;
  bool in_fields_ = false;  // each entry is a list of fields, one on a line
  bool is_first_line_ = true;
  std::string message_;
};

}  // namespace schedwhy::imports::text
