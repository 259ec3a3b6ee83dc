#pragma once

#include <optional>
#include <string>

#include "base/descriptor.hpp"
#include "sys/privileges.hpp"

namespace schedwhy {

struct OutputRules {
  mode_t mode = 0600;
  bool keeps_old = true;
  std::string_view option = "-o";  // that names the file, for messages
};

// A new private file that takes its name only on `publish`, so a failed start destroys nothing. Safe for
// root in a folder that others can write to: it opens no existing file, and follows no stranger's link.
class OutputFile {
 public:
  static Result<OutputFile> create(const std::string& path, const std::optional<User>& owner,
                                   OutputRules rules = {});

  OutputFile(OutputFile&&) noexcept = default;
  ~OutputFile();

  // An earlier file of that name becomes NAME.old, or if the rules say so is replaced in one step.
  Result<> publish();

  int fd() const { return file_.get(); }

 private:
  OutputFile() = default;

  Result<> check_replaceable(const std::string& suffix) const;
  Result<> create_hidden();
  Error failure(int code = errno) const;

  OutputRules rules_;
  Descriptor folder_;
  Descriptor file_;
  std::string path_;
  std::string name_;
  std::string temporary_name_;  // empty once published
};

}  // namespace schedwhy
