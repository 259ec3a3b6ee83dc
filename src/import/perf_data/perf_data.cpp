// perf's own file, or what it writes into a pipe.

#include <linux/perf_event.h>

#include "import/binary/inner_unpacker.hpp"
#include "import/perf_data/guessed_formats.hpp"
#include "import/perf_data/perf_records.hpp"
#include "import/readers.hpp"

namespace schedwhy::imports {
namespace {

// These carry more bytes than their header says, or other records.
enum Carrier : std::uint8_t { kTracingData = 66, kAuxTrace = 71, kCompressed = 81, kCompressedPadded = 83 };

template <class Take>
class RecordWalk {
 public:
  RecordWalk(FileWindow& file, PerfHeader& header, Take take) : file_(file), header_(header), take_(take) {}

  // Whether it came to the end, with nothing left over.
  Result<bool> run() {
    bool sound = true;
    for (at_ = header_.data_start; sound && at_ < header_.data_end;) {
      const std::optional<PerfFileRecord> record =
          first_of(file_.view(at_, std::min<std::uint64_t>(header_.data_end - at_, UINT16_MAX)));
      if (!record) break;
      at_ += PerfFileRecord::kHeaderSize + record->body.size();
      if (record->type < kTracingData) [[likely]] {
        take_(*record);
      } else {
        sound = take_rare(*record);
      }
    }
    TRY(file_.status());
    TRY(unpacker_.check_limit(file_.name()));
    return sound && at_ == header_.data_end && plain_.empty();
  }

 private:
  std::optional<PerfFileRecord> first_of(std::string_view bytes) const {
    if (bytes.size() < PerfFileRecord::kHeaderSize) return std::nullopt;
    const ByteOrder order = header_.order;
    const std::size_t size = order.load<std::uint16_t>(&bytes[6]);
    if (size < PerfFileRecord::kHeaderSize || size > bytes.size()) return std::nullopt;
    return PerfFileRecord{order.load<std::uint32_t>(bytes.data()),
                          order.load<std::uint16_t>(&bytes[4]),
                          {bytes.data() + PerfFileRecord::kHeaderSize, size - PerfFileRecord::kHeaderSize}};
  }

  bool take_rare(const PerfFileRecord& record) {
    ByteReader bytes(record.body, header_.order);
    if (record.type == kCompressed) return unpack(record.body);
    if (record.type == kCompressedPadded) return unpack(bytes.take(bytes.u64())) && bytes.ok();
    if (record.type != kTracingData && record.type != kAuxTrace) {
      take_(record);
      return true;
    }
    const std::uint64_t size =
        record.type == kAuxTrace ? bytes.u64() : (std::uint64_t{bytes.u32()} + 7) / 8 * 8;
    if (size > header_.data_end - at_) return false;
    if (record.type == kTracingData) header_.read_tracing_data({file_.view(at_, size), header_.order});
    at_ += size;
    return true;
  }

  // One stream runs through all such records, and a record inside can straddle two.
  bool unpack(std::string_view packed) {
    for (;;) {
      const std::size_t before = plain_.size();
      if (!unpacker_.unpack_more(packed, plain_)) return false;
      if (plain_.size() == before) return packed.empty();
      std::string_view rest = plain_;
      while (const std::optional<PerfFileRecord> record = first_of(rest)) {
        take_(*record);
        rest.remove_prefix(PerfFileRecord::kHeaderSize + record->body.size());
      }
      if (rest.size() > UINT16_MAX) return false;
      plain_.erase(0, plain_.size() - rest.size());
    }
  }

  FileWindow& file_;
  PerfHeader& header_;
  Take take_;
  std::uint64_t at_ = 0;
  InnerUnpacker unpacker_;
  std::string plain_;
};

Result<> guess_formats(FileWindow& file, PerfHeader& header, ForeignTrace& trace) {
  GuessedFormats guess;
  const auto see = [&](const PerfFileRecord& record) {
    const PerfAttrs::Origin* origin =
        record.type == PERF_RECORD_SAMPLE ? header.attrs.origin_of(record) : nullptr;
    const PerfAttr* attr = origin != nullptr ? &header.attrs.all()[origin->attr] : nullptr;
    if (PerfSample sample; attr != nullptr && attr->is_tracepoint() && attr->read_sample(record.body, sample))
      guess.see(sample.raw, header.order);
  };
  (void)TRY(RecordWalk(file, header, see).run());
  guess.add_to(header.tracing.formats);
  if (!header.tracing.formats.empty())
    trace.warn(
        "perf stores the formats of its events as it ends, so here they are inferred from their shape.");
  return Ok{};
}

}  // namespace

bool is_perf_data(const store::InputFile& input) {
  return input.head().starts_with("PERFILE2") || input.head().starts_with("2ELIFREP");
}

Result<> read_perf_data(store::InputFile& input, ForeignTrace& trace) {
  trace.info.source = "perf.data";
  trace.how_to_record = "sudo perf sched record";
  FileWindow file(input, TRY(input.make_seekable()));
  PerfHeader header = TRY(PerfHeader::read(file));
  if (header.is_part_of_folder)
    return Error{input.name() +
                 " is one part of a recording by perf record --threads. Join them first: perf inject -i "
                 "FOLDER -o perf.data"};
  if (!header.is_pipe && header.tracing.version.empty() &&
      std::ranges::any_of(header.attrs.all(), &PerfAttr::is_tracepoint))
    TRY(guess_formats(file, header, trace));
  PerfRecords records(header, trace);
  const bool reached_end =
      TRY(RecordWalk(file, header, [&](const PerfFileRecord& record) { records.take(record); }).run());
  records.finish(reached_end && !header.was_killed && !header.is_cut && !input.broke_off());
  return Ok{};
}

}  // namespace schedwhy::imports
