#include "store/input.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <cstdlib>

#include "base/c_handle.hpp"
#include "store/blocks.hpp"

namespace schedwhy::store {
namespace {

// A trace is compressed already, so gzip gains little on a real one.
constexpr std::int64_t kMaxGzipRatio = 100;
constexpr std::int64_t kAlwaysAllowedBytes = 16 << 20;

// zlib passes on what is not gzip unchanged. A stream that breaks off gives a trace that was cut short.
Result<Descriptor> spool(Descriptor input, const std::string& name) {
  const CHandle<gzFile_s, gzclose> stream(gzdopen(input.release(), "rb"));
  if (!stream) return system_error("Cannot read " + name);
  Descriptor copy = TRY(create_scratch_file());
  std::string buffer(1 << 16, '\0');
  for (std::int64_t total = 0;;) {
    const int count = gzread(stream.get(), buffer.data(), static_cast<unsigned>(buffer.size()));
    if (count < 0 && total == 0) return Error{name + " cannot be unpacked. Check it with: gzip -t"};
    if (count <= 0) return copy;
    const std::string_view bytes(buffer.data(), count);
    if (const Result<> written = write_all(copy.get(), bytes); !written) {
      return Error{"Cannot make a working copy of " + name + ": " + written.error().message +
                   ". Set TMPDIR to a folder with room."};
    }
    if (total == 0 && !check_file_header(bytes)) return copy;  // enough to say what is wrong
    total += count;
    const std::int64_t packed = gzoffset(stream.get());  // negative for a pipe
    if (total > kAlwaysAllowedBytes && packed > 0 && total / kMaxGzipRatio > packed) {
      return Error{name +
                   " unpacks to over 100 times its size, which no trace does. To try anyway, gunzip it."};
    }
  }
}

}  // namespace

Result<Descriptor> create_scratch_file() {
  const char* folder = secure_getenv("TMPDIR");
  Descriptor file(open(folder != nullptr ? folder : "/tmp", O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600));
  if (!file) file = Descriptor(memfd_create("schedwhy", MFD_CLOEXEC));
  if (!file) return system_error("Cannot create a temporary file");
  return file;
}

Result<TraceFile> open_trace(const std::string& path) {
  const bool from_stdin = path == "-";
  const std::string name = from_stdin ? "Standard input" : path;
  Descriptor file(from_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                             : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0) {
    Error error = system_error("Cannot open " + name);
    if (error.code == ENOENT) error.message += " Name a trace, or make one with: schedwhy record -- COMMAND";
    if (error.code == EACCES) error.message += " A trace is private: read it as the user who recorded it.";
    return error;
  }
  if (S_ISDIR(status.st_mode)) return Error{name + " is a folder. Name a trace file.", EISDIR};

  std::string magic;
  if (!S_ISREG(status.st_mode) || (read_at(file.get(), 0, 2, magic) && magic == "\x1f\x8b")) {
    file = TRY(spool(std::move(file), name));
  }
  return TraceFile::open(std::move(file), name);
}

}  // namespace schedwhy::store
