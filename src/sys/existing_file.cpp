#include "sys/existing_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <cstring>

namespace schedwhy {
namespace {

using Kind = ExistingFile::Kind;

FileVersion version_of(int fd) {
  struct stat status{};
  return fstat(fd, &status) == 0 ? FileVersion::of(status) : FileVersion();
}

const std::string* find_input(const FileVersion& file, const OutputRules& rules) {
  for (const std::string& input : rules.inputs) {
    struct stat status{};
    if (stat(input.c_str(), &status) == 0 && FileVersion::of(status).is_same_file(file)) return &input;
  }
  return nullptr;
}

// Why the file must stay, whatever it holds. Empty if there is no such reason.
std::string reason_to_stay(int folder, const struct stat& status, const OutputRules& rules) {
  if (S_ISLNK(status.st_mode)) return "is a symbolic link";
  if (S_ISDIR(status.st_mode)) return "is a folder";
  if (!S_ISREG(status.st_mode)) return "is not a regular file";
  struct stat parent{};
  const uid_t self = geteuid();
  if (fstat(folder, &parent) == 0 && (parent.st_mode & S_ISVTX) != 0 && self != 0 && self != parent.st_uid &&
      self != status.st_uid) {
    return "is another user's";
  }
  const FileVersion file = FileVersion::of(status);
  if (find_input(file, rules) != nullptr) return "is an input of this command";
  constexpr std::array kStreams{"stdin", "stdout", "stderr"};
  for (int fd = 0; fd <= STDERR_FILENO; ++fd) {
    if (version_of(fd).is_same_file(file)) return std::string("is this command's ") + kStreams[fd];
  }
  return {};
}

ExistingFile judge_content(int fd, const OutputRules& rules) {
  if (version_of(fd).size == 0) return {Kind::empty};
  const Stamp stamp = read_stamp(fd, rules.writer);
  if (stamp == Stamp::valid) return {Kind::ours};
  if (rules.signature.empty()) {
    if (stamp == Stamp::unsupported) return {Kind::movable, "this file system cannot trace to its writer"};
  } else if (std::string start; read_at(fd, 0, rules.signature.size(), start) && start == rules.signature) {
    if (stamp != Stamp::other && !rules.needs_stamp) return {Kind::ours};
    return {Kind::movable, "another command may have written"};
  }
  if (stamp == Stamp::other) return {Kind::foreign, "another command of schedwhy wrote"};
  const std::string writer = "schedwhy " + std::string(rules.writer);
  return {Kind::foreign, stamp == Stamp::outdated ? "has changed since " + writer + " wrote it"
                                                  : "is not marked as written by " + writer};
}

}  // namespace

bool lock_file(int fd) {
  if (flock(fd, LOCK_EX | LOCK_NB) == 0) return true;
  // On NFS, a descriptor that is open for reading can take only a shared lock. That still detects a writer's
  // lock.
  if (errno == EBADF && flock(fd, LOCK_SH | LOCK_NB) == 0) return true;
  return errno != EWOULDBLOCK;
}

ExistingFile ExistingFile::inspect(int folder, const std::string& name, const OutputRules& rules) {
  const auto unreadable = [] {
    return errno == ENOENT
               ? ExistingFile()
               : ExistingFile{Kind::foreign, std::string("cannot be read (") + strerror(errno) + ")"};
  };
  struct stat status{};
  if (fstatat(folder, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return unreadable();
  if (std::string reason = reason_to_stay(folder, status, rules); !reason.empty())
    return {Kind::foreign, std::move(reason)};
  Descriptor file(openat(folder, name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  if (!file) return unreadable();

  // Whoever can read a file can lock it, so a lock on a world-readable file proves nothing.
  const bool is_locked = (rules.mode & S_IROTH) == 0 && !lock_file(file.get());
  // The name is looked up again, since the last holder of the lock may have moved the file.
  const FileVersion version = version_of(file.get());
  if (is_locked || !version.is_same_file(FileVersion::of(status)) ||
      fstatat(folder, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0 ||
      !version.is_same_file(FileVersion::of(status))) {
    return {Kind::busy, "another process is writing"};
  }
  ExistingFile existing = judge_content(file.get(), rules);
  existing.version = version;
  existing.lock = std::move(file);
  return existing;
}

const std::string* input_around(int folder, const OutputRules& rules) {
  // A CTF trace is a folder with a file of this name, and its readers take every other file there for events.
  if (faccessat(folder, "metadata", F_OK, 0) != 0) return nullptr;
  constexpr int kFlags = O_PATH | O_DIRECTORY | O_CLOEXEC;
  FileVersion below;
  for (Descriptor place(openat(folder, ".", kFlags)); place;
       place = Descriptor(openat(place.get(), "..", kFlags))) {
    const FileVersion here = version_of(place.get());
    if (here.is_same_file(std::exchange(below, here))) break;  // the root is its own parent
    if (const std::string* input = find_input(here, rules)) return input;
  }
  return nullptr;
}

}  // namespace schedwhy
