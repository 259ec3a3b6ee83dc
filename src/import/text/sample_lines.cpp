#include "import/text/sample_lines.hpp"

#include <fmt/core.h>

#include "base/strings.hpp"
#include "import/text/frame_line.hpp"
#include "import/text/scanner.hpp"

namespace schedwhy::imports::text {

bool SampleLines::is_sampled(std::string_view event) {
  return split_once(event, ':').second.find_first_not_of("ukhIGHpPSDWeb") == std::string_view::npos;
}

void SampleLines::begin_sample(const LineHead& head, CommonFields common) {
  if (std::string_view rest = head.payload; take(rest, "DEFERRED CALLCHAIN [cookie: ")) {
    cookie_ = take_hex(rest);
    open_ = Open::deferred_chain;
    return;
  }
  Sampling& sampling = trace_.info.sampling;
  const std::string_view event = head.event.empty() ? "samples" : head.event;
  if (sampling.event.empty()) {
    sampling.event = event;
    sampling.weighs_time = head.period != LineHead::kAbsent && event.find("-clock") != std::string_view::npos;
  }
  if (!name_the_same_event(event, sampling.event)) {
    other_samples_.count(event);
    open_ = Open::ignored;
    return;
  }
  open_ = Open::sample;
  flags_ = common.cpu == UINT32_MAX ? kCoreUnseen : 0;
  if (flags_ != 0) common.cpu = 0;
  common_ = common;
  weight_ = head.period == LineHead::kAbsent ? 1 : head.period;
  trace_.name_thread(common, head.comm);
  if (!head.payload.empty()) take_frame(head.payload);
}

void SampleLines::begin_tracepoint(const LineHead& head, const CommonFields& common) {
  // Thread 0 need not be the idle task: perf gives that id to every thread outside its pid namespace.
  const bool leaves = head.event.ends_with(":sched_switch") && common.current != CommonFields::kUnknownTid;
  open_ = leaves ? Open::leaving : Open::ignored;
  common_ = {common.time - 1, common.cpu, common.current};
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
  trace_.may_defer_events = true;
  if (open_ == Open::ignored) return parse_frame(line) || parse_source_line(line);
  // A cookie stands for the user-space part of the stack, if perf has not merged that in.
  if (line.ends_with(" (cookie) ([unknown])") || line.ends_with(" (cookie)")) {
    take_blanks(line);
    cookie_ = take_hex(line);
    return cookie_.has_value();
  }
  const std::optional<LocationId> location = location_of(line);
  if (location && frames_.size() < kDeepestStack) frames_.push_back(*location);
  return location || parse_source_line(line);
}

void SampleLines::end() {
  const Open was = std::exchange(open_, Open::nothing);
  const std::optional<std::uint64_t> cookie = std::exchange(cookie_, std::nullopt);
  if (was == Open::deferred_chain && cookie && !frames_.empty()) {
    const auto [first, end] = waiting_.equal_range(*cookie);
    for (auto sample = first; sample != end; ++sample) add(sample->second, frames_);
    waiting_.erase(first, end);
  } else if (was == Open::sample || (was == Open::leaving && (cookie || !frames_.empty()))) {
    trace_.info.sampling.off_core |= was == Open::leaving;
    Sample sample{common_, weight_, flags_, std::move(frames_)};
    if (cookie) {
      waiting_.emplace(*cookie, sample);
    } else {
      add(sample, {});
    }
    frames_ = std::move(sample.frames);
  }
  frames_.clear();
  // About one sample waits for each thread that is in the kernel. Far more mean that their chains were lost.
  constexpr std::size_t kMostWaiting = 1 << 16;
  if (waiting_.size() > kMostWaiting) stop_waiting();
}

void SampleLines::add(const Sample& sample, const std::vector<LocationId>& callers) {
  StackId stack = kNoStack;
  for (const std::vector<LocationId>* frames : {&callers, &sample.frames}) {
    for (auto frame = frames->rbegin(); frame != frames->rend(); ++frame) stack = stacks_.push(stack, *frame);
  }
  trace_.sample(sample.common, stack, sample.weight, sample.flags);
}

void SampleLines::stop_waiting() {
  for (auto& [cookie, sample] : waiting_) {
    sample.flags |= kStackCutShort;
    add(sample, {});
  }
  without_chain_ += std::ssize(waiting_);
  waiting_.clear();
}

void SampleLines::finish() {
  end();
  stop_waiting();
  warn_of_missing_chains(trace_, without_chain_);
  other_samples_.warn(trace_, trace_.info.sampling.event);
  if (trace_.count(ForeignTrace::Kind::sample) > 0) trace_.stacks = stacks_.table();
}

}  // namespace schedwhy::imports::text
