#include "record/saving/trace_keeper.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include "record/saving/recording.hpp"
#include "store/trace_output.hpp"
#include "sys/output_file.hpp"

namespace schedwhy {
namespace {

constexpr std::string_view kCreate = "create ";  // the requested path follows
constexpr std::string_view kPublish = "publish";
constexpr std::string_view kDiscard = "discard";

}  // namespace

OutputRules TraceKeeper::rules(std::string_view option) {
  OutputRules rules = recording_rules();
  rules.earlier = OutputRules::Earlier::left;
  rules.option = option;
  return rules;
}

Result<TraceKeeper> TraceKeeper::prepare(PathChooser choose_path, std::string_view option,
                                         std::uint64_t most_bytes) {
  auto work =
      [choose_path = std::move(choose_path), option, owner = sudo_user(),
       file = std::shared_ptr<OutputFile>()](std::string_view request) mutable -> Result<Worker::Answer> {
    const std::shared_ptr<OutputFile> last = std::exchange(file, nullptr);
    if (request == kPublish && last) {
      TRY(last->publish());
      last->unlock();
      return Worker::Answer{last->path()};
    }
    if (!request.starts_with(kCreate) || request.find('\0') != std::string_view::npos)
      return Worker::Answer();
    OutputRules file_rules = rules(option);
    // Another recorder may take the name while this file is written. A new one is then chosen.
    file_rules.free_path = [choose_path, requested = std::string(request.substr(kCreate.size()))] {
      return choose_path(requested);
    };
    const std::string path = TRY(file_rules.free_path());
    file = std::make_shared<OutputFile>(TRY(OutputFile::create(path, owner, std::move(file_rules))));
    return Worker::Answer{path, Descriptor(fcntl(file->fd(), F_DUPFD_CLOEXEC, 0))};
  };
  return TraceKeeper(TRY(PrivilegedTask::prepare("saves traces", std::move(work))), most_bytes);
}

Result<> TraceKeeper::check_writable() const {
  TRY(task_.run(kCreate));
  TRY(task_.run(kDiscard));
  return Ok{};
}

Result<TraceKeeper::Saved> TraceKeeper::write(const RecentWindow& window,
                                              const std::string& requested) const {
  auto [path, file] = TRY(task_.run(std::string(kCreate) + requested));
  if (const Result<> written = window.write_to(file.get()); !written)
    return trace_write_failure(path, written.error());
  struct stat status{};
  fstat(file.get(), &status);
  const auto bytes = static_cast<std::uint64_t>(status.st_size);
  if (bytes > most_bytes_) {
    return Error{fmt::format("Even the shortest trace of this machine takes {}K. Raise --max-size.",
                             (bytes + 1023) / 1024),
                 EFBIG};
  }
  return Saved{path, std::move(file), bytes};
}

Result<TraceKeeper::Saved> TraceKeeper::save(const RecentWindow& window, const std::string& requested) const {
  Result<Saved> saved = write(window, requested);
  Worker::Answer answer = TRY(task_.run(saved ? kPublish : kDiscard));
  if (saved) saved->path = std::move(answer.bytes);
  return saved;
}

}  // namespace schedwhy
