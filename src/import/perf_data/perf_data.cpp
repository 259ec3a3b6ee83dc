// Reads a perf.data, whether perf wrote it to a file or to a pipe.

#include <fmt/core.h>
#include <linux/perf_event.h>

#include <filesystem>
#include <set>

#include "import/perf_data/guessed_formats.hpp"
#include "import/perf_data/perf_records.hpp"
#include "import/perf_data/record_walk.hpp"
#include "import/readers.hpp"

namespace schedwhy::imports {
namespace {

Result<> guess_formats(FileWindow& file, PerfHeader& header, ForeignTrace& trace) {
  GuessedFormats guess;
  const auto see = [&](const PerfFileRecord& record) {
    const PerfAttrs::Origin* origin =
        record.type == PERF_RECORD_SAMPLE ? header.attrs.origin_of(record) : nullptr;
    const PerfAttr* attr = origin != nullptr ? &header.attrs.all()[origin->attr] : nullptr;
    if (PerfSample sample; attr != nullptr && attr->is_tracepoint() && attr->read_sample(record.body, sample))
      guess.see(sample.raw, header.order);
  };
  (void)TRY(RecordWalk(file, header.data_start, header.data_end, header, see).run());
  // simpleperf stores the formats among its first records, so the walk may have found them.
  if (!header.tracing.version.empty()) return Ok{};
  guess.add_to(header.tracing.formats);
  if (!header.tracing.formats.empty())
    trace.warn(
        "perf stores the formats of its events as it ends, so here they are inferred from their shape.");
  return Ok{};
}

bool has_magic(std::string_view head) { return head.starts_with("PERFILE2") || head.starts_with("2ELIFREP"); }

// perf record --threads writes a folder. Its file `data` has the header and the records of the tasks that
// already existed. Each recording thread writes its records to one of `data.0`, `data.1` and so on.
class ThreadFiles {
 public:
  Result<> open(const std::filesystem::path& folder) {
    std::error_code error;
    for (std::size_t index = 0; index < kMaxCpus; ++index) {
      const std::filesystem::path path = folder / fmt::format("data.{}", index);
      if (!std::filesystem::is_regular_file(path, error)) break;
      store::InputFile& input = inputs_.emplace_back(TRY(store::InputFile::open(path)));
      files_.emplace_back(input, TRY(input.make_seekable()));
    }
    return Ok{};
  }

  bool empty() const { return files_.empty(); }

  // A sample needs the earlier mappings from all the files. So the next record always comes from the file
  // that is furthest behind in time.
  template <class Take>
  Result<bool> read(PerfHeader& header, const PerfRecords& records, Take take) {
    std::deque<RecordWalk<Take>> walks;
    std::set<std::pair<Nanos, std::size_t>> by_time;
    for (FileWindow& file : files_) {
      by_time.emplace(0, walks.size());
      walks.emplace_back(file, 0, file.size(), header, take);
    }
    while (!by_time.empty()) {
      const std::size_t index = by_time.extract(by_time.begin()).value().second;
      if (walks[index].step()) by_time.emplace(records.last_time(), index);
    }
    bool reached_ends = true;
    for (RecordWalk<Take>& walk : walks) reached_ends &= TRY(walk.run());
    return reached_ends;
  }

 private:
  std::deque<store::InputFile> inputs_;
  std::deque<FileWindow> files_;
};

Result<> read_recording(store::InputFile& input, ForeignTrace& trace) {
  FileWindow file(input, TRY(input.make_seekable()));
  PerfHeader header = TRY(PerfHeader::read(file));
  ThreadFiles threads;
  if (header.is_part_of_folder) {
    if (input.path() != "-") TRY(threads.open(std::filesystem::path(input.path()).parent_path()));
    if (threads.empty()) {
      return Error{input.name() +
                   " is one part of a recording by perf record --threads, and data.0 is not beside it. Name "
                   "the folder that perf wrote."};
    }
  }
  if (!header.is_pipe && !header.simpleperf && header.tracing.version.empty() &&
      std::ranges::any_of(header.attrs.all(), &PerfAttr::is_tracepoint))
    TRY(guess_formats(file, header, trace));
  PerfRecords records(header, trace);
  const auto take = [&](const PerfFileRecord& record) { records.take(record); };
  RecordWalk walk(file, header.data_start, header.data_end, header, take);
  walk.take_many = [&](std::string_view bytes) { return records.take_plain_samples(bytes); };
  bool reached_end = TRY(walk.run());
  reached_end &= TRY(threads.read(header, records, take));
  if (walk.hardware_trace_bytes() > 0) trace.warn("did not read the file's hardware trace of instructions.");
  records.finish(reached_end && !header.was_killed && !header.is_cut && !input.broke_off());
  return Ok{};
}

Result<store::InputFile> open_header_of_folder(const store::InputFile& folder) {
  const std::filesystem::path path = std::filesystem::path(folder.path()) / "data";
  // Opening a pipe could block.
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) return Error{};
  return store::InputFile::open(path);
}

}  // namespace

bool is_perf_data(const store::InputFile& input) {
  if (!input.is_folder()) return has_magic(input.head());
  const Result<store::InputFile> header = open_header_of_folder(input);
  return header && has_magic(header->head());
}

Result<> read_perf_data(store::InputFile& input, ForeignTrace& trace) {
  trace.info.source = "perf.data";
  if (!input.is_folder()) return read_recording(input, trace);
  store::InputFile header = TRY(open_header_of_folder(input));
  return read_recording(header, trace);
}

}  // namespace schedwhy::imports
