#include "cli/job_options.hpp"

#include "base/strings.hpp"
#include "cli/arguments.hpp"
#include "render/escape.hpp"

namespace schedwhy::cli {

std::vector<Option> JobArguments::after(std::vector<Option> own) {
  own.insert(own.end(),
             {
                 {"--deadline", "TIME", "How long a job may take from its release. The period by default.",
                  &deadline},
                 {"--mark", "NAME", "Cut jobs only at the frames, spans or instants of this name.", &mark},
                 {"--marks-are",
                  "KIND",
                  "Take every mark as this, whatever the trace says.",
                  &marks_are,
                  {"start", "end"}},
                 {"--infer", "", "Ignore the marks, and find the loops from the sleeps.", &infer},
             });
  return own;
}

std::string JobArguments::as_typed() const {
  std::string words = infer ? " --infer" : "";
  for (const auto& [name, value] :
       {std::pair("deadline", &deadline), {"mark", &mark}, {"marks-are", &marks_are}}) {
    if (*value) words += std::string(" --") + name + " " + shell_quote(**value);
  }
  return words;
}

Result<JobOptions> JobArguments::options() const {
  if (infer && (mark || marks_are))
    return usage_error("--infer ignores all marks: leave out --mark and --marks-are, or --infer.");
  JobOptions options{.ignore_marks = infer, .mark = mark};
  if (marks_are) options.marks_are_starts = marks_are == "start";
  if (deadline) options.deadline = TRY(parse_deadline(*deadline));
  return options;
}

Result<std::int64_t> parse_job_number(const std::string& text) {
  if (const auto number = parse_number<std::int64_t>(text); number > 0) return *number;
  return usage_error("--job: '" + text + "' is not a job's number. They start at 1.");
}

}  // namespace schedwhy::cli
