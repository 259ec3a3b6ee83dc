#pragma once

#include "sys/existing_file.hpp"
#include "sys/privileges.hpp"

namespace schedwhy {

// Every file that we write is an OutputFile, so one rule holds for all of them: never destroy an input, a
// file that the same command did not write, or a file that another run is writing.
//
// The file is new, and gets its name only at `publish`, so a failed run destroys nothing. It is safe for root
// in a folder that others can write to, because it writes to no existing file and follows no other user's
// symbolic link.
class OutputFile {
 public:
  // Fails if the name belongs to a file that must stay.
  static Result<OutputFile> create(const std::string& path, const std::optional<User>& owner,
                                   OutputRules rules);

  OutputFile(OutputFile&&) noexcept = default;
  ~OutputFile();

  // Gives the file its name. If more is written afterwards, call this again after the last write, or after
  // every write if the rules have no signature. If the file has lost its name by then, a copy takes over its
  // place and its descriptor. If another process has written into it, that is an error.
  Result<> publish();
  // Lets other writers replace the file before it is closed.
  void unlock() const;

  int fd() const { return file_.get(); }
  // After `publish`, this may be a path from OutputRules::free_path.
  const std::string& path() const { return path_; }
  // Returns sentences that tell the user when `publish` has put a file somewhere unusual.
  std::vector<std::string> take_notices() { return std::exchange(notices_, {}); }

 private:
  OutputFile() = default;

  std::string name() const { return path_.substr(path_.rfind('/') + 1); }
  Result<> check_name();
  bool is_named_as_input() const;
  Result<> create_hidden();
  Result<> take_temporary_name();
  // These two return false if another file keeps the name.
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

// The error code of `check_sole_writer`.
constexpr int kOverwritten = ETXTBSY;

// Fails if another process has cut, extended or rewritten a file that we write from its start to its end.
Result<> check_sole_writer(int fd, const std::string& path, std::string_view signature);

}  // namespace schedwhy
