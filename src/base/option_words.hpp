#pragma once

#include <string_view>

namespace schedwhy {

// How errors and warnings name what the user can set. The commands have flags where the library has fields,
// and the layers below serve both. The defaults are the library's words.
struct OptionWords {
  bool has_flags = false;
  std::string_view another_source = "another source";
  std::string_view perf_source = "the source perf";
  std::string_view proc_source = "the source proc";
  std::string_view buffer_size = "buffer_bytes";
  std::string_view process_target = "a pid";
  // Each of these three stands between "No thread in this trace" and a value.
  std::string_view matches_pid = "has the pid";
  std::string_view matches_cgroup = "is in the cgroup";
  std::string_view matches_thread = "matches";
  // Each of these two ends a message.
  std::string_view after_exited_process = ".";
  std::string_view after_no_thread = ".";
};

const OptionWords& option_words();
// A program calls this once, before it starts a thread.
void set_option_words(const OptionWords& words);

}  // namespace schedwhy
