#pragma once

#include "sys/existing_file.hpp"
#include "sys/privileges.hpp"

namespace schedwhy {

// Every file that we write is one of these, so one rule holds for all: never destroy an input, a file that
// the same command did not write, or one that another run is writing.
//
// The file is new, and takes its name only on `publish`, so a failed run destroys nothing. It is safe for
// root in a folder that others can write to: it writes to no existing file, and follows no stranger's link.
class OutputFile {
 public:
  // Fails if the name belongs to a file that must stay.
  static Result<OutputFile> create(const std::string& path, const std::optional<User>& owner,
                                   OutputRules rules);

  OutputFile(OutputFile&&) noexcept = default;
  ~OutputFile();

  // Gives the file its name. For one that is written further, call it again after the last write, or after
  // each if the rules have no signature. If it has lost its name by then, a copy takes its place and its
  // descriptor. If another process has written into it, that is an error.
  Result<> publish();
  // Lets other writers replace the file before it is closed.
  void unlock() const;

  int fd() const { return file_.get(); }
  // Where it is. After `publish`, that may be the rules' free path.
  const std::string& path() const { return path_; }
  // Sentences for the user, where `publish` put a file in another place than the usual one.
  std::vector<std::string> take_notices() { return std::exchange(notices_, {}); }

 private:
  OutputFile() = default;

  std::string name() const { return path_.substr(path_.rfind('/') + 1); }
  Result<> check_name();
  bool is_named_as_input() const;
  Result<> create_hidden();
  Result<> take_temporary_name();
  // These two return false if another file holds on to the name.
  Result<bool> take_name();
  Result<bool> take_free_name();
  Result<> move_to_old(const ExistingFile& earlier);
  Result<> save_again();
  Error failure(int code = errno) const;
  Error refusal(const std::string& reason) const;

  OutputRules rules_;
  std::optional<User> owner_;
  Descriptor folder_;
  Descriptor file_;
  std::string path_;
  std::string temporary_name_;  // empty while it has no name, and once published
  bool is_published_ = false;
  std::vector<std::string> notices_;
};

// The code of the error below.
constexpr int kOverwritten = ETXTBSY;

// Fails if another process has cut, extended or rewritten a file that we write from its start to its end.
Result<> check_sole_writer(int fd, const std::string& path, std::string_view signature);

}  // namespace schedwhy
