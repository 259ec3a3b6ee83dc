// A library for LD_PRELOAD, which stands in for hardware that the machine lacks. A file that exists below the
// folder FAKE_DEVICES is opened in the place of the real one. A mailbox is a file that holds the firmware's
// flags and its clock in hertz.
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace {

int open_fake_or_real(int folder, const char* path, int flags, va_list more) {
  const bool has_mode = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
  const mode_t mode = has_mode ? va_arg(more, mode_t) : 0;
  std::array<char, PATH_MAX> fake{};
  std::snprintf(fake.data(), fake.size(), "%s%s", std::getenv("FAKE_DEVICES"), path);
  const bool is_faked = path[0] == '/' && (flags & O_DIRECTORY) == 0 && access(fake.data(), F_OK) == 0;
  return static_cast<int>(
      syscall(SYS_openat, folder, is_faked ? fake.data() : path, flags | O_LARGEFILE, mode));
}

// The words are the size, the status, the tag, the room for values, the answer's length, and the values.
int answer_as_firmware(int device, std::uint32_t* words) {
  constexpr std::uint32_t kDone = 0x8000'0000;
  std::array<char, 64> text{};
  if (pread(device, text.data(), text.size() - 1, 0) <= 0 || words[words[0] / 4 - 1] != 0) return -1;
  char* rest = nullptr;
  const auto flags = static_cast<std::uint32_t>(std::strtoul(text.data(), &rest, 0));
  words[1] = kDone;
  if (words[2] == 0x30046) {
    // Any other value would clear flags that the firmware remembers for others.
    if (words[5] != 0) std::abort();
    words[4] = kDone | 4;
    words[5] = flags;
  } else if (words[2] == 0x30047 && words[3] >= 8 && words[5] == 3) {
    words[4] = kDone | 8;
    words[6] = static_cast<std::uint32_t>(std::strtoul(rest, nullptr, 0));
  }
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

extern "C" int open(const char* path, int flags, ...) {
  va_list more;
  va_start(more, flags);
  const int fd = open_fake_or_real(AT_FDCWD, path, flags, more);
  va_end(more);
  return fd;
}

extern "C" int openat(int folder, const char* path, int flags, ...) {
  va_list more;
  va_start(more, flags);
  const int fd = open_fake_or_real(folder, path, flags, more);
  va_end(more);
  return fd;
}

extern "C" int ioctl(int fd, unsigned long request, ...) noexcept {
  va_list more;
  va_start(more, request);
  void* argument = va_arg(more, void*);
  va_end(more);
  if (request == _IOWR(100, 0, char*)) return answer_as_firmware(fd, static_cast<std::uint32_t*>(argument));
  return static_cast<int>(syscall(SYS_ioctl, fd, request, argument));
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
