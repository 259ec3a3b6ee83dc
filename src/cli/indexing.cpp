#include "cli/indexing.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include "cli/live/progress.hpp"
#include "record/session/signals.hpp"
#include "render/terminal.hpp"
#include "sys/file_stamp.hpp"

namespace schedwhy::cli {
namespace {

Result<> finish_within_memory(IndexCompletion& completion, int fd) try {
  return completion.finish(fd);
} catch (const std::bad_alloc&) {
  return Error{"Cannot add the index: out of memory."};
}

}  // namespace

Result<store::TraceFile> reopen_trace(const OutputFile& file) {
  return store::TraceFile::open(Descriptor(fcntl(file.fd(), F_DUPFD_CLOEXEC, 0)), file.path());
}

void complete_index(IndexCompletion& completion, const OutputFile& file, std::string_view writer, bool quiet,
                    int status) {
  if (!completion.is_needed()) return;
  exit_on_stop(status);
  // This takes every core, on a machine that may have other work.
  constexpr int kLowestNice = 19;
  setpriority(PRIO_PROCESS, 0, kLowestNice);
  Progress line(false);
  if (!quiet && line.is_due()) line.draw("Completing the index, for quick answers later. Ctrl-C skips this.");
  const Result<> done = finish_within_memory(completion, file.fd());
  write_stamp(file.fd(), writer);
  line.erase();
  if (!done) say("warning: " + done.error().message + " The trace is whole, but slower to read.");
}

}  // namespace schedwhy::cli
