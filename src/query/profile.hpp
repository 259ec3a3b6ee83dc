#pragma once

#include "analysis/jobs/job_finder.hpp"
#include "analysis/profile/profile.hpp"
#include "analysis/selection.hpp"
#include "store/reader.hpp"

namespace schedwhy {

struct ProfileQuery {
  ProfileKind kind = ProfileKind::on_cpu;
  std::optional<std::int64_t> job = {};  // of each selected thread that has it
  JobOptions jobs = {};
};

Result<Profile> profile_file(const store::TraceFile& file, const Selection& selection,
                             const ProfileQuery& query);

}  // namespace schedwhy
