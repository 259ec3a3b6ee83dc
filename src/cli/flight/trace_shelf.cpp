#include "cli/flight/trace_shelf.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include "pipeline/recording.hpp"
#include "render/figures.hpp"

namespace schedwhy::cli {

Result<TraceShelf> TraceShelf::open(const std::string& path, std::size_t most, std::uint64_t most_bytes) {
  const std::size_t name_at = path.rfind('/') + 1;
  if (name_at == path.size())
    return Error{"-o needs a file's name, like " + path + "trace.schedwhy.", EISDIR};
  const std::size_t dot = path.rfind('.');
  TraceShelf shelf;
  shelf.stem_ = dot != std::string::npos && dot > name_at ? path.substr(0, dot) : path;
  shelf.extension_ = path.substr(shelf.stem_.size());
  shelf.most_ = most;
  shelf.most_bytes_ = most_bytes;
  TRY(OutputFile::create(TRY(shelf.free_path()), shelf.owner_));
  return shelf;
}

std::string TraceShelf::path_of(std::size_t number) const {
  return fmt::format("{}-{:03}{}", stem_, number, extension_);
}

Result<std::string> TraceShelf::free_path() const {
  for (std::size_t number = 1; number <= most_; ++number) {
    if (struct stat status{}; lstat(path_of(number).c_str(), &status) != 0) return path_of(number);
  }
  return Error{
      fmt::format("There is no room for another trace: {} taken. Move some away, or raise --max-traces.",
                  most_ == 1 ? path_of(1) + " is" : path_of(1) + " to " + path_of(most_) + " are"),
      kFull};
}

Result<TraceShelf::Saved> TraceShelf::save(const RecentWindow& window) const {
  const std::string path = TRY(free_path());
  OutputFile file = TRY(OutputFile::create(path, owner_));
  if (const Result<> written = window.write_to(file.fd()); !written)
    return trace_write_failure(path, written.error());
  struct stat status {};
  fstat(file.fd(), &status);
  const auto bytes = static_cast<std::uint64_t>(status.st_size);
  if (bytes > most_bytes_) {
    return Error{
        "Even the shortest trace of this machine takes " + format_bytes(bytes) + ". Raise --max-size.",
        EFBIG};
  }
  TRY(file.publish());
  return Saved{path, Descriptor(fcntl(file.fd(), F_DUPFD_CLOEXEC, 0)), bytes};
}

}  // namespace schedwhy::cli
