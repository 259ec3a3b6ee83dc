#pragma once

#include "analysis/jobs/job_finder.hpp"
#include "analysis/profile/profile.hpp"
#include "analysis/selection.hpp"
#include "pipeline/explain_stalls.hpp"

namespace schedwhy {

struct ProfileQuery {
  ProfileKind kind = ProfileKind::on_cpu;
  std::optional<std::int64_t> job = {};  // of each selected thread that has it
  JobOptions jobs = {};
  bool named = false;  // the user picked the threads
};

Result<Profile> profile_file(const store::TraceFile& file, const Selection& selection,
                             const ProfileQuery& query);

// As explain_stalls. Where the trace has stacks, each stall also tells where its thread waited and what it
// ran.
Result<> explain_stalls_with_code(const store::TraceFile& file, std::span<const StallRequest> requests,
                                  const TakeStall& take);

}  // namespace schedwhy
