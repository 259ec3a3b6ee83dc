#include "capture/probes/trace_marker.hpp"

#include <fmt/core.h>

#include "base/option_words.hpp"
#include "capture/ftrace/instance.hpp"
#include "decode/atrace.hpp"
#include "decode/ftrace_format.hpp"
#include "decode/tracepoint_format.hpp"
#include "sys/files.hpp"
#include "sys/proc_thread.hpp"
#include "sys/tracefs.hpp"

namespace schedwhy {
namespace {

// The size of each core's buffer, unless the options give one.
constexpr std::size_t kUsualBufferBytes = 1 << 20;

Result<> check_kernel() {
  if (!in_initial_pid_namespace())
    return Error{"ftrace knows only the host's pids, not those of this pid namespace: record from the host.",
                 ENOTSUP};
  const Descriptor tracefs = TRY(open_tracefs());
  if (faccessat(tracefs.get(), "options/copy_trace_marker", F_OK, 0) == 0) return Ok{};
  if (errno == EACCES) return Error{"tracefs is closed to us: use sudo.", EACCES};
  return Error{
      "Before Linux 6.16 only the global trace buffer gets that text, and we leave that one alone: mark "
      "the function that writes it with --mark-function, or use the markers of schedwhy/mark.h.",
      ENOTSUP};
}

// If tracefs is not mounted, no program can write to trace_marker, unless it has a mount of its own.
bool tracefs_is_mounted() {
  return read_small_file("/proc/self/mountinfo").value_or("").find(" - tracefs ") != std::string::npos;
}

class TraceMarker final : public AuxiliarySource {
 public:
  TraceMarker(EventStream& stream, const CaptureOptions& options)
      : stream_(stream),
        has_targets_(options.has_targets()),
        buffer_bytes_(options.buffer_bytes != 0 ? options.buffer_bytes : kUsualBufferBytes) {}

  Result<> open() {
    TRY(check_kernel());
    std::unique_ptr<FtraceInstance> instance = TRY(FtraceInstance::create());
    cpu_slots_ = TRY(count_cpu_slots());
    TRY(instance->open_pipes(cpu_slots_));
    format_ =
        TRY(FtraceFormat::parse([&](const std::string& path) { return instance->read("events/" + path); }));
    const std::string print = instance->read("events/ftrace/print/format").value_or("");
    const std::optional<std::uint16_t> id = TracepointFormat(print).id();
    const TracepointField text = TracepointFormat(print).field("buf");
    if (!id || text.offset < kTracepointCommonSize || text.is_indirect())
      return Error{"This kernel lays out ftrace:print in a way that is not known here.", EPROTO};
    print_id_ = *id;
    text_offset_ = text.offset;
    instance_ = std::move(instance);
    return Ok{};
  }

  Result<> start(TraceInfo& info) override {
    if (!info.sees.switches) {
      return Error{fmt::format("The proc source cannot tell whose text is in trace_marker: choose {}.",
                               option_words().another_source),
                   ENOTSUP};
    }
    return instance_->copy_markers(buffer_bytes_);
  }

  void poll(Nanos now) override {
    std::vector<std::byte> bytes(format_.page_size);
    for (std::size_t cpu = 0; cpu < cpu_slots_; ++cpu) {
      // A busy core keeps writing, so the pipe may never be empty. Stop at the first page that starts late
      // enough.
      for (Nanos start = 0; start < now && read(instance_->pipe(cpu), bytes.data(), bytes.size()) > 0;) {
        FtracePage page(bytes, format_.word_size);
        start = page.time() + clock_offset_;
        add(page);
      }
    }
  }

 private:
  void add(FtracePage& page) {
    if (page.follows_loss()) lose(page.time(), page.lost().value_or(1));
    while (page.next()) {
      const FtraceBytes record = page.record();
      if (record.size() <= text_offset_ || load_unaligned<std::uint16_t>(record.data()) != print_id_)
        continue;
      const Nanos time = page.time() + clock_offset_;
      const Tid tid = FtraceFormat::current_of(record);
      std::string text(reinterpret_cast<const char*>(&record[text_offset_]), record.size() - text_offset_);
      stream_.rare.add(time, [this, time, tid, text = std::move(text)](EventBuilder& builder) {
        const ThreadInfo* thread = tid < EventBuilder::kTidLimit ? builder.info_of(tid) : nullptr;
        if (has_targets_ && (thread == nullptr || !thread->target)) return;
        MarkReport mark = reader_.read(tid, text);
        mark.time = time;
        mark.pid = thread != nullptr ? thread->pid : 0;
        mark.tid = tid;
        builder.mark(mark);
      });
    }
    if (page.damaged()) lose(page.time(), 1);
  }

  void lose(Nanos kernel_time, std::uint32_t count) {
    const Nanos time = kernel_time + clock_offset_;
    stream_.rare.add(time, [this, time, count](EventBuilder& builder) {
      reader_.forget();
      builder.lose_marks(time, count);
    });
  }

  EventStream& stream_;
  bool has_targets_;
  std::size_t buffer_bytes_;
  Nanos clock_offset_ = monotonic_clock_offset();
  std::unique_ptr<FtraceInstance> instance_;
  FtraceFormat format_;
  AtraceReader reader_;
  std::size_t cpu_slots_ = 0;
  std::size_t text_offset_ = 0;
  std::uint16_t print_id_ = 0;
};

}  // namespace

Result<std::unique_ptr<AuxiliarySource>> open_trace_marker(EventStream& stream,
                                                           const CaptureOptions& options) {
  const bool required = options.trace_marker == Wanted::yes;
  if (options.trace_marker == Wanted::no || (!required && !tracefs_is_mounted()))
    return std::unique_ptr<AuxiliarySource>();
  auto auxiliary = std::make_unique<TraceMarker>(stream, options);
  const Result<> opened = auxiliary->open();
  if (opened) return std::unique_ptr<AuxiliarySource>(std::move(auxiliary));
  if (!required) return std::unique_ptr<AuxiliarySource>();
  return Error{"Cannot see what is written to trace_marker. " + opened.error().message, opened.error().code};
}

}  // namespace schedwhy
