#include "import/text/sample_lines.hpp"

#include <fmt/core.h>

#include "base/strings.hpp"
#include "import/text/frame_line.hpp"

namespace schedwhy::imports::text {
namespace {

// "cpu_core/cycles/P" and "cpu_atom/cycles/P" count the same.
std::string_view without_unit(std::string_view event) {
  return event.starts_with("cpu_") || event.starts_with("armv") ? split_once(event, '/').second : event;
}

}  // namespace

bool SampleLines::is_sampled(std::string_view event) {
  return split_once(event, ':').second.find_first_not_of("ukhIGHpPSDWeb") == std::string_view::npos;
}

void SampleLines::begin_sample(const LineHead& head, Spot spot) {
  Sampling& sampling = trace_.info.sampling;
  const std::string_view event = head.event.empty() ? "samples" : head.event;
  if (sampling.event.empty()) {
    sampling.event = event;
    sampling.weighs_time = head.period != LineHead::kAbsent && event.find("-clock") != std::string_view::npos;
  }
  if (without_unit(event) != without_unit(sampling.event)) {
    trace_.warn(fmt::format("only the samples of {} are read, and not those of {}.", sampling.event, event));
    open_ = Open::ignored;
    return;
  }
  open_ = Open::sample;
  flags_ = spot.cpu == UINT32_MAX ? kCoreUnseen : 0;
  if (flags_ != 0) spot.cpu = 0;
  spot_ = spot;
  weight_ = head.period == LineHead::kAbsent ? 1 : head.period;
  trace_.name_thread(spot, head.comm);
  if (!head.payload.empty()) take_frame(head.payload);
}

void SampleLines::begin_tracepoint(const LineHead& head, const Spot& spot) {
  const bool leaves =
      head.event.ends_with(":sched_switch") && spot.current != 0 && spot.current != Spot::kUnknownTid;
  open_ = leaves ? Open::leaving : Open::ignored;
  spot_ = {spot.time - 1, spot.cpu, spot.current};
  weight_ = 0;
  flags_ = kLeavingCore;
}

std::optional<LocationId> SampleLines::location_of(std::string_view line) {
  constexpr std::size_t kMostLines = 1 << 16;
  if (const auto known = known_lines_.find(line); known != known_lines_.end()) return known->second;
  const std::optional<FrameLine> frame = parse_frame(line);
  if (!frame) return std::nullopt;
  const std::string_view file = frame->module.substr(frame->module.rfind('/') + 1);
  const bool kernel = file.starts_with("[kernel") || file.starts_with("vmlinux") || file.ends_with(".ko") ||
                      frame->address >> 48 == 0xffff;
  trace_.info.sampling.kernel |= kernel;
  // The text does not say whether its number is an address or an offset, so only the file is named.
  const std::string name = !frame->function.empty() ? std::string(frame->function)
                           : file.empty()           ? "[unknown]"
                           : file.starts_with('[')  ? std::string(file)
                                                    : fmt::format("[{}]", file);
  const ModuleId module = frame->module.empty() ? 0 : stacks_.module(frame->module, "", kernel);
  if (known_lines_.size() == kMostLines) known_lines_.clear();
  return known_lines_[std::string(line)] = stacks_.location(module, frame->address, {{{stacks_.text(name)}}});
}

bool SampleLines::take_frame(std::string_view line) {
  if (open_ == Open::ignored) return parse_frame(line) || parse_source_line(line);
  const std::optional<LocationId> location = location_of(line);
  if (location && frames_.size() < kDeepestStack) frames_.push_back(*location);
  return location || parse_source_line(line);
}

void SampleLines::end() {
  const Open was = std::exchange(open_, Open::nothing);
  if (was == Open::ignored || was == Open::nothing || (was == Open::leaving && frames_.empty())) return;
  StackId stack = kNoStack;
  for (; !frames_.empty(); frames_.pop_back()) stack = stacks_.push(stack, frames_.back());
  trace_.info.sampling.off_core |= was == Open::leaving;
  trace_.sample(spot_, stack, weight_, flags_);
}

void SampleLines::end_at_empty_line() {
  ends_are_marked_ |= frames_.size() > 1;
  end();
}

void SampleLines::finish() {
  if (open_ == Open::sample && ends_are_marked_) {
    trace_.warn("left out the last sample, since no empty line shows that its stack is whole.");
    open_ = Open::nothing;
  }
  end();
  if (trace_.count(ForeignTrace::Kind::sample) > 0) trace_.stacks = stacks_.table();
}

}  // namespace schedwhy::imports::text
