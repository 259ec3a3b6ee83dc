#include "store/scratch_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <cstdlib>
#include <filesystem>

namespace schedwhy::store {
namespace {

std::string temporary_folder() {
  const char* folder = secure_getenv("TMPDIR");
  return folder != nullptr ? folder : "/tmp";
}

}  // namespace

ScratchFolder::ScratchFolder() : path(temporary_folder() + "/schedwhy-XXXXXX") {
  if (mkdtemp(path.data()) == nullptr) path.clear();
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

Result<Descriptor> create_scratch_file() {
  Descriptor file(open(temporary_folder().c_str(), O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600));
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
