// Reads trace-cmd's trace.dat, which holds the kernel's own pages, one core after another.

#include <fmt/core.h>

#include "base/quantities.hpp"
#include "base/strings.hpp"
#include "decode/ftrace_page.hpp"
#include "import/binary/tracepoints.hpp"
#include "import/readers.hpp"
#include "import/trace_dat/dat_layout.hpp"

namespace schedwhy::imports {
namespace {

class DatReader {
 public:
  DatReader(FileWindow& file, DatLayout& layout, ForeignTrace& trace)
      : file_(file), layout_(layout), trace_(trace) {}

  void read_buffer(const DatBuffer& buffer) {
    buffer_ = &buffer;
    const DatStats* stats = layout_.stats_of(buffer.name);
    const std::int64_t before = scheduler_events();
    std::vector<CoreLoss> losses;
    for (const DatCoreData& core : buffer.cores) {
      cpu_ = core.cpu;
      trace_.rewind(cpu_);
      const bool whole = buffer.compressed ? read_chunks(core) : read_plain(core);
      const std::uint64_t dropped = stats != nullptr && stats->contains(cpu_) ? stats->at(cpu_).dropped : 0;
      if (!whole) trace_.complete = false;
      // These losses are reported only below, because those of a buffer without scheduler events do not
      // matter.
      if (!whole || dropped > 0) losses.push_back({cpu_, whole ? std::optional(dropped) : std::nullopt});
    }
    if (scheduler_events() == before && trace_.complete) return;
    for (const CoreLoss& loss : losses) trace_.lose(loss.cpu, loss.lost);
  }

  std::int64_t damaged_pages = 0;

 private:
  struct CoreLoss {
    std::uint32_t cpu;
    std::optional<std::uint64_t> lost;
  };

  std::int64_t scheduler_events() const {
    using Kind = ForeignTrace::Kind;
    return trace_.count(Kind::context_switch) + trace_.count(Kind::waking) + trace_.count(Kind::wakeup);
  }

  bool read_plain(const DatCoreData& core) {
    for (std::uint64_t done = 0; done < core.size; done += buffer_->page_size) {
      if (core.offset > file_.size()) return false;
      const std::uint64_t size = std::min<std::uint64_t>(buffer_->page_size, core.size - done);
      const std::string_view page = file_.view(core.offset + done, size);
      if (page.size() < size) return false;
      read_page(page);
    }
    return true;
  }

  bool read_chunks(const DatCoreData& core) {
    if (core.size == 0) return true;
    ByteReader bytes(file_, core.offset, layout_.header.order);
    for (std::uint32_t count = bytes.u32(); count > 0 && bytes.ok(); --count) {
      const std::uint32_t packed_size = bytes.u32();
      const std::uint32_t size = bytes.u32();
      const std::string_view packed = bytes.take(packed_size);
      if (!bytes.ok() || !layout_.unpacker.unpack_block(packed, size, plain_)) return false;
      for (std::size_t at = 0; at < plain_.size(); at += buffer_->page_size)
        read_page(std::string_view(plain_).substr(at, buffer_->page_size));
    }
    return bytes.ok();
  }

  void read_page(std::string_view bytes) {
    if (layout_.header.order.big_endian) return walk<true>(bytes);
    walk<false>(bytes);
  }

  template <bool kBigEndian>
  void walk(std::string_view bytes) {
    BasicFtracePage<kBigEndian> page(std::as_bytes(std::span(bytes)), layout_.header.kernel_word);
    if (page.follows_loss()) trace_.lose(cpu_, page.lost());
    const auto buffer = static_cast<std::uint32_t>(buffer_ - layout_.buffers.data());
    // Two instances may have recorded the same event on different cores, so the instance is chosen for each
    // core.
    const std::size_t first_kind = std::min<std::size_t>(cpu_, kMaxCpus) * kTracepointKinds;
    bool sound = true;
    while (sound && page.next()) {
      TracepointRecord record{{reinterpret_cast<const char*>(page.record().data()), page.record().size()},
                              {kBigEndian}};
      const Nanos time = time_of(page.time());
      if (record.bytes.size() >= kTracepointCommonSize)
        record.layout = layout_.header.formats.find(record.order.load<std::uint16_t>(record.bytes.data()));
      if (record.layout == nullptr ||
          (record.layout->kind != Tracepoint::print &&
           !trace_.takes_from(first_kind + static_cast<std::size_t>(record.layout->kind), buffer))) {
        trace_.other_event({time, cpu_});
      } else {
        sound = add_tracepoint(trace_, time, cpu_, record);
      }
    }
    if (sound && !page.damaged()) return;
    ++damaged_pages;
    trace_.lose(cpu_, std::nullopt);
  }

  Nanos time_of(Nanos stamp) const {
    auto time = static_cast<std::uint64_t>(stamp);
    if (const std::uint64_t factor = layout_.tsc_multiplier; factor != 0 && layout_.tsc_shift <= 32)
      time = ((time & UINT32_MAX) * factor >> layout_.tsc_shift) +
             ((time >> 32) * factor << (32 - layout_.tsc_shift));
    return static_cast<Nanos>(time + static_cast<std::uint64_t>(layout_.offset));
  }

  FileWindow& file_;
  DatLayout& layout_;
  ForeignTrace& trace_;
  const DatBuffer* buffer_ = nullptr;
  std::uint32_t cpu_ = 0;
  std::string plain_;
};

void describe_machine(const DatLayout& layout, ForeignTrace& trace) {
  if (const std::vector<std::string_view> words = split(layout.uname, ' '); words.size() >= 4) {
    trace.info.host = words[1];
    trace.info.kernel = words[2];
    trace.info.architecture = words.back();
  }
  if (layout.microseconds_to_date &&
      std::abs(*layout.microseconds_to_date / 2) < kEndOfTime / kMicrosecond / 2)
    trace.wall_clock_offset = *layout.microseconds_to_date * kMicrosecond;
  trace.set_cpu_count(layout.cpus);
  for (const std::string_view line : split(layout.names, '\n')) {
    const auto [tid, name] = split_once(line, ' ');
    if (name != "<...>") trace.list_thread(parse_number<Tid>(tid).value_or(0), 0, name);
  }
  for (const std::string_view line : split(layout.tgids, '\n')) {
    const auto [tid, pid] = split_once(line, ' ');
    trace.list_thread(parse_number<Tid>(tid).value_or(0), parse_number<Tid>(pid).value_or(0), {});
  }
}

bool has_pages(const DatBuffer& buffer) {
  return std::ranges::any_of(buffer.cores, [](const DatCoreData& core) { return core.size > 0; });
}

}  // namespace

bool is_trace_dat(const store::InputFile& input) { return input.head().starts_with(TracingHeader::kMagic); }

Result<> read_trace_dat(store::InputFile& input, ForeignTrace& trace) {
  trace.info.source = "trace.dat";
  FileWindow file(input, TRY(input.make_seekable()));
  DatLayout layout = TRY(DatLayout::read(file));
  describe_machine(layout, trace);
  note_formats(trace, layout.header.formats);

  DatReader reader(file, layout, trace);
  const DatBuffer* first = nullptr;
  for (const DatBuffer& buffer : layout.buffers) {
    if (!has_pages(buffer)) continue;
    if (first == nullptr) {
      first = &buffer;
      trace.info.clock = layout.tsc_multiplier != 0 ? "tsc" : TRY(clock_named(buffer.clock, input.name()));
    }
    if (buffer.clock == first->clock) {
      reader.read_buffer(buffer);
    } else {
      trace.warn(fmt::format("the instance {} is left out: its clock is {}, and not {}.", buffer.name,
                             buffer.clock, first->clock));
    }
  }
  TRY(file.status());
  TRY(layout.unpacker.check_limit(input.name()));
  if (reader.damaged_pages > 0)
    trace.warn(fmt::format("the file has {}.", format_quantity(reader.damaged_pages, "damaged page")));
  if (layout.guests > 0) {
    trace.warn(
        fmt::format("this is the host's part of a recording with {}. Name a guest's own file to read it.",
                    format_quantity(layout.guests, "guest")));
  }
  if (layout.cores_inferred)
    trace.warn("the file's list of cores is missing, so which core had which events is inferred.");
  if (layout.damaged) trace.complete = false;
  return Ok{};
}

}  // namespace schedwhy::imports
