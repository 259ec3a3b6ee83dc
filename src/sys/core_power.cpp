#include "sys/core_power.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>

#include <array>

#include "base/strings.hpp"
#include "sys/files.hpp"

namespace schedwhy {
namespace {

std::optional<std::uint32_t> read_number_of_core(CpuId cpu, std::string_view file) {
  const std::string path = fmt::format("/sys/devices/system/cpu/cpu{}/{}", cpu, file);
  return parse_number<std::uint32_t>(trim(read_small_file(path).value_or("")));
}

// A message with one tag, as the firmware's property interface lays it out.
struct MailboxMessage {
  std::uint32_t size = sizeof(MailboxMessage);
  std::uint32_t status = 0;
  std::uint32_t tag = 0;
  std::uint32_t room = sizeof values;
  std::uint32_t answer = 0;  // The firmware sets the top bit if it knows the tag.
  std::array<std::uint32_t, 2> values{};
  std::uint32_t end_tag = 0;
};

std::optional<std::array<std::uint32_t, 2>> ask_mailbox(int device, std::uint32_t tag, std::uint32_t value) {
  constexpr std::uint32_t kDone = 0x8000'0000;
  MailboxMessage message{.tag = tag, .values = {value, 0}};
  if (ioctl(device, _IOWR(100, 0, char*), &message) != 0 || message.status != kDone ||
      (message.answer & kDone) == 0)
    return std::nullopt;
  return message.values;
}

}  // namespace

std::uint64_t top_frequency_of(CpuId cpu) {
  return read_number_of_core(cpu, "cpufreq/cpuinfo_max_freq").value_or(0);
}

std::uint64_t frequency_of(CpuId cpu) {
  return read_number_of_core(cpu, "cpufreq/scaling_cur_freq").value_or(0);
}

std::vector<Nanos> idle_exit_latencies(CpuId cpu) {
  std::vector<Nanos> latencies;
  while (const auto us = read_number_of_core(cpu, fmt::format("cpuidle/state{}/latency", latencies.size())))
    latencies.push_back(*us * kMicrosecond);
  return latencies;
}

std::optional<FirmwareMailbox> FirmwareMailbox::open() {
  Descriptor device(::open("/dev/vcio", O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  if (!device) return std::nullopt;
  return FirmwareMailbox(std::move(device));
}

std::optional<std::uint32_t> FirmwareMailbox::throttle_flags() const {
  constexpr std::uint32_t kGetThrottled = 0x0003'0046;
  // The value is a mask of the remembered flags to clear. Those are not ours, so it is 0.
  const auto values = ask_mailbox(device_.get(), kGetThrottled, 0);
  return values ? std::optional(values->front()) : std::nullopt;
}

std::uint64_t FirmwareMailbox::measured_frequency() const {
  constexpr std::uint32_t kGetClockMeasured = 0x0003'0047, kArmClock = 3;
  const auto values = ask_mailbox(device_.get(), kGetClockMeasured, kArmClock);
  // A measured clock is a few kilohertz off, so it is rounded to whole megahertz.
  constexpr std::uint64_t kMegahertz = 1'000'000;
  return values ? (values->back() + kMegahertz / 2) / kMegahertz * 1000 : 0;
}

}  // namespace schedwhy
