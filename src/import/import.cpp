#include "import/import.hpp"

#include "import/archive/archive.hpp"
#include "import/batch_queue.hpp"
#include "import/converter.hpp"
#include "import/ctf/library_guard.hpp"
#include "import/own_export.hpp"
#include "import/readers.hpp"
#include "store/input.hpp"
#include "store/scratch_file.hpp"
#include "store/trace_writer.hpp"

namespace schedwhy::imports {
namespace {

struct Reader {
  bool (*recognises)(const store::InputFile&);
  Result<> (*read)(store::InputFile&, ForeignTrace&);
  bool may_crash = false;  // The reader uses a library that can crash on damaged input.
};

// The last two formats have no magic number, so they are tried last.
constexpr Reader kReaders[] = {
    {is_perf_data, read_perf_data}, {is_simpleperf_report, read_simpleperf_report},
    {is_trace_dat, read_trace_dat}, {is_ctf, read_ctf, true},
    {is_perfetto, read_perfetto},   {is_text, read_text},
};

// For the progress line: about this share of an import's time goes to reading, and the rest to converting.
constexpr double kShareOfReading = 0.6;

// A batch is large enough to be worth handing to another thread. It grows further while an event may still
// have to be inserted into it.
constexpr std::size_t kUsualBatch = 1 << 15;
constexpr std::size_t kLargestBatch = 1 << 17;

template <class Source>
Result<> write_events(ForeignTrace& trace, Source& source, int fd, const OnProgress& on_progress) {
  // A recorder ends chunks early in case it is killed. An import need not, so only their size limits them.
  TraceWriter writer(fd, trace.info, {.span = kEndOfTime});
  writer.set_end(trace.range.end);
  TRY(writer.open());
  Batch& batch = source.batch();
  BatchQueue queue(writer);
  for (std::span<const ForeignEvent> events; !(events = trace.events.next()).empty();) {
    source.take(events);
    if (batch.events.size() < (source.is_unsettled() ? kLargestBatch : kUsualBatch)) continue;
    TRY(queue.add(batch));
    const auto done = static_cast<double>(trace.range.clamp(batch.watermark) - trace.range.start);
    on_progress(kShareOfReading + (1 - kShareOfReading) * done / static_cast<double>(trace.range.length()));
  }
  TRY(queue.finish());
  source.finish();
  TRY(writer.add(batch));
  return writer.close(trace.complete);
}

Result<> convert(Unpacked& opened, const Reader& reader, int file, const OnProgress& on_progress) {
  store::InputFile& input = opened.trace;
  ForeignTrace trace;
  trace.info.imported = true;
  input.on_progress = [&](std::uint64_t done, std::optional<std::uint64_t> size) {
    if (!size) return on_progress(std::nullopt);
    on_progress(kShareOfReading * std::min(1.0, static_cast<double>(done) / static_cast<double>(*size)));
  };
  TRY(reader.read(input, trace));
  if (input.broke_off() || opened.cut_short) trace.complete = false;
  trace.close();
  TRY(trace.check_spools(input.name()));

  Result<> written = Ok{};
  if (std::optional<OwnExport> own = OwnExport::recognise(trace)) {
    written = write_events(trace, *own, file, on_progress);
  } else {
    Converter converter(trace, TRY(plan_import(trace, input.name())));
    written = write_events(trace, converter, file, on_progress);
  }
  if (!written) return store::scratch_write_failure(input.name(), written.error());
  return trace.check_spools(input.name());
}

bool is_ours(const store::InputFile& input) {
  return input.head().substr(0, 16).find("SCHEDWHY") != std::string_view::npos;
}

// Whether a file in an archive is a trace. Unlike a file that the user names, a text must start with events,
// or a README would count.
bool is_trace(const store::InputFile& input) {
  return is_ours(input) || std::ranges::any_of(kReaders, [&](const Reader& reader) {
           return reader.recognises(input) && (reader.recognises != is_text || starts_with_events(input));
         });
}

}  // namespace

Result<std::string> clock_named(std::string_view ftrace_name, const std::string& file_name) {
  for (const std::string_view ticks : {"counter", "uptime", "x86-tsc", "ppc-tb"}) {
    if (ftrace_name != ticks) continue;
    return Error{file_name +
                 " was recorded on a clock that does not count time, so it has no durations. Record with "
                 "the clock mono: trace-cmd record -C mono."};
  }
  return std::string(ftrace_name == "mono" ? "monotonic" : ftrace_name.substr(0, 32));
}

Result<store::TraceFile> open_any_trace(const std::string& path, const OnProgress& on_progress) {
  Unpacked opened{TRY(store::InputFile::open(path))};
  if (is_archive(opened.trace)) opened = TRY(unpack(std::move(opened.trace), is_trace));
  store::InputFile& input = opened.trace;
  if (is_ours(input)) return store::open_trace(input);
  for (const Reader& reader : kReaders) {
    if (!reader.recognises(input)) continue;
    Descriptor file = TRY(store::create_scratch_file());
    const auto work = [&] { return convert(opened, reader, file.get(), on_progress); };
    TRY(reader.may_crash ? run_guarded(work, input.name()) : work());
    return store::TraceFile::open(std::move(file), input.name());
  }
  if (input.is_folder() || input.head().size() < 16) return store::open_trace(input);
  return Error{
      input.name() +
      " is not a schedwhy trace, nor one of the others that it reads: perf.data, trace.dat, Perfetto's, "
      "CTF, and the text of ftrace and perf script."};
}

}  // namespace schedwhy::imports
