#pragma once

#include "api/conversions.hpp"
#include "query/findings.hpp"
#include "query/usage/usage.hpp"

namespace schedwhy::api {

using SummaryAnswer = std::unique_ptr<Answer<schedwhy_summary>>;

// Builds a schedwhy_summary, of a trace or of a live window.
class SummaryBuilder {
 public:
  // `info` has the window as its range.
  SummaryBuilder(schedwhy_info info, const Sight& sees);

  void add_process(const UsageRow& process, std::span<const UsageRow> threads);
  void add_finding(const TraceOutline& trace, const Finding& finding);
  SummaryAnswer finish();

 private:
  schedwhy_usage convert(const UsageRow& row);

  Sight sees_;
  SummaryAnswer answer_ = std::make_unique<Answer<schedwhy_summary>>();
  std::vector<const schedwhy_usage*> processes_;
  std::vector<const schedwhy_remark*> remarks_;
  std::vector<const schedwhy_finding*> findings_;
};

}  // namespace schedwhy::api
