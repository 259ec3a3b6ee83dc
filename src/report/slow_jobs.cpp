#include "report/slow_jobs.hpp"

#include <fmt/format.h>

#include "event/names.hpp"
#include "render/figures.hpp"
#include "report/stalls/place_text.hpp"
#include "report/stalls/speed_text.hpp"
#include "report/thread_fields.hpp"

namespace schedwhy {
namespace {

std::string describe_reason(const JobContrast::Reason& reason) {
  const std::optional<JobContrast::Difference>& detail = reason.detail;
  const bool is_all = detail && 4 * detail->extra >= 3 * reason.state.extra;
  const std::string where = detail ? (is_all ? "" : " mostly") + on_object_in_code(detail->place) : "";
  switch (reason.state.part.state) {
    case State::running: return "running" + where;
    case State::queued: return detail ? "waiting for core " + detail->part.key : "waiting for a core";
    case State::sleeping: return detail ? "waiting" + where : "sleeping";
    case State::blocked: return detail ? "waiting" + where : "being blocked";
    case State::stopped: return "being stopped";
    default: return "time whose state is not known";
  }
}

std::string describe_faults(const PageFaults& faults) {
  const std::string all = format_quantity(std::int64_t{faults.minor} + faults.major, "page fault");
  return faults.major == 0 ? all : fmt::format("{} ({} major)", all, format_count(faults.major));
}

// Each sentence starts with a space.
std::string describe_extra_time(const JobContrast& contrast) {
  std::vector<std::string> reasons;
  for (const JobContrast::Reason& reason : contrast.reasons) {
    reasons.push_back(fmt::format("{} {}to {}",
                                  format_duration(std::min(reason.state.extra, contrast.extra())),
                                  reasons.empty() ? "went " : "", describe_reason(reason)));
  }
  std::string text = reasons.empty() ? ""
                                     : fmt::format(" Of the extra {}, {}.", format_duration(contrast.extra()),
                                                   fmt::join(reasons, ", and "));
  if (contrast.span) {
    text +=
        fmt::format(" The span {} took {}, against {}.", contrast.span->part.key,
                    format_duration(contrast.span->slow), format_duration(contrast.span->quick.value_or(0)));
  }
  if (contrast.core)
    text += fmt::format(" The slow jobs ran on core {}, and the others seldom did.", contrast.core->part.key);
  for (const Condition& condition : contrast.hardware) {
    if (const auto* core = std::get_if<SlowCore>(&condition))
      text += fmt::format(" The slowest was probably held back by {}. {}", slow_core_phrase(*core),
                          hardware_text(*core));
    if (const auto* idle = std::get_if<DeepIdle>(&condition))
      text += " The slowest had to wake a core. " + hardware_text(*idle);
  }
  if (contrast.has_more_faults && contrast.slow.faults && contrast.quick.faults) {
    text +=
        fmt::format(" A slow job had {}, against {}.", describe_faults(*contrast.slow.faults),
                    format_count(std::int64_t{contrast.quick.faults->minor} + contrast.quick.faults->major));
  }
  return text;
}

Value name_of_part(const JobContrast::Difference& one) {
  if (one.part.by == JobPart::By::state) return std::string(name_of(one.part.state));
  if (one.part.by != JobPart::By::object) return one.part.key;
  return one.place.object.name.empty() ? Value(Unseen{}) : one.place.object.name;
}

// The two keys are those of the times in the slow and in the quick jobs.
void write_differences(JsonWriter& json, const JobContrast& contrast, std::string_view slow_key,
                       std::string_view quick_key) {
  using Row = JobContrast::Difference;
  static constexpr std::array kSorts{"state", "object", "span", "function", "core"};
  const auto of_object = [](const Row& row, std::string_view text) {
    return row.part.by == JobPart::By::object && !text.empty() ? Value(std::string(text)) : NotApplicable{};
  };
  const Columns<Row> columns{
      {{"by"}, [](const Row& row) { return std::string(kSorts[static_cast<std::size_t>(row.part.by)]); }},
      {{"name"}, name_of_part},
      {{"state"},
       [](const Row& row) {
         return row.part.by == JobPart::By::span ? NotApplicable{}
                                                 : Value(std::string(name_of(row.part.state)));
       }},
      {{"kind"},
       [=](const Row& row) {
         return of_object(row,
                          row.place.object.kind == ObjectKind::unknown ? "" : name_of(row.place.object.kind));
       }},
      {{"call"}, [=](const Row& row) { return of_object(row, row.place.call); }},
      {{slow_key}, [](const Row& row) { return Duration{row.slow}; }},
      {{quick_key}, [](const Row& row) { return or_unseen<Duration>(row.quick); }}};
  write_table(columns, contrast.differences, JsonArray(json, "differences"));
}

std::string describe_change_of_jobs(std::string_view which, const LoopChange::OfJobs& change) {
  if (!change.is_notable) return {};
  const JobContrast& contrast = change.contrast;
  const auto [a, b] = change.is_slower_in_b ? std::pair(contrast.quick.response, contrast.slow.response)
                                            : std::pair(contrast.slow.response, contrast.quick.response);
  return fmt::format(" {} took {} in A, and {} in B.{}", which, format_duration(a), format_duration(b),
                     describe_extra_time(contrast));
}

void write_change_of_jobs(JsonWriter& json, std::string_view key, const LoopChange::OfJobs& change) {
  const JobContrast& contrast = change.contrast;
  const bool in_b = change.is_slower_in_b;
  json.begin_object(key);
  json.field("a_ns", Duration{(in_b ? contrast.quick : contrast.slow).response});
  json.field("b_ns", Duration{(in_b ? contrast.slow : contrast.quick).response});
  json.field("notable", Flag{change.is_notable});
  write_differences(json, contrast, in_b ? "b_ns" : "a_ns", in_b ? "a_ns" : "b_ns");
  json.end();
}

}  // namespace

std::string describe_slow_jobs(const JobContrast& contrast) {
  const bool is_one = contrast.slow.jobs == 1;
  return fmt::format("The slowest {} took {}{}, and a median one {}.{}",
                     is_one ? "job" : format_quantity(contrast.slow.jobs, "job"),
                     format_duration(contrast.slow.response), is_one ? "" : " on average",
                     format_duration(contrast.quick.response), describe_extra_time(contrast));
}

void write_slow_jobs_json(JsonWriter& json, const JobContrast* contrast) {
  if (contrast == nullptr) return json.field("slow_jobs", Unseen{});
  json.begin_object("slow_jobs");
  json.field("text", describe_slow_jobs(*contrast));
  json.field("count", Count{contrast->slow.jobs});
  json.field("slow_ns", Duration{contrast->slow.response});
  json.field("median_ns", Duration{contrast->quick.response});
  write_differences(json, *contrast, "slow_ns", "median_ns");
  json.end();
}

std::string describe_loop_change(const LoopChange& change) {
  const std::string text = describe_change_of_jobs("A median job", change.median) +
                           describe_change_of_jobs("The slowest jobs", change.slowest);
  if (text.empty()) return {};
  return fmt::format("Jobs of {}{}:{}", change.thread, change.loop.empty() ? "" : " (" + change.loop + ")",
                     text);
}

void write_loop_changes_json(JsonWriter& json, std::span<const LoopChange> changes) {
  json.begin_array("loops");
  for (const LoopChange& change : changes) {
    json.begin_object();
    json.field("name", change.thread);
    json.field("loop", text_or_none(change.loop));
    json.field("text", text_or_none(describe_loop_change(change)));
    write_change_of_jobs(json, "median", change.median);
    write_change_of_jobs(json, "slowest", change.slowest);
    json.end();
  }
  json.end();
}

}  // namespace schedwhy
