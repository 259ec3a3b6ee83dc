#pragma once

#include <variant>

#include "analysis/jobs/job_finder.hpp"
#include "query/findings/bottleneck.hpp"
#include "query/findings/contention.hpp"
#include "query/findings/io_wait.hpp"
#include "query/findings/kernel_disagreement.hpp"
#include "query/findings/shortlist.hpp"
#include "query/findings/slow_clock.hpp"
#include "query/findings/steady_wait.hpp"
#include "query/findings/throttling.hpp"
#include "query/findings/unknown_time.hpp"
#include "query/findings/worst_stall.hpp"

namespace schedwhy {

// Every kind of finding. Those that cost the same are shown in this order. Each kind after the
// first has a function `find`, which looks at a summary or at a FindingEvidence. CONTRIBUTING.md says how
// to add one.
using FindingFacts = std::variant<WorstStall,                        //
                                  Bottleneck,                        //
                                  SteadyWait,                        //
                                  Contention,                        //
                                  Throttling,                        //
                                  SlowClock,                         //
                                  IoWait,                            //
                                  UnknownTime<Detail::lost_events>,  //
                                  UnknownTime<Detail::hidden>,       //
                                  UnknownTime<Detail::damaged>,      //
                                  UnknownTime<Detail::gap>,          //
                                  KernelDisagreement>;

// One thing worth telling. Front ends read its keys, and report/findings.hpp puts its facts into words.
struct Finding : FindingKeys {
  template <class Facts>
  static Finding of(const Facts& facts) {
    return {facts, facts};
  }

  // The explanation behind it, or null if it is about no single stall.
  const Stall* stall() const {
    const auto* worst = std::get_if<WorstStall>(&facts);
    return worst != nullptr ? worst->stall.get() : nullptr;
  }

  FindingFacts facts;
};

struct FindingOptions {
  JobOptions jobs = {};
  std::size_t workers = 0;  // as for `summarize`
  bool with_code = false;   // for a front end that shows the stalls too; see ExplainOptions
};

// The few things worth saying about the selection of `summary`, with the problems first, and the costliest
// first among them. A healthy program gets no problem. Every front end shows this list.
Result<std::vector<Finding>> find_findings(const store::TraceFile& file, const Summary& summary,
                                           const FindingOptions& options = {});

// The same for `explain`, which has made the thorough search already. `ranked` are its candidates.
Result<std::vector<Finding>> find_findings(const store::TraceFile& file, const Summary& summary,
                                           const FindingOptions& options,
                                           std::span<const StallCandidate> ranked);

inline bool has_problem(std::span<const Finding> findings) {
  return !findings.empty() && findings.front().severity == Severity::problem;
}

}  // namespace schedwhy
