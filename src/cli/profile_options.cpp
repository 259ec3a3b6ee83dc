#include "cli/profile_options.hpp"

namespace schedwhy::cli {

std::vector<Option> ProfileArguments::after(std::vector<Option> own) {
  own.insert(own.end(),
             {{"--off-cpu", "", "The stacks where threads waited, weighted by the time.", &off_cpu},
              {"--wall", "", "All of each thread's time, on and off the cores.", &wall},
              {"--job", "N", "Only the stacks of this job, as numbered by the jobs command.", &job},
              {"--no-inline", "", "Leave out inlined functions.", &no_inline}});
  return jobs.after(std::move(own));
}

Result<ProfileQuery> ProfileArguments::query() const {
  if (off_cpu && wall) return usage_error("--wall includes --off-cpu: give one of them.");
  ProfileQuery query{wall ? ProfileKind::wall : off_cpu ? ProfileKind::off_cpu : ProfileKind::on_cpu};
  query.jobs = TRY(jobs.options());
  if (job) query.job = TRY(parse_job_number(*job));
  return query;
}

}  // namespace schedwhy::cli
