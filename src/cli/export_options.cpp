#include "cli/export_options.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace schedwhy::cli {
namespace {

// An option that is in no rule takes effect for every export.
struct Rule {
  std::string options;
  std::vector<std::string_view> outputs;  // as `names_of` gives them
};

const std::vector<Rule>& rules() {
  static const std::vector<Rule> kRules{
      {"--table", {"csv"}},
      {"--flame", {"svg"}},
      {"--compare", {"html"}},
      {"--with-pid", {"folded"}},
      {"--off-cpu,--wall,--job,--no-inline", {"svg", "folded", "pprof"}},
      {"--host", {"html", "perfetto", "ftrace", "trace-dat", "csv", "sqlite", "schedwhy"}},
      {"--deadline",
       {"html", "svg as a timeline", "perfetto", "chrome", "csv --table jobs", "csv --table findings",
        "csv --table victims", "sqlite"}},
      {"--mark,--marks-are,--infer",
       {"html", "svg as a timeline", "perfetto", "chrome", "csv --table jobs", "csv --table findings",
        "csv --table victims", "sqlite", "svg --job", "folded --job", "pprof --job"}},
      // A job is not tied to a core.
      {"--cpu",
       {"html", "svg", "perfetto", "chrome", "ftrace", "trace-dat", "folded", "pprof",
        "csv of any table but jobs", "sqlite", "schedwhy"}},
  };
  return kRules;
}

// The format's name, and then the more exact ones.
std::vector<std::string> names_of(const ExportKind& kind) {
  const std::string& format = kind.format;
  if (format == "csv" && kind.table == "jobs") return {format, "csv --table jobs"};
  if (format == "csv") return {format, "csv --table " + kind.table, "csv of any table but jobs"};
  if (kind.one_job) return {format, format + " --job"};
  if (format == "svg") return {format, kind.flame ? "svg as a flame graph" : "svg as a timeline"};
  return {format, format};
}

}  // namespace

Restrictions export_restrictions(const std::function<ExportKind()>& kind) {
  Restrictions restrictions;
  for (const Rule& rule : rules()) {
    const auto does_nothing = [&rule, kind] {
      return !kind().format.empty() &&
             std::ranges::find_first_of(rule.outputs, names_of(kind())) == rule.outputs.end();
    };
    restrictions.push_back(
        {rule.options, does_nothing, fmt::format("is for {}.", fmt::join(rule.outputs, ", "))});
  }
  return restrictions;
}

}  // namespace schedwhy::cli
