#include "decode/probe_records.hpp"

#include <optional>

#include "decode/ftrace_page.hpp"

namespace schedwhy {
namespace {

// This is the whole body of a sample, and the end of every other record.
struct ProbeTrailer {
  std::uint32_t pid;
  std::uint32_t tid;
  std::uint64_t time;
  std::uint64_t id;
};

std::optional<ProbeRecord> parse(const perf_event_header& header, std::span<const std::byte> body,
                                 const ProbeTrailer& trailer) {
  const auto word = [&](std::size_t at) { return load_unaligned<std::uint32_t>(&body[at]); };
  const auto number = [&](std::size_t at) { return load_unaligned<std::uint64_t>(&body[at]); };
  ProbeRecord record{.time = static_cast<Nanos>(trailer.time), .pid = trailer.pid, .tid = trailer.tid};
  if (header.type == PERF_RECORD_SAMPLE) {
    record.value = trailer.id;
  } else if (header.type == PERF_RECORD_LOST && body.size() >= 16) {
    record.kind = ProbeRecord::Kind::loss;
    record.value = number(8);
  } else if (header.type == PERF_RECORD_COMM && (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0) {
    record.kind = ProbeRecord::Kind::exec;
  } else if ((header.type == PERF_RECORD_FORK || header.type == PERF_RECORD_EXIT) && body.size() >= 16 &&
             word(0) == word(8)) {
    record.kind =
        header.type == PERF_RECORD_FORK ? ProbeRecord::Kind::process_start : ProbeRecord::Kind::process_exit;
    record.pid = record.tid = word(0);
    record.value = word(4);
  } else if (header.type == PERF_RECORD_MMAP && body.size() >= 32) {
    record.kind = ProbeRecord::Kind::mapping;
    record.start = number(8);
    record.length = number(16);
    std::string_view path(reinterpret_cast<const char*>(body.data()) + 32, body.size() - 32);
    path = path.substr(0, path.find('\0'));
    record.file_name = path.substr(path.rfind('/') + 1);
  } else {
    return std::nullopt;
  }
  return record;
}

}  // namespace

void parse_probe_records(std::span<const std::byte> bytes, Nanos clock_offset,
                         std::vector<ProbeRecord>& records) {
  constexpr std::size_t kLeastSize = sizeof(perf_event_header) + sizeof(ProbeTrailer);
  for (Nanos time = 0; !bytes.empty();) {
    const auto header =
        bytes.size() >= kLeastSize ? load_unaligned<perf_event_header>(bytes.data()) : perf_event_header{};
    if (header.size < kLeastSize || header.size > bytes.size())
      return records.push_back({.time = time, .kind = ProbeRecord::Kind::loss, .value = 1});
    const auto trailer = load_unaligned<ProbeTrailer>(&bytes[header.size - sizeof(ProbeTrailer)]);
    std::optional<ProbeRecord> record =
        parse(header, bytes.subspan(sizeof header, header.size - kLeastSize), trailer);
    if (record && trailer.time < kEndOfTime / 2) {
      time = record->time += clock_offset;
      records.push_back(std::move(*record));
    }
    bytes = bytes.subspan(header.size);
  }
}

}  // namespace schedwhy
