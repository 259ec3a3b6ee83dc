#include "import/archive/libarchive.hpp"

#include <dlfcn.h>

#include "import/system_libraries.hpp"

namespace schedwhy::imports {

Result<Libarchive> Libarchive::load() {
  if (!can_load_system_libraries()) return Error{"which the static binary cannot open. Unpack it first."};
  const Error missing{"which needs libarchive. Install the package libarchive13, or unpack it first."};
  void* handle = dlopen("libarchive.so.13", RTLD_NOW);
  if (handle == nullptr) return missing;
  Libarchive library;
#define SCHEDWHY_FIND(name)                                                                 \
  library.name = reinterpret_cast<decltype(library.name)>(dlsym(handle, "archive_" #name)); \
  if (library.name == nullptr) return missing;
  SCHEDWHY_LIBARCHIVE_FUNCTIONS(SCHEDWHY_FIND)
#undef SCHEDWHY_FIND
  return library;
}

}  // namespace schedwhy::imports
