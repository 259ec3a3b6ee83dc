#pragma once

#include <gmock/gmock.h>

#include "decode/ftrace_ring.hpp"
#include "decode/merge.hpp"
#include "sys/files.hpp"

namespace schedwhy::test {

// A file that tests/fixtures/ftrace/record.sh saved in a guest.
inline std::optional<std::string> ftrace_fixture(const std::string& guest, const std::string& file) {
  return read_small_file(FIXTURES "/ftrace/" + guest + "/" + file);
}

// `edit` may change the text of each file, which it gets by its event's name.
inline Result<FtraceFormat> format_of(
    const std::string& guest, const std::function<void(const std::string&, std::string&)>& edit = {}) {
  return FtraceFormat::parse([&](const std::string& path) {
    const std::size_t first = path.find('/') + 1;
    const std::string name = path.substr(first, path.rfind('/') - first);
    std::optional<std::string> text = ftrace_fixture(guest, name);
    if (text && edit) edit(name, *text);
    return text && text->empty() ? std::nullopt : text;
  });
}

inline FtraceBytes bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }

template <class T>
std::string raw(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

inline std::string record_header(std::uint32_t type, std::uint32_t delta) { return raw(delta << 5 | type); }

inline std::string short_record(std::uint32_t delta, const std::string& payload) {
  return record_header(payload.size() / 4, delta) + payload;
}

// A 64-bit kernel's page of 4 KiB.
inline std::string page_of(std::uint64_t time, const std::string& records, std::uint64_t flags = 0,
                           const std::string& after = {}) {
  std::string page = raw(time) + raw(records.size() | flags) + records + after;
  page.resize(4096);
  return page;
}

// The decoder, from pages to events.
struct FtraceDecoding {
  static constexpr std::size_t kCpus = 4;

  explicit FtraceDecoding(FtraceFormat layout, FtraceTasks::LookUp look_up = {})
      : format(std::move(layout)), tasks(format, kCpus, std::move(look_up)) {
    for (CpuId cpu = 0; cpu < kCpus; ++cpu)
      rings.emplace_back(cpu, FtraceRing::Common{format, states, tasks, kCpus});
  }

  void add(CpuId cpu, std::string_view pages) {
    const FtraceBytes bytes = bytes_of(pages);
    rings[cpu].add({{bytes.begin(), bytes.end()}, bytes.size()});
  }
  const Batch& until(Nanos watermark = kEndOfTime) {
    EXPECT_TRUE(merge_until(watermark, rings, rare, builder));
    return builder.batch();
  }
  std::vector<Event> events(EventKind kind) {
    std::vector<Event> found = builder.batch().events;
    std::erase_if(found, [kind](const Event& event) { return event.kind != kind; });
    return found;
  }
  const ThreadNote& note_of(const Event& event) { return builder.batch().notes.at(event.arg); }

  FtraceFormat format;
  PrevStates states;
  FtraceTasks tasks;
  EventBuilder builder{kCpus};
  RareEvents rare;
  std::vector<FtraceRing> rings;
};

}  // namespace schedwhy::test
