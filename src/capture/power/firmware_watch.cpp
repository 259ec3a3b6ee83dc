#include "capture/power/firmware_watch.hpp"

#include <fmt/core.h>

#include "base/fraction.hpp"
#include "base/quantities.hpp"
#include "sys/core_power.hpp"
#include "sys/short_steps.hpp"

namespace schedwhy {
namespace {

class FirmwareWatch final : public AuxiliarySource {
 public:
  FirmwareWatch(EventStream& stream, FirmwareMailbox mailbox)
      : stream_(stream), mailbox_(std::move(mailbox)) {}

  Result<> start(TraceInfo& info) override {
    stop(monotonic_now());
    info.sees.firmware = last_.has_value();
    if (!last_) next_reading_ = kEndOfTime;
    return Ok{};
  }

  void poll(Nanos now) override {
    if (now >= next_reading_) stop(now);
  }

  void stop(Nanos now) override {
    if (next_reading_ == kEndOfTime) return;
    // Polls come a little early or late, and none that is due should be missed for that.
    next_reading_ = now + kFirmwarePeriod - Source::kPollPeriod / 2;
    const Waiting waiting;
    const std::optional<std::uint32_t> bits = mailbox_.throttle_flags();
    failures_ += bits ? 0 : 1;
    if (!bits) return;
    const FirmwareFlags flags{*bits};
    const bool is_new = std::exchange(last_, bits) != bits;
    if (is_new) limit_ = 0;
    if (flags.slows_cores()) measure_limit();
    if (is_new || flags.slows_cores())
      stream_.rare.add(now,
                       [now, flags, limit = limit_](EventBuilder& to) { to.firmware(now, {flags, limit}); });
  }

  void finish() override { has_finished_ = true; }

  std::vector<std::string> take_warnings() override {
    if (!has_finished_ || !last_ || failures_ == 0) return {};
    return {fmt::format("the firmware did not answer {}, so a slow clock can have gone unnoticed.",
                        format_quantity(std::exchange(failures_, 0), "time"))};
  }

 private:
  // The clock shows the firmware's limit only while the kernel asks for more. Until then, the last one holds.
  void measure_limit() {
    const std::uint64_t before = frequency_of(0);
    const std::uint64_t measured = mailbox_.measured_frequency();
    const std::uint64_t asked = std::min(before, frequency_of(0));
    constexpr Fraction kClearlyLower{19, 20};
    if (asked == 0 || measured < kClearlyLower.of(asked)) {
      limit_ = from_kilohertz(measured);
    } else if (from_kilohertz(measured) > limit_) {
      limit_ = 0;
    }
  }

  EventStream& stream_;
  FirmwareMailbox mailbox_;
  std::optional<std::uint32_t> last_;
  Megahertz limit_ = 0;
  Nanos next_reading_ = 0;
  std::int64_t failures_ = 0;
  bool has_finished_ = false;
};

}  // namespace

Result<std::unique_ptr<AuxiliarySource>> open_firmware_watch(EventStream& stream,
                                                             const CaptureOptions& /*options*/) {
  std::optional<FirmwareMailbox> mailbox = FirmwareMailbox::open();
  if (!mailbox) return std::unique_ptr<AuxiliarySource>();
  return std::unique_ptr<AuxiliarySource>(std::make_unique<FirmwareWatch>(stream, std::move(*mailbox)));
}

}  // namespace schedwhy
