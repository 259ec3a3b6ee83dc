#include "symbols/libraries.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <set>

#include "base/strings.hpp"

namespace schedwhy {
namespace {

// Each library holds a descriptor.
constexpr std::size_t kMostLibraries = 768;

std::string environment(const char* name) {
  const char* value = getenv(name);
  return value != nullptr ? value : "";
}

void add_folders(std::vector<std::string>& folders, std::string_view list, const ElfFile* owner) {
  for (const std::string_view entry : split(list, ':')) {
    std::string& folder = folders.emplace_back(entry);
    for (const std::string_view origin : {"$ORIGIN", "${ORIGIN}"}) {
      if (owner != nullptr && folder.starts_with(origin))
        folder.replace(0, origin.size(), owner->path().substr(0, owner->path().rfind('/')));
    }
  }
}

std::vector<std::string> system_folders() {
  std::vector<std::string> folders;
  for (const char* tail : {"/x86_64-linux-gnu", "/aarch64-linux-gnu", "/arm-linux-gnueabihf", "64", ""}) {
    for (const std::string top : {"/lib", "/usr/lib"}) folders.push_back(top + tail);
  }
  return folders;
}

}  // namespace

std::string real_path(const std::string& path) {
  std::array<char, PATH_MAX> resolved{};
  return realpath(path.c_str(), resolved.data()) != nullptr ? resolved.data() : path;
}

LibrarySearch::LibrarySearch() {
  const Descriptor cache(open("/etc/ld.so.cache", O_RDONLY | O_CLOEXEC));
  if (!cache || !read_to_end(cache.get(), cache_)) cache_.clear();
  // Before glibc 2.32, a table of an older format comes first.
  cache_.erase(0, cache_.find("glibc-ld.so.cache1.1"));
}

std::vector<std::string> LibrarySearch::cached_paths(std::string_view name) const {
  struct Entry {
    std::uint32_t flags, name, path, unused;
    std::uint64_t hardware;
  };
  constexpr std::size_t kCountAt = 20;
  constexpr std::size_t kHeaderSize = 48;
  if (cache_.size() < kHeaderSize) return {};
  std::uint32_t count = 0;
  std::memcpy(&count, &cache_[kCountAt], sizeof count);
  std::vector<std::string> paths;
  for (std::size_t i = 0; i < std::min<std::size_t>(count, (cache_.size() - kHeaderSize) / sizeof(Entry));
       ++i) {
    Entry entry{};
    std::memcpy(&entry, &cache_[kHeaderSize + i * sizeof entry], sizeof entry);
    if (entry.hardware == 0 && std::max(entry.name, entry.path) < cache_.size() &&
        name == &cache_[entry.name])
      paths.emplace_back(&cache_[entry.path]);
  }
  return paths;
}

std::optional<ElfFile> LibrarySearch::find(const std::string& name, const ElfFile* program) const {
  return find_for(name, program, program);
}

std::optional<ElfFile> LibrarySearch::find_for(const std::string& name, const ElfFile* user,
                                               const ElfFile* program) const {
  std::vector<std::string> paths{name};
  if (name.find('/') == std::string::npos) {
    paths.clear();
    const ElfLinkage linkage = user != nullptr ? user->linkage() : ElfLinkage();
    if (user != nullptr && linkage.runpath.empty()) {
      add_folders(paths, linkage.rpath, user);
      add_folders(paths, program->linkage().rpath, program);
    }
    add_folders(paths, environment("LD_LIBRARY_PATH"), program);
    add_folders(paths, linkage.runpath, user);
    for (std::string& folder : paths) folder += "/" + name;
    for (std::string& path : cached_paths(name)) paths.push_back(std::move(path));
    for (const std::string& folder : system_folders()) paths.push_back(folder + "/" + name);
  }
  for (const std::string& path : paths) {
    Result<ElfFile> library = ElfFile::open(path);
    if (library && (program == nullptr || library->abi() == program->abi())) return std::move(*library);
  }
  return std::nullopt;
}

std::vector<ElfFile> LibrarySearch::libraries_of(const ElfFile& program) const {
  std::vector<ElfFile> libraries;
  std::set<std::string> asked;
  const auto add = [&](const std::string& name, const ElfFile& user) {
    if (libraries.size() == kMostLibraries || !asked.insert(name).second) return;
    std::optional<ElfFile> library = find_for(name, &user, &program);
    if (library && std::ranges::find(libraries, library->id(), &ElfFile::id) == libraries.end())
      libraries.push_back(std::move(*library));
  };
  std::string preloaded = environment("LD_PRELOAD");
  std::replace(preloaded.begin(), preloaded.end(), ' ', ':');
  for (const std::string_view name : split(preloaded, ':')) add(std::string(name), program);
  for (const std::string& name : program.linkage().needed) add(name, program);
  // This loops by index, since the list grows.
  for (std::size_t next = 0; next < libraries.size(); ++next) {
    for (const std::string& name : libraries[next].linkage().needed) add(name, libraries[next]);
  }
  return libraries;
}

}  // namespace schedwhy
