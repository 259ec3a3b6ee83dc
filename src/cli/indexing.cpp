#include "cli/indexing.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include "cli/live/progress.hpp"
#include "render/terminal.hpp"

namespace schedwhy::cli {

Result<store::TraceFile> reopen_trace(const OutputFile& file) {
  return store::TraceFile::open(Descriptor(fcntl(file.fd(), F_DUPFD_CLOEXEC, 0)), file.path());
}

void complete_index(IndexCompletion& completion, const OutputFile& file, bool quiet) {
  if (!completion.is_needed()) return;
  // This takes every core, on a machine that may have other work.
  constexpr int kLowestNice = 19;
  setpriority(PRIO_PROCESS, 0, kLowestNice);
  Progress line(false);
  if (!quiet && line.is_due()) line.draw("Completing the index, so that later questions are quick.");
  const Result<> done = completion.finish(file.fd());
  line.erase();
  if (!done) say("warning: " + done.error().message + " The trace is whole, but slower to read.");
}

}  // namespace schedwhy::cli
