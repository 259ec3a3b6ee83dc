#pragma once

#include "query/notices.hpp"
#include "record/session/session_options.hpp"
#include "record/watch/exec_hook.hpp"

namespace schedwhy {

struct NoticePlan {
  Filter filter;
  NoticeQuestion question;
  std::optional<ExecHook::Options> exec;
  bool exec_at_start = true;
  bool exec_at_end = false;

  // Called before the command runs. It returns the heading, which may be empty, or refuses the source.
  std::function<Result<std::string>(const TraceInfo&)> on_start;
  // Gives the line of a notice, without its newline.
  std::function<std::string(const Notice&)> line_of;
  std::function<ExecHook::Variables(const Notice&, const std::optional<ExplainedWait>&)> variables_of;
  // These two are called after the capture, before the wait for the command. The first needs `exec`, and the
  // second a reader that is still there.
  std::function<void(const ExecHook::Counts&)> on_exec_end;
  std::function<void(const LiveSelection& watched, std::int64_t missed_lines)> on_end;
};

// Prints the notices of a capture on stdout, without root. The capture also ends when nobody reads them any
// more. Returns the exit status.
Result<int> print_notices(SessionOptions options, const NoticePlan& plan);

}  // namespace schedwhy
