#include "store/input.hpp"

#include "store/blocks.hpp"

namespace schedwhy::store {

Result<TraceFile> open_trace(const std::string& path) {
  InputFile input = TRY(InputFile::open(path));
  return open_trace(input);
}

Result<TraceFile> open_trace(InputFile& input) {
  if (input.is_folder()) return Error{input.name() + " is a folder. Name a trace file.", EISDIR};
  if (const Result<> ours = check_file_header(input.head()); !ours)
    return Error{input.name() + " " + ours.error().message};
  (void)TRY(input.make_seekable());
  return TraceFile::open(input.release(), input.name());
}

}  // namespace schedwhy::store
