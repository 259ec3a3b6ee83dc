#include "api/explanation.hpp"

#include "render/escape.hpp"
#include "report/stalls/advice_text.hpp"
#include "report/stalls/cause_text.hpp"
#include "report/stalls/condition_text.hpp"
#include "report/stalls/stall_text.hpp"

namespace schedwhy::api {
namespace {

std::int32_t number_of(Verdict verdict) {
  switch (verdict) {
    case Verdict::own_code: return SCHEDWHY_VERDICT_OWN_WORK;
    case Verdict::scheduler: return SCHEDWHY_VERDICT_SCHEDULER;
    case Verdict::waiting: return SCHEDWHY_VERDICT_WAITING;
    default: return SCHEDWHY_VERDICT_UNKNOWN;
  }
}

const schedwhy_cause* keep_cause(Arena& arena, const TraceOutline& trace, ThreadId stalled,
                                 const Cause& cause) {
  std::vector<const schedwhy_actor*> via;
  for (const ThreadId id : cause.via) via.push_back(keep_actor(arena, holder_as_actor(trace, id)));
  std::vector<const schedwhy_remark*> conditions;
  for (const Condition& condition : cause.conditions)
    conditions.push_back(keep_remark(arena, name_of(condition), condition_text(trace, condition)));

  schedwhy_cause kept{};
  kept.flags = (cause.inferred ? SCHEDWHY_CAUSE_INFERRED : 0) | (cause.via_cut ? SCHEDWHY_CAUSE_VIA_CUT : 0);
  kept.cpu = cause.cpu ? *cause.cpu : SCHEDWHY_UNKNOWN;
  kept.duration_ns = cause.duration;
  kept.kind = arena.text(name_of(cause.kind));
  kept.text = arena.text(printable(cause_text(trace, stalled, cause)));
  kept.by = keep_actor(arena, holder_as_actor(trace, cause.by.value_or(kUnseen)));
  kept.via_count = via.size();
  kept.via = arena.list(via);
  kept.condition_count = conditions.size();
  kept.conditions = arena.list(conditions);
  return arena.keep(kept);
}

}  // namespace

ExplanationAnswer make_explanation(const TraceOutline& trace, const Stall& stall) {
  auto answer = std::make_unique<Answer<schedwhy_explanation>>();
  Arena& arena = answer->arena;
  std::string text;
  for (const StallLine& line : stall_lines(trace, stall)) text += printable(line.indented()) + "\n";
  std::vector<const schedwhy_cause*> causes;
  for (const Cause& cause : stall.causes) causes.push_back(keep_cause(arena, trace, stall.thread, cause));
  std::vector<const char*> advice;
  for (const std::string& line : advice_texts(trace, stall)) advice.push_back(arena.text(printable(line)));

  answer->verdict = number_of(stall.verdict);
  answer->start_ns = stall.range.start;
  answer->end_ns = stall.range.end;
  answer->thread = keep_actor(arena, holder_as_actor(trace, stall.thread));
  answer->sentence = arena.text(printable(verdict_text(trace, stall)));
  answer->text = arena.text(text);
  answer->cause_count = causes.size();
  answer->causes = arena.list(causes);
  answer->advice_count = advice.size();
  answer->advice = arena.list(advice);
  return answer;
}

}  // namespace schedwhy::api

void schedwhy_explanation_free(const schedwhy_explanation* explanation) {
  schedwhy::api::Answer<schedwhy_explanation>::free(explanation);
}
