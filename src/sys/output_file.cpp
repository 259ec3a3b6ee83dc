#include "sys/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>
#include <cstdio>
#include <deque>

#include "base/strings.hpp"
#include "base/time.hpp"

namespace schedwhy {
namespace {

// Goes down one name at a time, so that each link can be checked and none can be swapped in meanwhile.
// Fails with errno set, which is EMLINK for a link that another user owns.
Descriptor open_folder(std::string_view path, uid_t trusted_user) {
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
    struct stat status {};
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

}  // namespace

Error OutputFile::failure(int code) const {
  Error error =
      code == EMLINK
          ? Error{"Will not write " + path_ + ": the way there leads through another user's link.", code}
          : system_error("Cannot write " + path_, code);
  error.message += " Choose another place with " + std::string(rules_.option) + ".";
  return error;
}

Result<OutputFile> OutputFile::create(const std::string& path, const std::optional<User>& owner,
                                      OutputRules rules) {
  OutputFile output;
  output.rules_ = rules;
  output.path_ = path;
  const std::size_t name_at = path.rfind('/') + 1;
  output.name_ = path.substr(name_at);
  if (output.name_.empty()) return output.failure(path.empty() ? ENOENT : EISDIR);
  output.folder_ = open_folder(std::string_view(path).substr(0, name_at), owner ? owner->uid : 0);
  if (!output.folder_) return output.failure();
  TRY(output.check_replaceable(""));
  TRY(output.create_hidden());
  // Some file systems, such as a Pi's boot partition, have no owners to change.
  if (owner && fchown(output.fd(), owner->uid, owner->gid) != 0 && errno != EPERM) return output.failure();
  fchmod(output.fd(), rules.mode);  // whatever the umask
  return output;
}

Result<> OutputFile::check_replaceable(const std::string& suffix) const {
  struct stat status {};
  if (fstatat(folder_.get(), (name_ + suffix).c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
    if (errno == ENOENT) return Ok{};
    return failure();
  }
  const std::string way_out = ". Name another file with " + std::string(rules_.option) + ".";
  struct stat folder {};
  const uid_t self = geteuid();
  if (fstat(folder_.get(), &folder) == 0 && (folder.st_mode & S_ISVTX) != 0 && self != 0 &&
      self != folder.st_uid && self != status.st_uid) {
    return Error{"Cannot replace " + path_ + suffix + ", which is another user's" + way_out, EPERM};
  }
  // A link in the place of NAME.old is replaced, never followed.
  if (!suffix.empty() && !S_ISDIR(status.st_mode)) return Ok{};
  if (S_ISREG(status.st_mode)) return rules_.keeps_old ? check_replaceable(".old") : Ok{};
  const char* kind = S_ISLNK(status.st_mode)   ? "a symbolic link"
                     : S_ISDIR(status.st_mode) ? "a folder"
                                               : "not a regular file";
  return Error{"Will not replace " + path_ + suffix + ", which is " + kind + way_out, EEXIST};
}

Result<> OutputFile::create_hidden() {
  for (int attempt = 0; attempt < 100; ++attempt) {
    const std::string name = ".schedwhy-" + std::to_string(getpid()) + "-" + std::to_string(monotonic_now());
    file_ = Descriptor(openat(folder_.get(), name.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (file_) {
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

Result<> OutputFile::publish() {
  const int folder = folder_.get();
  if (rules_.keeps_old && renameat(folder, name_.c_str(), folder, (name_ + ".old").c_str()) != 0 &&
      errno != ENOENT)
    return failure();
  if (renameat(folder, temporary_name_.c_str(), folder, name_.c_str()) != 0) return failure();
  temporary_name_.clear();
  return Ok{};
}

}  // namespace schedwhy
