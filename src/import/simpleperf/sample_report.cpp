// What `simpleperf report-sample --protobuf` writes, and Android Studio saves: samples whose frames have
// been named. The numbers are those of simpleperf's cmd_report_sample.proto.

#include <fmt/core.h>

#include "base/quantities.hpp"
#include "import/binary/byte_reader.hpp"
#include "import/binary/file_window.hpp"
#include "import/binary/protobuf.hpp"
#include "import/binary/sampled_events.hpp"
#include "import/readers.hpp"

namespace schedwhy::imports {
namespace {

constexpr std::string_view kMagic = "SIMPLEPERF";

class SampleReport {
 public:
  explicit SampleReport(ForeignTrace& trace) : trace_(trace) {}

  // The files and threads come after the samples that refer to them, so they are read in a pass before.
  void take_description(pbf_reader record) {
    if (const pbf_reader file = message_in(record, 3)) take_file(file);
    if (const pbf_reader thread = message_in(record, 4))
      trace_.list_thread(id_in(thread, 1), id_in(thread, 2), text_in(thread, 3));
    for (pbf_reader info = message_in(record, 5); info.next(1, kMessage);)
      events_.emplace_back(text_of(info));
  }

  void take_event(pbf_reader record) {
    if (const pbf_reader sample = message_in(record, 1)) take_sample(sample);
    if (const std::uint64_t lost = number_in(message_in(record, 2), 2); lost > 0)
      trace_.lose_samples(trace_.range.end - 1, lost);
    if (const pbf_reader change = message_in(record, 6)) {
      trace_.own_switch({static_cast<Nanos>(number_in(change, 2)), UINT32_MAX, id_in(change, 3)},
                        number_in(change, 1) == 0, false);
    }
  }

  void finish() {
    Sampling& sampling = trace_.info.sampling;
    sampling.weighs_time =
        sampling.event.starts_with("cpu-clock") || sampling.event.starts_with("task-clock");
    if (trace_.count(ForeignTrace::Kind::sample) > 0) trace_.stacks = stacks_.table();
    other_samples_.warn(trace_, sampling.event);
    trace_.lacks_preemptions = trace_.count(ForeignTrace::Kind::switch_record) > 0;
  }

 private:
  struct File {
    ModuleId module = 0;
    std::vector<TextId> functions;
  };

  static Tid id_in(const pbf_reader& message, std::uint32_t tag) {
    return static_cast<Tid>(number_in(message, tag));
  }

  void take_file(pbf_reader message) {
    const std::string_view path = text_in(message, 2);
    const bool is_kernel = path.starts_with("[kernel") || path.ends_with(".ko");
    trace_.info.sampling.kernel |= is_kernel;
    File& file = files_[number_in(message, 1)];
    file.module = stacks_.module(path, "", is_kernel);
    while (message.next(3, kMessage)) file.functions.push_back(stacks_.text(text_of(message)));
  }

  StackId stack_of(pbf_reader sample) {
    frames_.clear();
    while (frames_.size() < kDeepestStack && sample.next(3, kMessage)) {
      const pbf_reader frame = sample.get_message();
      const File& file = files_[number_in(frame, 2)];
      StackTable::Symbol symbol;
      if (const std::uint64_t index = number_in(frame, 3); index < file.functions.size())
        symbol.frames.push_back({file.functions[static_cast<std::size_t>(index)]});
      frames_.push_back(stacks_.location(file.module, number_in(frame, 1), std::move(symbol)));
    }
    StackId stack = kNoStack;
    for (; !frames_.empty(); frames_.pop_back()) stack = stacks_.push(stack, frames_.back());
    return stack;
  }

  void take_sample(const pbf_reader& sample) {
    Sampling& sampling = trace_.info.sampling;
    const std::uint64_t type = number_in(sample, 5);
    const std::string_view event =
        type < events_.size() ? std::string_view(events_[static_cast<std::size_t>(type)]) : "samples";
    const CommonFields common{static_cast<Nanos>(number_in(sample, 1)), 0, id_in(sample, 2)};
    if (event == "sched:sched_switch") {
      sampling.off_core = true;
      return trace_.sample(common, stack_of(sample), 0, kLeavingCore | kCoreUnseen);
    }
    if (sampling.event.empty()) sampling.event = event;
    if (name_the_same_event(event, sampling.event)) {
      trace_.sample(common, stack_of(sample), std::max<std::uint64_t>(number_in(sample, 4), 1), kCoreUnseen);
    } else {
      other_samples_.count(event);
    }
  }

  ForeignTrace& trace_;
  StackInterner stacks_;
  std::map<std::uint64_t, File> files_;
  std::vector<std::string> events_;
  OtherSamples other_samples_;
  std::vector<LocationId> frames_;
};

struct Pass {
  bool is_whole = false;
  std::int64_t damaged = 0;
};

// Each record follows its size, and a size of 0 ends the file.
Pass for_each_record(FileWindow& file, const std::function<void(pbf_reader)>& take) {
  constexpr std::size_t kVersionSize = 2;
  Pass pass;
  ByteReader bytes(file, kMagic.size() + kVersionSize, {});
  for (std::string_view record; !(record = bytes.take(bytes.u32())).empty();) {
    try {
      take({record.data(), record.size()});
    } catch (const protozero::exception&) {
      ++pass.damaged;
    }
  }
  pass.is_whole = bytes.ok();
  return pass;
}

}  // namespace

bool is_simpleperf_report(const store::InputFile& input) { return input.head().starts_with(kMagic); }

Result<> read_simpleperf_report(store::InputFile& input, ForeignTrace& trace) {
  trace.info.source = "simpleperf report";
  trace.info.clock = "unknown";
  FileWindow file(input, TRY(input.make_seekable()));
  if (const std::uint16_t version = ByteReader(file, kMagic.size(), {}).u16(); version > 1) {
    return Error{
        fmt::format("{} is a report of simpleperf in version {}, and only 1 is known. Read its "
                    "perf.data instead.",
                    input.name(), version)};
  }
  SampleReport report(trace);
  const Pass first = for_each_record(file, [&](pbf_reader record) { report.take_description(record); });
  const Pass second = for_each_record(file, [&](pbf_reader record) { report.take_event(record); });
  report.finish();
  trace.complete = second.is_whole;
  if (const std::int64_t damaged = std::max(first.damaged, second.damaged); damaged > 0)
    trace.warn(fmt::format("left out {}.", format_quantity(damaged, "damaged record")));
  return file.status();
}

}  // namespace schedwhy::imports
