#pragma once

#include "symbols/elf_file.hpp"

namespace schedwhy {

// Finds shared libraries where the loader would, without running anything: by DT_RPATH, LD_LIBRARY_PATH,
// DT_RUNPATH, ld.so.cache and the system's folders. The variants in glibc-hwcaps folders are not looked at.
class LibrarySearch {
 public:
  LibrarySearch();

  // Returns the libraries that LD_PRELOAD names and that the program needs, directly or not. They are in the
  // order in which the loader looks for a symbol. A library that cannot be found is left out.
  std::vector<ElfFile> libraries_of(const ElfFile& program) const;
  // Finds a library as dlopen(name) would, if called in `program`. `program` may be null.
  std::optional<ElfFile> find(const std::string& name, const ElfFile* program) const;

 private:
  std::optional<ElfFile> find_for(const std::string& name, const ElfFile* user, const ElfFile* program) const;
  std::vector<std::string> cached_paths(std::string_view name) const;

  std::string cache_;
};

// Resolves the symbolic links in a path. If that fails, the path comes back unchanged.
std::string real_path(const std::string& path);

}  // namespace schedwhy
