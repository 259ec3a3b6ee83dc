#include "sys/output_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <deque>

#include "base/option_words.hpp"
#include "base/strings.hpp"

namespace schedwhy {
namespace {

using Earlier = OutputRules::Earlier;
using Kind = ExistingFile::Kind;

// Opens the path one name at a time, so that each symbolic link can be checked and none can be swapped in
// meanwhile. On failure errno is set, to EMLINK for a link that another user owns.
Descriptor open_folder(std::string_view path, uid_t trusted_user) {
  // This is the kernel's own limit on the symbolic links in one path.
  constexpr int kMaxLinks = 40;
  constexpr int kFlags = O_PATH | O_NOFOLLOW | O_CLOEXEC;
  Descriptor folder(open(".", kFlags));
  std::deque<std::string> names;
  const auto go_along = [&](std::string_view route) {
    if (route.starts_with('/')) folder = Descriptor(open("/", kFlags));
    const auto parts = split(route, '/');
    names.insert(names.begin(), parts.begin(), parts.end());
  };
  go_along(path);

  for (int links = 0; folder && !names.empty();) {
    Descriptor next(openat(folder.get(), names.front().c_str(), kFlags));
    names.pop_front();
    struct stat status{};
    if (!next || fstat(next.get(), &status) != 0) return {};
    if (!S_ISLNK(status.st_mode)) {
      folder = std::move(next);
      continue;
    }
    const bool trusted = status.st_uid == 0 || status.st_uid == geteuid() || status.st_uid == trusted_user;
    if (!trusted || ++links > kMaxLinks) {
      errno = trusted ? ELOOP : EMLINK;
      return {};
    }
    std::string target(PATH_MAX, '\0');
    const ssize_t size = readlinkat(next.get(), "", target.data(), target.size());
    if (size < 0) return {};
    go_along(target.substr(0, size));
  }
  return folder;
}

std::string path_of_descriptor(int fd) { return fmt::format("/proc/self/fd/{}", fd); }

// Fails with errno set, which is EEXIST if the new name is taken.
bool rename_to_free_name(int folder, const std::string& from, const std::string& to) {
  if (renameat2(folder, from.c_str(), folder, to.c_str(), RENAME_NOREPLACE) == 0) return true;
  if (errno != EINVAL && errno != ENOSYS) return false;
  // NFS and many FUSE file systems lack RENAME_NOREPLACE. There, we reserve the name with an empty file.
  const Descriptor reserved(openat(folder, to.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!reserved) return false;
  if (!lock_file(reserved.get())) {
    errno = EEXIST;  // another writer has found it empty, and is replacing it
    return false;
  }
  if (renameat(folder, from.c_str(), folder, to.c_str()) == 0) return true;
  const int cause = errno;
  unlinkat(folder, to.c_str(), 0);
  errno = cause;
  return false;
}

// Returns a prefix like "a/b/", or an empty one.
std::string folder_part_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

// Fails with errno set.
bool copy_content(int from, int to) {
  constexpr std::size_t kMostAtOnce = 1 << 30;
  for (off_t offset = 0;;) {
    const ssize_t count = sendfile(to, from, &offset, kMostAtOnce);
    if (count == 0) return true;
    if (count < 0 && errno != EINTR) return false;
  }
}

bool is_file_of(int fd, const struct stat& other) {
  struct stat status{};
  return fstat(fd, &status) == 0 && FileVersion::of(status).is_same_file(FileVersion::of(other));
}

// Ends the advice to choose another file, for a user who does that with a flag.
std::string with_flag(std::string_view flag) {
  return option_words().has_flags ? fmt::format(" with {}", flag) : "";
}

}  // namespace

Result<> check_sole_writer(int fd, const std::string& path, std::string_view signature) {
  struct stat status{};
  std::string start;
  if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || !read_at(fd, 0, signature.size(), start))
    return Ok{};
  if (status.st_size == lseek(fd, 0, SEEK_CUR) && signature.starts_with(start)) return Ok{};
  return Error{
      fmt::format("Another process, perhaps the command, has written into {}, so what this run wrote "
                  "there is lost. Name another file{}.",
                  path, with_flag("-o")),
      kOverwritten};
}

Error OutputFile::failure(int code) const {
  Error error =
      code == EMLINK
          ? Error{"Will not write " + path_ + ": the way there leads through another user's link.", code}
          : system_error("Cannot write " + path_, code);
  error.message += " Choose another place" + with_flag(rules_.option) + ".";
  return error;
}

Error OutputFile::refusal(const std::string& reason) const {
  return {fmt::format("Will not replace {}, which {}. Name another file{}.", path_, reason,
                      with_flag(rules_.option)),
          EEXIST};
}

Result<OutputFile> OutputFile::create(const std::string& path, const std::optional<User>& owner,
                                      OutputRules rules) {
  OutputFile output;
  output.rules_ = std::move(rules);
  output.path_ = path;
  output.owner_ = owner;
  if (output.name().empty()) return output.failure(path.empty() ? ENOENT : EISDIR);
  output.folder_ = open_folder(folder_part_of(path), owner ? owner->uid : 0);
  if (!output.folder_) return output.failure();
  TRY(output.check_name());
  TRY(output.create_hidden());
  // Some file systems, such as a Pi's boot partition, have no owners to change.
  if (owner && fchown(output.fd(), owner->uid, owner->gid) != 0 && errno != EPERM) return output.failure();
  fchmod(output.fd(), output.rules_.mode);  // whatever the umask
  lock_file(output.fd());
  return output;
}

Result<> OutputFile::check_name() {
  struct stat status{};
  if (fstatat(folder_.get(), name().c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0 && errno != ENOENT)
    return failure();
  if (const std::string* input = input_around(folder_.get(), rules_)) {
    return Error{fmt::format("Will not write {}, which would become a part of the input {}. Choose another "
                             "place{}.",
                             path_, *input, with_flag(rules_.option)),
                 EEXIST};
  }
  if (rules_.earlier == Earlier::left) return Ok{};
  const ExistingFile existing = ExistingFile::inspect(folder_.get(), name(), rules_);
  if (existing.kind == Kind::foreign || (existing.kind == Kind::busy && !rules_.free_path))
    return refusal(existing.reason);
  if (is_named_as_input()) {
    return Error{fmt::format("Will not write {}, which the command names too. Name another file{}.", path_,
                             with_flag(rules_.option)),
                 EEXIST};
  }
  if (!rules_.at_start) rules_.at_start = existing.version;
  return Ok{};
}

// Compares by name, because an input that the command has yet to create has no inode to compare.
bool OutputFile::is_named_as_input() const {
  return std::ranges::any_of(rules_.inputs, [this](const std::string& input) {
    const std::string folder = folder_part_of(input);
    struct stat status{};
    return input.substr(folder.size()) == name() && stat((folder + ".").c_str(), &status) == 0 &&
           is_file_of(folder_.get(), status);
  });
}

Result<> OutputFile::create_hidden() {
  // A file without a name leaves nothing behind if we are killed, but not every file system supports
  // O_TMPFILE.
  file_ = Descriptor(openat(folder_.get(), ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
  if (file_ && access(path_of_descriptor(fd()).c_str(), F_OK) == 0) return Ok{};
  file_.reset();
  return take_temporary_name();
}

// Creates the file under a temporary name, or links it there if it already exists without a name.
Result<> OutputFile::take_temporary_name() {
  const int folder = folder_.get();
  const bool exists = static_cast<bool>(file_);
  // Another attempt is made only if the name was taken.
  constexpr int kMostAttempts = 100;
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    const std::string name = fmt::format(".schedwhy-{}-{}", getpid(), monotonic_now());
    if (!exists)
      file_ = Descriptor(openat(folder, name.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (exists
            ? linkat(AT_FDCWD, path_of_descriptor(fd()).c_str(), folder, name.c_str(), AT_SYMLINK_FOLLOW) == 0
            : static_cast<bool>(file_)) {
      temporary_name_ = name;
      return Ok{};
    }
    if (errno != EEXIST) break;
  }
  return failure();
}

OutputFile::~OutputFile() {
  if (folder_ && !temporary_name_.empty()) unlinkat(folder_.get(), temporary_name_.c_str(), 0);
}

// Our own earlier file becomes NAME.old, or NAME.old.1 and so on if the file of that name must stay. Any
// other file takes the first free number, which keeps NAME.old free for the next run.
Result<> OutputFile::move_to_old(const ExistingFile& earlier) {
  const int folder = folder_.get();
  const bool is_ours = earlier.kind == Kind::ours;
  for (int number = is_ours ? 0 : 1;; ++number) {
    const std::string suffix = number == 0 ? ".old" : fmt::format(".old.{}", number);
    const std::string old = name() + suffix;
    if (!rename_to_free_name(folder, name(), old)) {
      if (errno != EEXIST) return failure();
      if (!is_ours) continue;
      const ExistingFile older = ExistingFile::inspect(folder, old, rules_);
      if (older.kind != Kind::ours) continue;
      if (renameat(folder, name().c_str(), folder, old.c_str()) != 0) return failure();
    }
    if (number == 0) return Ok{};
    notices_.push_back(
        is_ours
            ? fmt::format("The earlier {0} is kept as {0}{1}, since {0}.old must stay.", path_, suffix)
            : fmt::format("The earlier {0}, which {1}, is kept as {0}{2}.", path_, earlier.reason, suffix));
    return Ok{};
  }
}

Result<bool> OutputFile::take_free_name() {
  if (rename_to_free_name(folder_.get(), temporary_name_, name())) return true;
  if (errno != EEXIST) return failure();
  return false;
}

Result<bool> OutputFile::take_name() {
  if (rules_.earlier == Earlier::left) return take_free_name();
  const int folder = folder_.get();
  const ExistingFile existing = ExistingFile::inspect(folder, name(), rules_);
  if (existing.kind == Kind::none) return take_free_name();
  if (existing.kind == Kind::foreign || existing.kind == Kind::busy || existing.version != rules_.at_start)
    return false;
  if (existing.kind == Kind::empty || (existing.kind == Kind::ours && rules_.earlier == Earlier::replaced)) {
    if (renameat(folder, temporary_name_.c_str(), folder, name().c_str()) != 0) return failure();
    return true;
  }
  TRY(move_to_old(existing));
  return take_free_name();
}

// The kernel cannot give a new name to a file whose last name was removed, so this makes a copy.
Result<> OutputFile::save_again() {
  OutputRules rules = rules_;
  rules.earlier = Earlier::left;
  std::string place = path_;
  if (!open_folder(folder_part_of(path_), owner_ ? owner_->uid : 0)) {
    place = name();
    rules.free_path = [place, number = 1]() mutable -> Result<std::string> {
      return fmt::format("{}.{}", place, ++number);
    };
  }
  const auto copy_to_place = [&]() -> Result<OutputFile> {
    OutputFile copy = TRY(create(place, owner_, rules));
    if (!copy_content(fd(), copy.fd())) return copy.failure();
    TRY(copy.publish());
    if (dup3(copy.fd(), fd(), O_CLOEXEC) < 0) return copy.failure();
    return copy;
  };
  const std::string cause = "Another process, perhaps the command, has removed or replaced " + path_;
  Result<OutputFile> copy = copy_to_place();
  if (!copy)
    return Error{cause + ", and it could not be saved again. " + copy.error().message, copy.error().code};
  folder_ = std::move(copy->folder_);
  path_ = copy->path_;
  rules_.free_path = std::move(rules.free_path);
  notices_.push_back(fmt::format("{}, so it is saved again as {}.", cause, path_));
  return Ok{};
}

Result<> OutputFile::publish() {
  if (is_published_) TRY(check_sole_writer(fd(), path_, rules_.signature));
  write_stamp(fd(), rules_.writer);
  if (is_published_) {
    struct stat status{};
    const bool has_name =
        fstatat(folder_.get(), name().c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 && is_file_of(fd(), status);
    return has_name ? Ok{} : save_again();
  }
  if (temporary_name_.empty()) TRY(take_temporary_name());
  const std::string wanted = path_;
  for (bool named = TRY(take_name()); !named; named = TRY(take_free_name())) {
    std::string next = rules_.free_path ? TRY(rules_.free_path()) : path_;
    if (next == path_)
      return refusal(rules_.earlier == Earlier::left ? "exists already" : "another process has just written");
    path_ = std::move(next);
  }
  temporary_name_.clear();
  is_published_ = true;
  if (path_ != wanted)
    notices_.push_back(fmt::format("Another process has taken {}, so this run writes {}.", wanted, path_));
  return Ok{};
}

void OutputFile::unlock() const { flock(fd(), LOCK_UN); }

}  // namespace schedwhy
