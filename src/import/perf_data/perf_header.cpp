#include "import/perf_data/perf_header.hpp"

#include <fmt/core.h>

namespace schedwhy::imports {
namespace {

enum Feature : std::uint8_t {
  kTracingData = 1,
  kBuildIds = 2,
  kHost = 3,
  kRelease = 4,
  kArchitecture = 6,
  kCpus = 7,
  kCommand = 11,
  kEventNames = 12,
  kFolder = 24,
  kClockData = 29,
};

std::string counted_text(ByteReader& bytes) { return std::string(before_zero(bytes.take(bytes.u32()))); }

void read_attrs(FileWindow& file, ByteReader table, std::uint64_t size, std::uint64_t each,
                PerfHeader& header) {
  constexpr std::uint64_t kIdsSize = 16;
  std::uint64_t id_bytes = 0;
  for (; size >= each && each > kIdsSize && table.ok(); size -= each) {
    const std::string attr(table.take(each - kIdsSize).substr(0, 4096));
    ByteReader ids(file, table.u64(), header.order);
    const std::uint64_t length = table.u64();
    id_bytes += std::min(length, file.size());
    if (table.ok()) header.attrs.add(attr, ids.take(id_bytes <= file.size() ? length : 0), header.order);
  }
}

}  // namespace

std::string in_hex(std::string_view bytes) {
  std::string text;
  for (const unsigned char byte : bytes) text += fmt::format("{:02x}", byte);
  return text;
}

Result<PerfHeader> PerfHeader::read(FileWindow& file) {
  PerfHeader header;
  header.order.big_endian = file.view(0, 1) == "2";
  ByteReader bytes(file, 8, header.order);
  const std::uint64_t own_size = bytes.u64();
  header.is_pipe = own_size == 16;
  header.data_start = own_size;
  header.data_end = file.size();
  if (header.is_pipe) return header;

  const std::uint64_t attr_size = bytes.u64();
  const std::uint64_t attrs_start = bytes.u64();
  const std::uint64_t attrs_size = bytes.u64();
  header.data_start = bytes.u64();
  const std::uint64_t data_size = bytes.u64();
  bytes.skip(16);
  std::array features{bytes.u64(), bytes.u64(), bytes.u64(), bytes.u64()};
  // The oldest headers end before the features.
  if (own_size < bytes.position()) features = {};
  // The bitmap is an array of longs, so a 32-bit big-endian machine swaps the halves. Every file has the host
  // feature, so its bit shows the order.
  if (header.order.big_endian && (features[0] >> kHost & 1) == 0) features[0] = std::rotl(features[0], 32);
  read_attrs(file, {file, attrs_start, header.order}, attrs_size, attr_size, header);
  if (!bytes.ok() || header.attrs.all().empty() || header.data_start > file.size())
    return Error{file.name() +
                 " is a perf.data that is cut or damaged before its first event. Copy it again."};

  header.was_killed = data_size == 0;
  header.is_cut = data_size > file.size() - header.data_start;
  if (header.was_killed || header.is_cut) return header;
  header.data_end = header.data_start + data_size;
  ByteReader table(file, header.data_end, header.order);
  for (std::size_t feature = 0; feature < 64 * features.size(); ++feature) {
    if ((features[feature / 64] >> feature % 64 & 1) == 0) continue;
    ByteReader at(file, table.u64(), header.order);
    const std::string_view content = at.take(table.u64());
    header.is_cut |= !table.ok() || !at.ok();
    if (table.ok() && at.ok()) header.read_feature(feature, {content, header.order});
  }
  return header;
}

void PerfHeader::read_tracing_data(ByteReader bytes) {
  if (!tracing.version.empty()) return;
  tracing.read_start(bytes);
  tracing.read_all_formats(bytes);
}

void PerfHeader::read_build_id(const PerfFileRecord& record) {
  constexpr std::uint16_t kHasSize = 1 << 15;
  constexpr std::size_t kLongest = 20;
  ByteReader bytes(record.body, order);
  bytes.skip(4);
  const std::string_view id = bytes.take(kLongest);
  const std::size_t size = bytes.u8();
  bytes.skip(3);
  build_ids[std::string(before_zero(bytes.rest()))] =
      in_hex(id.substr(0, (record.misc & kHasSize) != 0 ? size : kLongest));
}

void PerfHeader::read_feature(std::uint64_t feature, ByteReader bytes) {
  switch (feature) {
    case kTracingData: return read_tracing_data(bytes);
    case kHost: host = counted_text(bytes); return;
    case kRelease: kernel = counted_text(bytes); return;
    case kArchitecture: architecture = counted_text(bytes); return;
    case kCpus: cpus = bytes.u32(); return;
    case kFolder: is_part_of_folder = true; return;
    case kCommand:
      for (std::uint32_t count = std::min(bytes.u32(), 4096U); count > 0 && bytes.ok(); --count)
        command.push_back(counted_text(bytes));
      if (!command.empty() && command.front().ends_with("simpleperf")) as_simpleperf();
      return;
    case kBuildIds:
      while (bytes.left() > 0) {
        PerfFileRecord record{bytes.u32(), bytes.u16(), {}};
        record.body = bytes.take(bytes.u16() - std::uint64_t{PerfFileRecord::kHeaderSize});
        if (bytes.ok()) read_build_id(record);
      }
      return;
    case kEventNames: {
      const std::uint32_t count = std::min<std::uint32_t>(bytes.u32(), PerfAttrs::kMost);
      const std::uint32_t attr_size = bytes.u32();
      for (event_names.clear(); event_names.size() < count && bytes.ok();) {
        bytes.skip(attr_size);
        const std::uint32_t ids = bytes.u32();
        event_names.push_back(counted_text(bytes));
        bytes.take(ids, 8);
      }
      return;
    }
    case kClockData: {
      bytes.skip(8);
      const std::uint64_t wall = bytes.u64();
      const std::uint64_t own = bytes.u64();
      if (bytes.ok() && std::max(wall, own) < kEndOfTime) wall_clock_offset = static_cast<Nanos>(wall - own);
      return;
    }
    default:
      if (feature >= SimpleperfAdditions::kFirstFeature)
        as_simpleperf().read_feature(feature, bytes, attrs, event_names);
  }
}

}  // namespace schedwhy::imports
