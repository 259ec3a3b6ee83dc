#include "base/descriptor.hpp"

#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <system_error>

namespace schedwhy {
namespace {

Error last_error() { return {std::generic_category().message(errno), errno}; }

}  // namespace

void Descriptor::reset() {
  const int saved = errno;
  if (fd_ >= 0) close(release());
  errno = saved;
}

void Unmap::operator()(std::byte* address) const { munmap(address, size); }

Result<Mapping> map_shared(int fd, std::size_t size, int protection) {
  void* address = mmap(nullptr, size, protection, MAP_SHARED, fd, 0);
  if (address == MAP_FAILED) return system_error("Cannot map a kernel buffer");
  return Mapping(static_cast<std::byte*>(address), Unmap{size});
}

Result<> write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(fd, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (errno == EAGAIN) {  // an inherited stdout may be non-blocking
      pollfd writable{fd, POLLOUT, 0};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return last_error();
    }
  }
  return Ok{};
}

Result<> read_to_end(int fd, std::string& bytes) {
  std::array<char, 16384> buffer;
  for (bytes.clear();;) {
    const ssize_t count = read(fd, buffer.data(), buffer.size());
    if (count == 0) return Ok{};
    if (count > 0) {
      bytes.append(buffer.data(), count);
    } else if (errno != EINTR) {
      return last_error();
    }
  }
}

Result<> read_at(int fd, std::uint64_t offset, std::size_t size, std::string& bytes) {
  bytes.resize(size);
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count = pread(fd, bytes.data() + done, size - done, static_cast<off_t>(offset + done));
    if (count > 0) {
      done += count;
    } else if (count == 0) {
      bytes.resize(done);
    } else if (errno != EINTR) {
      return last_error();
    }
  }
  return Ok{};
}

}  // namespace schedwhy
