#include "cli/live/trace_keeper.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "record/recording.hpp"
#include "render/figures.hpp"
#include "store/trace_output.hpp"
#include "sys/output_file.hpp"

namespace schedwhy::cli {
namespace {

constexpr std::string_view kCreate = "create ";  // the wish follows
constexpr std::string_view kPublish = "publish";
constexpr std::string_view kDiscard = "discard";

}  // namespace

OutputRules TraceKeeper::rules(std::string_view option) {
  OutputRules rules = recording_rules();
  rules.earlier = OutputRules::Earlier::left;
  rules.option = option;
  return rules;
}

Result<TraceKeeper> TraceKeeper::prepare(Placer placer, std::string_view option, std::uint64_t most_bytes) {
  auto work = [placer = std::move(placer), option, owner = sudo_user(), file = std::shared_ptr<OutputFile>()](
                  std::string_view request) mutable -> Result<Worker::Answer> {
    const std::shared_ptr<OutputFile> last = std::exchange(file, nullptr);
    if (request == kPublish && last) {
      TRY(last->publish());
      last->unlock();
      return Worker::Answer{last->path()};
    }
    if (!request.starts_with(kCreate) || request.find('\0') != std::string_view::npos)
      return Worker::Answer();
    OutputRules file_rules = rules(option);
    // Another recorder may take the place while this file is written, so it may be asked for again.
    file_rules.free_path = [placer, wish = std::string(request.substr(kCreate.size()))] {
      return placer(wish);
    };
    const std::string path = TRY(file_rules.free_path());
    file = std::make_shared<OutputFile>(TRY(OutputFile::create(path, owner, std::move(file_rules))));
    return Worker::Answer{path, Descriptor(fcntl(file->fd(), F_DUPFD_CLOEXEC, 0))};
  };
  return TraceKeeper(TRY(Errand::prepare("saves traces", std::move(work))), most_bytes);
}

Result<> TraceKeeper::try_out() const {
  TRY(errand_.run(kCreate));
  TRY(errand_.run(kDiscard));
  return Ok{};
}

Result<TraceKeeper::Saved> TraceKeeper::write(const RecentWindow& window, const std::string& wish) const {
  auto [path, file] = TRY(errand_.run(std::string(kCreate) + wish));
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

Result<TraceKeeper::Saved> TraceKeeper::save(const RecentWindow& window, const std::string& wish) const {
  Result<Saved> saved = write(window, wish);
  Worker::Answer answer = TRY(errand_.run(saved ? kPublish : kDiscard));
  if (saved) saved->path = std::move(answer.bytes);
  return saved;
}

}  // namespace schedwhy::cli
