#pragma once

#include "api/vocabulary.hpp"
#include "query/summary.hpp"

namespace schedwhy::api {

// Which figures of a row mean something. With samples, that depends on the counters that the kernel has.
struct Counted {
  bool running = false;
  bool queued = false;
  bool switches = false;
  bool migrations = false;
};

struct UsageRow {
  const ThreadInfo* info = nullptr;
  const Totals* totals = nullptr;
  Counted counted;
  std::uint32_t flags = 0;
};

inline std::uint32_t life_flags(TimeRange life, TimeRange window) {
  return (life.start != 0 && life.start >= window.start ? SCHEDWHY_USAGE_BORN : 0) |
         (life.end < window.end ? SCHEDWHY_USAGE_ENDED : 0);
}

// Builds a schedwhy_summary, of a trace or of a live window.
class SummaryBuilder {
 public:
  // `info` has the window as its range.
  explicit SummaryBuilder(schedwhy_info info);

  void add_process(const UsageRow& process, const std::vector<UsageRow>& threads);
  void add_finding(std::string_view kind, const std::string& text);
  std::unique_ptr<Answer<schedwhy_summary>> finish();

 private:
  schedwhy_usage convert(const UsageRow& row);

  std::unique_ptr<Answer<schedwhy_summary>> answer_ = std::make_unique<Answer<schedwhy_summary>>();
  std::vector<const schedwhy_usage*> processes_;
  std::vector<const schedwhy_remark*> findings_;
};

using SummaryAnswer = std::unique_ptr<Answer<schedwhy_summary>>;

}  // namespace schedwhy::api
