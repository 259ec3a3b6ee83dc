#include "store/scratch_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <cstdlib>

namespace schedwhy::store {

Result<Descriptor> create_scratch_file() {
  const char* folder = secure_getenv("TMPDIR");
  Descriptor file(open(folder != nullptr ? folder : "/tmp", O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600));
  if (!file) file = Descriptor(memfd_create("schedwhy", MFD_CLOEXEC));
  if (!file) return system_error("Cannot create a temporary file");
  return file;
}

Error scratch_write_failure(const std::string& name, const Error& cause) {
  return {
      "Cannot make a working copy of " + name + ": " + cause.message + ". Set TMPDIR to a folder with room.",
      cause.code};
}

}  // namespace schedwhy::store
