#pragma once

#include "import/binary/inner_unpacker.hpp"
#include "import/perf_data/perf_header.hpp"

namespace schedwhy::imports {

// Gives `take` each record in a range of a file, and undoes their compression and splitting.
template <class Take>
class RecordWalk {
 public:
  RecordWalk(FileWindow& file, std::uint64_t start, std::uint64_t end, PerfHeader& header, Take take)
      : file_(file), header_(header), take_(take), at_(start), end_(end) {}

  // Reads one more of the file's records. False if there is none.
  bool step() {
    const std::optional<PerfFileRecord> record = next_record();
    if (!record || !sound_) return false;
    at_ += PerfFileRecord::kHeaderSize + record->body.size();
    if (record->type < kTracingData) [[likely]] {
      take_(*record);
    } else {
      sound_ = take_rare(*record);
    }
    return true;
  }

  // Reads the remaining records. Returns whether they ended exactly at the end of the range.
  Result<bool> run() {
    while (step() && sound_) at_ += take_many(file_.loaded(at_, end_ - at_));
    TRY(file_.status());
    TRY(unpacker_.check_limit(file_.name()));
    return sound_ && at_ == end_ && plain_.empty() && pieces_.empty();
  }

  std::uint64_t hardware_trace_bytes() const { return hardware_trace_bytes_; }

  // `run` offers this the bytes that follow each record. It returns the size of the whole records that it has
  // taken from their start, in the place of `take`.
  std::function<std::size_t(std::string_view)> take_many = [](std::string_view /*bytes*/) { return 0; };

 private:
  // These records are followed by more bytes than their header says, or contain other records.
  enum ContainerRecord : std::uint8_t {
    kTracingData = 66,
    kAuxTrace = 71,
    kCompressed = 81,
    kCompressedPadded = 83
  };

  std::optional<PerfFileRecord> first_of(std::string_view bytes) const {
    if (bytes.size() < PerfFileRecord::kHeaderSize) return std::nullopt;
    const ByteOrder order = header_.order;
    const std::size_t size = order.load<std::uint16_t>(&bytes[6]);
    if (size < PerfFileRecord::kHeaderSize || size > bytes.size()) return std::nullopt;
    return PerfFileRecord{order.load<std::uint32_t>(bytes.data()),
                          order.load<std::uint16_t>(&bytes[4]),
                          {bytes.data() + PerfFileRecord::kHeaderSize, size - PerfFileRecord::kHeaderSize}};
  }

  // The buffer is used up before it is loaded again, or most of the file would be read twice.
  std::optional<PerfFileRecord> next_record() {
    if (const std::optional<PerfFileRecord> record = first_of(file_.loaded(at_, end_ - at_))) return record;
    return first_of(file_.view(at_, std::min<std::uint64_t>(end_ - at_, UINT16_MAX)));
  }

  bool take_rare(const PerfFileRecord& record) {
    ByteReader bytes(record.body, header_.order);
    if (record.type == kCompressed) return unpack(record.body);
    if (record.type == kCompressedPadded) return unpack(bytes.take(bytes.u64())) && bytes.ok();
    if ((record.type != kTracingData && record.type != kAuxTrace) || holds_tracing_data(record))
      return take_piece(record);
    const std::uint64_t size =
        record.type == kAuxTrace ? bytes.u64() : (std::uint64_t{bytes.u32()} + 7) / 8 * 8;
    if (size > end_ - at_) return false;
    if (record.type == kAuxTrace) hardware_trace_bytes_ += size;
    if (record.type == kTracingData) header_.read_tracing_data({file_.view(at_, size), header_.order});
    at_ += size;
    return true;
  }

  // simpleperf puts the tracing data inside the record, while perf puts it after. Old versions of simpleperf
  // use perf's type number for that record.
  static bool holds_tracing_data(const PerfFileRecord& record) {
    return (record.type == kTracingData || record.type == SimpleperfAdditions::kTracingData) &&
           record.body.size() > 4 && record.body.substr(4).starts_with(TracingHeader::kMagic);
  }

  // simpleperf splits a record that is too long for the header's size.
  bool take_piece(const PerfFileRecord& record) {
    if (record.type == SimpleperfAdditions::kSplit) {
      pieces_ += record.body;
      return pieces_.size() <= InnerUnpacker::kLargestBlock;
    }
    if (record.type != SimpleperfAdditions::kSplitEnd) {
      take_whole(record);
      return true;
    }
    const std::string whole = std::exchange(pieces_, {});
    if (whole.size() < PerfFileRecord::kHeaderSize) return false;
    take_whole({header_.order.load<std::uint32_t>(whole.data()), 0,
                std::string_view(whole).substr(PerfFileRecord::kHeaderSize)});
    return true;
  }

  void take_whole(const PerfFileRecord& record) {
    if (holds_tracing_data(record)) return header_.read_tracing_data({record.body.substr(4), header_.order});
    take_(record);
  }

  // All compressed records form one zstd stream, and a record inside it can span two of them.
  bool unpack(std::string_view packed) {
    for (;;) {
      const std::size_t before = plain_.size();
      if (!unpacker_.unpack_more(packed, plain_)) return false;
      if (plain_.size() == before) return packed.empty();
      std::string_view rest = plain_;
      while (const std::optional<PerfFileRecord> record = first_of(rest)) {
        if (!take_piece(*record)) return false;
        rest.remove_prefix(PerfFileRecord::kHeaderSize + record->body.size());
        rest.remove_prefix(take_many(rest));
      }
      if (rest.size() > UINT16_MAX) return false;
      plain_.erase(0, plain_.size() - rest.size());
    }
  }

  FileWindow& file_;
  PerfHeader& header_;
  Take take_;
  std::uint64_t at_;
  std::uint64_t end_;
  bool sound_ = true;
  std::uint64_t hardware_trace_bytes_ = 0;
  InnerUnpacker unpacker_;
  std::string plain_;
  std::string pieces_;
};

}  // namespace schedwhy::imports
