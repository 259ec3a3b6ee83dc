#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "import/binary/byte_reader.hpp"

namespace schedwhy::imports {

struct PerfFileRecord {
  static constexpr std::size_t kHeaderSize = 8;

  std::uint32_t type = 0;
  std::uint16_t misc = 0;
  std::string_view body;
};

// The thread, time and core of a record. They are at the start of a sample, and at the end of the kernel's
// other records.
struct PerfStamp {
  // The kernel also writes this for a task that was reaped.
  static constexpr std::uint32_t kNone = UINT32_MAX;

  std::uint32_t pid = kNone;
  std::uint32_t tid = kNone;
  std::uint32_t cpu = kNone;
  std::uint64_t time = 0;  // This is 0 in the records that perf synthesises for tasks that already exist.
};

struct PerfSample : PerfStamp {
  std::optional<std::uint64_t> ip;
  std::uint64_t period = 0;
  std::string_view callchain;  // of 64-bit addresses
  std::string_view raw;
  std::uint64_t register_abi = 0;
  std::string_view user_registers;  // 64 bits each
  std::string_view user_stack;
};

// Where the fields lie in the body of a sample that has nothing of varying length but a tracepoint's record.
struct PlainSampleLayout {
  std::uint8_t tid = 0;  // The pid comes first.
  std::uint8_t time = 0;
  std::uint8_t cpu = 0;
  std::uint8_t raw = 0;  // The size comes first.
};

// The part of a perf_event_attr that tells how to read its records. It may be of any length.
class PerfAttr {
 public:
  PerfAttr(std::string_view bytes, ByteOrder order);

  // Both are false for a record that is too short.
  bool read_sample(std::string_view body, PerfSample& sample) const;
  // Reads the stamp, and removes it from the end of `body`.
  bool read_stamp(std::string_view& body, PerfStamp& stamp) const;
  std::optional<std::uint64_t> id_of(const PerfFileRecord& record) const;
  std::optional<std::size_t> offset_of_sample_id() const;
  // Nothing if the samples lack one of those fields, have others of varying length, or are big-endian.
  std::optional<PlainSampleLayout> plain_layout() const;

  bool has(std::uint64_t sample_bit) const { return (sample_type & sample_bit) != 0; }
  bool is_tracepoint() const;
  bool is_software(std::uint64_t which) const;

  std::uint32_t type = 0;
  std::uint64_t config = 0;
  std::uint64_t period = 0;  // With `by_frequency`, this is the number of samples per second.
  std::uint64_t sample_type = 0;
  std::uint64_t user_register_mask = 0;
  bool by_frequency = false;
  bool starts_at_exec = false;
  bool stamps_all = false;
  bool has_switch_records = false;
  std::optional<std::int32_t> clock;  // If this is not set, the times are on perf's own clock.

 private:
  static constexpr std::uint8_t kAbsent = 0xff;
  // Offsets in bytes.
  struct Places {
    std::uint8_t ip = kAbsent, tid = kAbsent, time = kAbsent, id = kAbsent, cpu = kAbsent, period = kAbsent;
    std::uint8_t size = 0;
  };

  void place(Places& places, std::uint64_t sample_bit, std::uint8_t* field) const;
  void read_places(const char* at, const Places& places, PerfStamp& stamp) const;
  void skip_counts(ByteReader& bytes) const;
  void read_user_state(ByteReader& bytes, PerfSample& sample) const;

  ByteOrder order_;
  std::uint64_t read_format_ = 0;
  std::uint64_t branch_sample_type_ = 0;
  Places in_sample_;
  Places in_stamp_;
};

// The events of one recording, and which of them a record belongs to.
class PerfAttrs {
 public:
  static constexpr std::size_t kMost = 1 << 16;

  struct Origin {
    std::uint32_t attr = 0;
    std::uint32_t cpu = PerfStamp::kNone;
  };

  // `ids` is an array of 64-bit ids.
  void add(std::string_view attr, std::string_view ids, ByteOrder order);
  void add_id(std::uint64_t id, std::uint64_t attr);
  void set_cpu(std::uint64_t id, std::uint32_t cpu);

  // Null for an id that no event has.
  const Origin* origin_of(const PerfFileRecord& record);

  const std::vector<PerfAttr>& all() const { return attrs_; }

 private:
  static constexpr std::size_t kRecentIds = 1024;
  struct Recent {
    std::uint64_t id = 0;
    const Origin* origin = nullptr;
  };

  std::vector<PerfAttr> attrs_;
  std::unordered_map<std::uint64_t, Origin> by_id_;
  std::vector<Recent> recent_ =
      std::vector<Recent>(kRecentIds);  // This caches `by_id_`. Ids are consecutive, so few of them collide.
};

}  // namespace schedwhy::imports
