#include "import/perf_data/perf_attr.hpp"

#include <linux/perf_event.h>

#include <algorithm>
#include <array>

namespace schedwhy::imports {
namespace {

// These are defined here because older kernel headers lack them.
constexpr std::uint64_t kReadFormatLost = 1 << 4;
constexpr std::uint64_t kBranchHardwareIndex = 1 << 17;
constexpr std::uint64_t kBranchCounters = 1 << 19;

}  // namespace

PerfAttr::PerfAttr(std::string_view bytes, ByteOrder order) : order_(order) {
  // What an older perf did not write is 0, and what a newer one adds is not needed.
  std::array<char, PERF_ATTR_SIZE_VER3> padded{};
  bytes.copy(padded.data(), padded.size());
  const auto at = [&](std::size_t offset) { return order.load<std::uint64_t>(&padded[offset]); };
  type = order.load<std::uint32_t>(padded.data());
  config = at(offsetof(perf_event_attr, config));
  period = at(offsetof(perf_event_attr, sample_period));
  sample_type = at(offsetof(perf_event_attr, sample_type));
  read_format_ = at(offsetof(perf_event_attr, read_format));
  branch_sample_type_ = at(offsetof(perf_event_attr, branch_sample_type));
  user_register_mask = at(offsetof(perf_event_attr, sample_regs_user));

  // A big-endian compiler fills bit-fields from the top.
  const std::uint64_t flags = at(offsetof(perf_event_attr, read_format) + 8);
  const auto flag = [&](int bit) { return (flags >> (order.big_endian ? 63 - bit : bit) & 1) != 0; };
  by_frequency = flag(10);
  starts_at_exec = flag(12);
  stamps_all = flag(18);
  if (flag(25)) clock = order.load<std::uint32_t>(&padded[offsetof(perf_event_attr, clockid)]);
  has_switch_records = flag(26);

  place(in_sample_, PERF_SAMPLE_IDENTIFIER, &in_sample_.id);
  place(in_sample_, PERF_SAMPLE_IP, &in_sample_.ip);
  place(in_sample_, PERF_SAMPLE_TID, &in_sample_.tid);
  place(in_sample_, PERF_SAMPLE_TIME, &in_sample_.time);
  place(in_sample_, PERF_SAMPLE_ADDR, nullptr);
  place(in_sample_, PERF_SAMPLE_ID, has(PERF_SAMPLE_IDENTIFIER) ? nullptr : &in_sample_.id);
  place(in_sample_, PERF_SAMPLE_STREAM_ID, nullptr);
  place(in_sample_, PERF_SAMPLE_CPU, &in_sample_.cpu);
  place(in_sample_, PERF_SAMPLE_PERIOD, &in_sample_.period);
  if (!stamps_all) return;
  place(in_stamp_, PERF_SAMPLE_TID, &in_stamp_.tid);
  place(in_stamp_, PERF_SAMPLE_TIME, &in_stamp_.time);
  place(in_stamp_, PERF_SAMPLE_ID, &in_stamp_.id);
  place(in_stamp_, PERF_SAMPLE_STREAM_ID, nullptr);
  place(in_stamp_, PERF_SAMPLE_CPU, &in_stamp_.cpu);
  place(in_stamp_, PERF_SAMPLE_IDENTIFIER, &in_stamp_.id);
}

void PerfAttr::place(Places& places, std::uint64_t sample_bit, std::uint8_t* field) const {
  if (!has(sample_bit)) return;
  if (field != nullptr) *field = places.size;
  places.size += 8;
}

bool PerfAttr::is_tracepoint() const { return type == PERF_TYPE_TRACEPOINT; }
bool PerfAttr::is_software(std::uint64_t which) const {
  return type == PERF_TYPE_SOFTWARE && config == which;
}

void PerfAttr::read_places(const char* at, const Places& places, PerfStamp& stamp) const {
  if (places.tid != kAbsent) {
    stamp.pid = order_.load<std::uint32_t>(at + places.tid);
    stamp.tid = order_.load<std::uint32_t>(at + places.tid + 4);
  }
  if (places.time != kAbsent) stamp.time = order_.load<std::uint64_t>(at + places.time);
  if (places.cpu != kAbsent) stamp.cpu = order_.load<std::uint32_t>(at + places.cpu);
}

bool PerfAttr::read_stamp(std::string_view& body, PerfStamp& stamp) const {
  if (body.size() < in_stamp_.size) return false;
  body.remove_suffix(in_stamp_.size);
  read_places(body.data() + body.size(), in_stamp_, stamp);
  return true;
}

bool PerfAttr::read_sample(std::string_view body, PerfSample& sample) const {
  if (body.size() < in_sample_.size) return false;
  read_places(body.data(), in_sample_, sample);
  if (in_sample_.ip != kAbsent) sample.ip = order_.load<std::uint64_t>(body.data() + in_sample_.ip);
  sample.period = in_sample_.period != kAbsent ? order_.load<std::uint64_t>(body.data() + in_sample_.period)
                  : by_frequency               ? 0
                                               : period;
  ByteReader bytes(body.substr(in_sample_.size), order_);
  if (has(PERF_SAMPLE_READ)) skip_counts(bytes);
  if (has(PERF_SAMPLE_CALLCHAIN)) sample.callchain = bytes.take(bytes.u64(), 8);
  if (has(PERF_SAMPLE_RAW)) sample.raw = bytes.take(bytes.u32());
  if (has(PERF_SAMPLE_REGS_USER)) read_user_state(bytes, sample);
  return bytes.ok();
}

void PerfAttr::skip_counts(ByteReader& bytes) const {
  const int times =
      std::popcount(read_format_ & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
  const int each = 1 + std::popcount(read_format_ & (PERF_FORMAT_ID | kReadFormatLost));
  const std::uint64_t counters = (read_format_ & PERF_FORMAT_GROUP) != 0 ? bytes.u64() : 1;
  bytes.take(times, 8);
  bytes.take(counters, 8 * each);
}

void PerfAttr::read_user_state(ByteReader& bytes, PerfSample& sample) const {
  if (has(PERF_SAMPLE_BRANCH_STACK)) {
    const std::uint64_t branches = bytes.u64();
    if ((branch_sample_type_ & kBranchHardwareIndex) != 0) bytes.skip(8);
    bytes.take(branches, (branch_sample_type_ & kBranchCounters) != 0 ? 32 : 24);
  }
  sample.register_abi = bytes.u64();
  if (sample.register_abi != PERF_SAMPLE_REGS_ABI_NONE)
    sample.user_registers = bytes.take(std::popcount(user_register_mask), 8);
  if (!has(PERF_SAMPLE_STACK_USER)) return;
  const std::string_view room = bytes.take(bytes.u64());
  if (!room.empty()) sample.user_stack = room.substr(0, std::min<std::uint64_t>(bytes.u64(), room.size()));
}

std::optional<std::uint64_t> PerfAttr::id_of(const PerfFileRecord& record) const {
  const bool is_sample = record.type == PERF_RECORD_SAMPLE;
  const Places& places = is_sample ? in_sample_ : in_stamp_;
  if (places.id == kAbsent) return std::nullopt;
  // The events of a recording can have different layouts. perf makes sure that the id is always equally far
  // from a sample's start, and from another record's end.
  const std::size_t reach = is_sample ? places.id + 8 : places.size - places.id;
  if (record.body.size() < reach) return std::nullopt;
  return order_.load<std::uint64_t>(record.body.data() +
                                    (is_sample ? places.id : record.body.size() - reach));
}

std::optional<std::size_t> PerfAttr::offset_of_sample_id() const {
  if (in_sample_.id == kAbsent) return std::nullopt;
  return in_sample_.id;
}

std::optional<PlainSampleLayout> PerfAttr::plain_layout() const {
  constexpr std::uint64_t kNeeded = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_RAW;
  if (order_.big_endian || (sample_type & kNeeded) != kNeeded ||
      has(PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER))
    return std::nullopt;
  return PlainSampleLayout{in_sample_.tid, in_sample_.time, in_sample_.cpu, in_sample_.size};
}

void PerfAttrs::add(std::string_view attr, std::string_view ids, ByteOrder order) {
  if (attrs_.size() == kMost) return;
  for (ByteReader bytes(ids, order); bytes.left() >= 8;)
    by_id_[bytes.u64()].attr = static_cast<std::uint32_t>(attrs_.size());
  attrs_.emplace_back(attr, order);
}

void PerfAttrs::add_id(std::uint64_t id, std::uint64_t attr) {
  if (attr < attrs_.size()) by_id_[id].attr = static_cast<std::uint32_t>(attr);
}

void PerfAttrs::set_cpu(std::uint64_t id, std::uint32_t cpu) {
  if (const auto found = by_id_.find(id); found != by_id_.end()) found->second.cpu = cpu;
}

const PerfAttrs::Origin* PerfAttrs::origin_of(const PerfFileRecord& record) {
  static constexpr Origin kFirst;
  if (attrs_.empty()) return nullptr;
  // The records that perf synthesises have the id 0, and the layout of the first event.
  const std::uint64_t id = attrs_.front().id_of(record).value_or(0);
  if (id == 0) return &kFirst;
  Recent& recent = recent_[id % kRecentIds];
  if (recent.id != id) [[unlikely]] {
    const auto found = by_id_.find(id);
    if (found == by_id_.end()) return attrs_.size() == 1 ? &kFirst : nullptr;
    recent = {id, &found->second};
  }
  return recent.origin;
}

}  // namespace schedwhy::imports
