#include "cli/flight/trace_shelf.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include "pipeline/recording.hpp"
#include "render/figures.hpp"
#include "sys/output_file.hpp"

namespace schedwhy::cli {
namespace {

constexpr std::string_view kCreate = "create";
constexpr std::string_view kPublish = "publish";
constexpr std::string_view kDiscard = "discard";

// Creates and names the files, which may take root.
class Keeper {
 public:
  Keeper(std::string stem, std::string extension, std::size_t most)
      : stem_(std::move(stem)), extension_(std::move(extension)), most_(most) {}

  Result<Worker::Answer> operator()(std::string_view request) {
    const std::shared_ptr<OutputFile> last = std::move(file_);
    if (request == kPublish && last) TRY(last->publish());
    if (request != kCreate) return Worker::Answer();
    const std::string path = TRY(free_path());
    file_ = std::make_shared<OutputFile>(TRY(OutputFile::create(path, owner_)));
    return Worker::Answer{path, Descriptor(fcntl(file_->fd(), F_DUPFD_CLOEXEC, 0))};
  }

 private:
  std::string path_of(std::size_t number) const {
    return fmt::format("{}-{:03}{}", stem_, number, extension_);
  }

  Result<std::string> free_path() const {
    for (std::size_t number = 1; number <= most_; ++number) {
      if (struct stat status{}; lstat(path_of(number).c_str(), &status) != 0) return path_of(number);
    }
    return Error{
        fmt::format("There is no room for another trace: {} taken. Move some away, or raise --max-traces.",
                    most_ == 1 ? path_of(1) + " is" : path_of(1) + " to " + path_of(most_) + " are"),
        TraceShelf::kFull};
  }

  std::string stem_;
  std::string extension_;
  std::size_t most_;
  std::optional<User> owner_ = sudo_user();
  std::shared_ptr<OutputFile> file_;
};

}  // namespace

Result<TraceShelf> TraceShelf::open(const std::string& path, std::size_t most, std::uint64_t most_bytes) {
  const std::size_t name_at = path.rfind('/') + 1;
  if (name_at == path.size())
    return Error{"-o needs a file's name, like " + path + "trace.schedwhy.", EISDIR};
  const std::size_t dot = path.rfind('.');
  const std::string stem = dot != std::string::npos && dot > name_at ? path.substr(0, dot) : path;
  Errand keeper = TRY(Errand::prepare("saves traces", Keeper(stem, path.substr(stem.size()), most)));
  TRY(keeper.run(kCreate));
  TRY(keeper.run(kDiscard));
  return TraceShelf(std::move(keeper), most_bytes);
}

Result<TraceShelf::Saved> TraceShelf::write_next(const RecentWindow& window) const {
  auto [path, file] = TRY(keeper_.run(kCreate));
  if (const Result<> written = window.write_to(file.get()); !written)
    return trace_write_failure(path, written.error());
  struct stat status {};
  fstat(file.get(), &status);
  const auto bytes = static_cast<std::uint64_t>(status.st_size);
  if (bytes > most_bytes_) {
    return Error{
        "Even the shortest trace of this machine takes " + format_bytes(bytes) + ". Raise --max-size.",
        EFBIG};
  }
  return Saved{path, std::move(file), bytes};
}

Result<TraceShelf::Saved> TraceShelf::save(const RecentWindow& window) const {
  Result<Saved> saved = write_next(window);
  TRY(keeper_.run(saved ? kPublish : kDiscard));
  return saved;
}

}  // namespace schedwhy::cli
