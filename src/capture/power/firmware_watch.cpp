#include "capture/power/firmware_watch.hpp"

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
    if (!bits) return;
    FirmwarePayload sample{{*bits}, 0};
    if (std::exchange(last_, bits) == bits && !sample.flags.slows_cores()) return;
    if (sample.flags.slows_cores()) sample.frequency = from_kilohertz(mailbox_.measured_frequency());
    stream_.rare.add(now, [now, sample](EventBuilder& to) { to.firmware(now, sample); });
  }

 private:
  EventStream& stream_;
  FirmwareMailbox mailbox_;
  std::optional<std::uint32_t> last_;
  Nanos next_reading_ = 0;
};

}  // namespace

Result<std::unique_ptr<AuxiliarySource>> open_firmware_watch(EventStream& stream,
                                                             const CaptureOptions& /*options*/) {
  std::optional<FirmwareMailbox> mailbox = FirmwareMailbox::open();
  if (!mailbox) return std::unique_ptr<AuxiliarySource>();
  return std::unique_ptr<AuxiliarySource>(std::make_unique<FirmwareWatch>(stream, std::move(*mailbox)));
}

}  // namespace schedwhy
