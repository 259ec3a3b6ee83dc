#pragma once

#include <unordered_map>

#include "import/binary/sampled_events.hpp"
#include "import/text/line_head.hpp"

namespace schedwhy::imports::text {

// The samples that perf script prints: a line, and then one for each frame.
class SampleLines {
 public:
  explicit SampleLines(ForeignTrace& trace) : trace_(trace) {}

  // Whether the name is that of a sampled event such as "cycles:u", and not of a tracepoint such as
  // "sched:sched_switch".
  static bool is_sampled(std::string_view event);

  // Frames may follow each of these.
  void begin_sample(const LineHead& head, CommonFields common);
  void begin_tracepoint(const LineHead& head, const CommonFields& common);
  bool is_open() const { return open_ != Open::nothing; }
  // False for a line that is no frame.
  bool take_frame(std::string_view line);
  void end();
  // Call this if the text ends in the middle of a stack.
  void cut_short() { flags_ |= kStackCutShort; }
  void finish();

 private:
  enum class Open : std::uint8_t { nothing, sample, leaving, deferred_chain, ignored };
  struct Sample {
    CommonFields common;
    std::uint64_t weight = 0;
    std::uint8_t flags = 0;
    std::vector<LocationId> frames;
  };

  std::optional<LocationId> location_of(std::string_view line);
  void add(const Sample& sample, const std::vector<LocationId>& callers);
  void stop_waiting();

  struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  ForeignTrace& trace_;
  StackInterner stacks_;
  std::unordered_map<std::string, LocationId, TextHash, std::equal_to<>> known_lines_;
  Open open_ = Open::nothing;
  std::multimap<std::uint64_t, Sample> waiting_;  // The samples that wait for a deferred chain, by cookie.
  std::int64_t without_chain_ = 0;
  OtherSamples other_samples_;
  std::optional<std::uint64_t> cookie_;
  CommonFields common_;
  std::uint64_t weight_ = 0;
  std::uint8_t flags_ = 0;
  std::vector<LocationId> frames_;  // innermost first
};

}  // namespace schedwhy::imports::text
