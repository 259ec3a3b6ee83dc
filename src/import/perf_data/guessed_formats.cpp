#include "import/perf_data/guessed_formats.hpp"

#include "base/cpu_set.hpp"
#include "decode/event_builder.hpp"

namespace schedwhy::imports {
namespace {

enum Shape : std::uint8_t {
  kSwitch64,
  kSwitch32,
  kWake,
  kWakeWithSuccess,
  kMigrate,
  kMigrateWithLateName,
  kShapes
};

TracepointLayout layout_of(int shape, Tracepoint kind) {
  const auto at = [](int offset, std::uint32_t size = 4) {
    return TracepointField{size, static_cast<std::uint16_t>(offset), TracepointField::Place::in_place};
  };
  const TracepointField late_name{4, 8, TracepointField::Place::data_loc};
  switch (shape) {
    case kSwitch64: return {kind, 64, {at(8, 16), at(24), at(28), at(32, 8), at(40, 16), at(56), at(60)}};
    case kSwitch32: return {kind, 60, {at(8, 16), at(24), at(28), at(32), at(36, 16), at(52), at(56)}};
    case kWake: return {kind, 36, {at(8, 16), at(24), at(28), at(32)}};
    case kWakeWithSuccess: return {kind, 40, {at(8, 16), at(24), at(28), at(36)}};
    case kMigrate: return {kind, 40, {at(8, 16), at(24), at(32), at(36)}};
    default: return {kind, 28, {late_name, at(12), at(20), at(24)}};
  }
}

bool has_shape(int shape, std::string_view raw, ByteOrder order) {
  constexpr std::size_t kMostPadding = 7;
  const TracepointLayout layout = layout_of(shape, Tracepoint::other);
  if (raw.size() < layout.least_size ||
      (shape != kMigrateWithLateName && raw.size() > layout.least_size + kMostPadding))
    return false;
  const TracepointRecord record{raw, order, &layout};
  const auto is_priority = [&](std::size_t field) { return record.word(field) + 1 <= Priority::kLowest + 1; };
  if (record.text(0).size() >= 16 || record.word(1) >= EventBuilder::kTidLimit) return false;
  if (shape == kMigrate || shape == kMigrateWithLateName)
    return !record.text(0).empty() && record.word(2) < kMaxCpus && record.word(3) < kMaxCpus;
  if (shape == kWake || shape == kWakeWithSuccess) return is_priority(2) && record.word(3) < kMaxCpus;
  return record.word(1) == record.current() && is_priority(2) && is_priority(6) &&
         record.number(3) < 0x2000 && record.word(5) < EventBuilder::kTidLimit &&
         record.word(5) != record.word(1);
}

}  // namespace

void GuessedFormats::see(std::string_view raw, ByteOrder order) {
  constexpr std::size_t kShortest = 28;
  if (raw.size() < kShortest) return;
  Evidence& evidence = by_id_[order.load<std::uint16_t>(raw.data())];
  ++evidence.records;
  evidence.of_others += raw.substr(4, 4) != raw.substr(24, 4) ? 1 : 0;
  for (int shape = 0; shape < kShapes; ++shape) {
    if ((evidence.mismatches >> shape & 1) == 0 && !has_shape(shape, raw, order))
      evidence.mismatches |= 1U << shape;
  }
}

const GuessedFormats::Evidence* GuessedFormats::find(int id, int shape) const {
  const auto found = by_id_.find(id);
  return found != by_id_.end() && (found->second.mismatches >> shape & 1) == 0 ? &found->second : nullptr;
}

void GuessedFormats::add_to(TracepointFormats& formats) const {
  const auto add = [&](int id, Tracepoint kind, int shape) {
    if (const int fitting = find(id, shape) != nullptr ? shape : shape + 1; find(id, fitting) != nullptr)
      formats.add(static_cast<std::uint16_t>(id), layout_of(fitting, kind));
  };
  const auto wakes_at = [&](int id) {
    const Evidence* evidence = find(id, kWake) != nullptr ? find(id, kWake) : find(id, kWakeWithSuccess);
    return evidence != nullptr ? evidence->of_others : 0;
  };
  for (const auto& [id, evidence] : by_id_) {
    if (find(id, kSwitch64) == nullptr && find(id, kSwitch32) == nullptr) continue;
    add(id, Tracepoint::context_switch, kSwitch64);
    // The wake-ups have the ids on one side of sched_switch. On the other side are the events of a thread's
    // exit, which have the same shape but are rare. So the side with clearly more records is that of the
    // wake-ups.
    const std::int64_t above = wakes_at(id + 2) + wakes_at(id + 3);
    const std::int64_t below = wakes_at(id - 2) + wakes_at(id - 3);
    constexpr std::int64_t kMostSwitchesPerWake = 20, kClearMajority = 2;
    if (std::max(above, below) <= evidence.records / kMostSwitchesPerWake ||
        std::max(above, below) < kClearMajority * std::min(above, below))
      return;
    const int step = above > below ? 1 : -1;
    add(id + 3 * step, Tracepoint::waking, kWake);
    add(id + 2 * step, Tracepoint::wakeup, kWake);
    add(id + step, Tracepoint::wake_new, kWake);
    add(id - step, Tracepoint::migrate, kMigrate);
    return;
  }
}

}  // namespace schedwhy::imports
