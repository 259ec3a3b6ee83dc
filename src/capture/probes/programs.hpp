#pragma once

#include <memory>

#include "symbols/libraries.hpp"

namespace schedwhy {

using Binary = std::shared_ptr<const ElfFile>;

// The files in which a name can be looked up: the programs and libraries that the targets run, or are going
// to run.
class Programs {
 public:
  // If `pids` is not empty, the command only sets the duration and is not searched. Descendants whose
  // programs cannot be read are left out.
  Programs(const std::vector<std::uint32_t>& pids, const std::vector<std::uint32_t>& descendants,
           const std::vector<std::string>& command);

  // Returns, for each target, its program and then its libraries. An error says why there is nothing to
  // search.
  Result<std::vector<std::vector<Binary>>> all() const;
  // Finds a file by its path, or by a short name such as "game", "libc.so.6" or "libc". Each target may have
  // a different file of that name.
  Result<std::vector<Binary>> named(const std::string& name) const;

 private:
  Result<> add_process(std::uint32_t pid);
  void add_command();
  Result<Binary> find_elsewhere(const std::string& name) const;

  std::vector<std::string> command_;
  LibrarySearch search_;
  std::vector<std::vector<Binary>> targets_;
  std::optional<Error> unreadable_;
};

}  // namespace schedwhy
