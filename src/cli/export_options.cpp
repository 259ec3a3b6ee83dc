#include "cli/export_options.hpp"

#include <fmt/format.h>

#include "base/overloaded.hpp"

namespace schedwhy::cli {
namespace {

using Names = std::vector<std::string_view>;

// An option that is in no rule takes effect for every export.
struct Rule {
  Names options;
  Names outputs;  // as `names_of` gives them
};

const std::vector<Rule>& rules() {
  static const std::vector<Rule> kRules{
      {{"--table"}, {"csv"}},
      {{"--flame"}, {"svg"}},
      {{"--with-pid"}, {"folded"}},
      {{"--off-cpu", "--wall", "--job", "--no-inline"}, {"svg", "folded", "pprof"}},
      {{"--host"}, {"html", "perfetto", "ftrace", "trace-dat", "csv", "sqlite", "schedwhy"}},
      {{"--deadline"}, {"html", "svg as a timeline", "perfetto", "chrome", "csv --table jobs", "sqlite"}},
      {{"--mark", "--marks-are", "--infer"},
       {"html", "svg as a timeline", "perfetto", "chrome", "csv --table jobs", "sqlite", "svg --job",
        "folded --job", "pprof --job"}},
      // A job is not tied to a core.
      {{"--cpu"},
       {"html", "svg", "perfetto", "chrome", "ftrace", "trace-dat", "folded", "pprof",
        "csv of any table but jobs", "sqlite", "schedwhy"}},
  };
  return kRules;
}

// The format's name, and then the more exact one.
std::array<std::string, 2> names_of(const ExportKind& kind) {
  const std::string format(kind.format);
  if (format == "csv")
    return {format, kind.table == "jobs" ? "csv --table jobs" : "csv of any table but jobs"};
  if (kind.one_job) return {format, format + " --job"};
  if (format == "svg") return {format, kind.flame ? "svg as a flame graph" : "svg as a timeline"};
  return {format, format};
}

bool is_given(const Option& option) {
  return std::visit(
      Overloaded{[](bool* flag) { return *flag; }, [](Argument* value) { return value->has_value(); },
                 [](std::vector<std::string>* values) { return !values->empty(); }},
      option.value);
}

}  // namespace

Result<> check_export_options(const std::vector<Option>& options, const ExportKind& kind) {
  const std::array<std::string, 2> names = names_of(kind);
  for (const Rule& rule : rules()) {
    if (std::ranges::find_first_of(rule.outputs, names) != rule.outputs.end()) continue;
    for (const Option& option : options) {
      if (!is_given(option) || std::ranges::count(rule.options, option.names) == 0) continue;
      const bool fits_in_part = std::ranges::any_of(
          rule.outputs, [&kind](std::string_view output) { return output.starts_with(kind.format); });
      return usage_error(fmt::format("{} does nothing for {}. It is for: {}.", option.names,
                                     names[fits_in_part ? 1 : 0], fmt::join(rule.outputs, ", ")));
    }
  }
  return Ok{};
}

Result<> check_schema_options(const std::vector<Option>& options) {
  for (const Option& option : options) {
    if (is_given(option) && option.names != "--schema")
      return usage_error(option.names + " does nothing for --schema, which is the same for every trace.");
  }
  return Ok{};
}

}  // namespace schedwhy::cli
