#include "report/notices.hpp"

#include <fmt/format.h>

#include <cctype>
#include <span>

#include "event/names.hpp"
#include "render/csv.hpp"
#include "render/escape.hpp"
#include "render/figures.hpp"
#include "render/json.hpp"
#include "report/recording_advice.hpp"
#include "report/stalls/cause_text.hpp"
#include "report/stalls/place_text.hpp"
#include "report/thread_fields.hpp"

namespace schedwhy {
namespace {

// One field of a notice. The keys are those of CSV, and a fact that does not apply is NotApplicable.
struct NoticeFact {
  std::string_view key;
  Value value;
};

bool is_about_loss(const Notice& notice) { return notice.thread == nullptr; }
bool ends_run(const Notice& notice) {
  return notice.kind == NoticeKind::slept || notice.kind == NoticeKind::exited;
}
bool is_about_wait(const Notice& notice) { return !is_about_loss(notice) && !ends_run(notice); }
bool tells_wait_length(const Notice& notice) {
  return notice.kind == NoticeKind::still_queued || notice.kind == NoticeKind::resumed ||
         notice.kind == NoticeKind::started || notice.kind == NoticeKind::end_unknown;
}

// Who woke a thread, took its core or holds it.
struct NoticeParty {
  Value pid = NotApplicable{};
  Value tid = NotApplicable{};
  Value name = NotApplicable{};
};

NoticeParty notice_party(ThreadId id, const ThreadInfo* thread) {
  if (thread != nullptr)
    return {id_or_unseen(thread->pid), id_or_unseen(thread->tid), text_or_unseen(thread->name)};
  return id == kIdle ? NoticeParty{Id{0}, Id{0}, std::string("idle")}
                     : NoticeParty{Unseen{}, Unseen{}, Unseen{}};
}

NoticeParty cause_party(const Notice& notice) {
  if (notice.by.kind == WakerKind::task) return notice_party(notice.by.id, notice.by_thread);
  if (notice.by.kind == WakerKind::unknown) return notice_party(kUnseen, nullptr);
  return {Unseen{}, Unseen{}, label({}, notice.by)};
}

std::string words_for(ThreadId id, const ThreadInfo* thread) {
  if (thread == nullptr) return id == kIdle ? "idle" : "?";
  const std::string name = printable(display_name(*thread));
  return thread->tid == 0 ? name : fmt::format("{} ({})", name, thread->tid);
}

std::string words_for_cause(const Notice& notice) {
  if (notice.by.kind == WakerKind::unknown) return {};
  if (notice.by.kind != WakerKind::task) return "by " + label({}, notice.by);
  return "by " + words_for(notice.by.id, notice.by_thread) + (notice.by_inferred ? ", inferred" : "");
}

std::string words_for_reason(const Notice& notice) {
  if (notice.reason == QueueReason::unknown) return "found waiting";
  const std::string cause = words_for_cause(notice);
  return std::string(name_of(notice.reason)) + (cause.empty() ? "" : " " + cause);
}

// The words of `explain` for a sleep with no end would speak of the end of the trace.
std::string words_for_open_sleep(const TraceOutline& trace, const Cause& cause, const Place& own) {
  std::string text =
      words_for(own.thread, &trace.threads[own.thread]) + " is waiting" + on_object_in_code(own);
  if (!own.peer || !is_lock(own.object.kind) || !is_thread(*own.peer)) return text + ".";
  text += ", held by " + words_for(*own.peer, &trace.threads[*own.peer]);
  const Place* holder = cause.place_of(*own.peer);
  const std::string where = holder != nullptr ? on_object_in_code(*holder) : "";
  return text + (where.empty() ? "" : ", which is waiting" + where) + ".";
}

// The chief cause in a sentence, with its time unless that is nearly all of the freeze.
std::string words_for_freeze_cause(const FreezeNotice& notice) {
  if (notice.stall == nullptr || notice.stall->causes.empty()) return {};
  const Stall& stall = *notice.stall;
  const Place* own = stall.chief.place_of(stall.thread);
  const bool is_open_sleep = notice.kind == NoticeKind::frozen && own != nullptr &&
                             stall.chief.kind == CauseKind::unknown && stall.chief.interval.open &&
                             stall.chief.interval.state == State::sleeping;
  std::string cause = is_open_sleep ? words_for_open_sleep(*notice.trace, stall.chief, *own)
                                    : cause_text(*notice.trace, stall, stall.chief);
  if (stall.chief_is_nearly_all(notice.freeze.range.length())) return cause;
  return fmt::format("For {} of that, {}", format_duration(stall.chief.duration), cause);
}

std::string freeze_details(const FreezeNotice& notice) {
  const std::string length = format_duration(notice.freeze.range.length());
  if (notice.kind == NoticeKind::not_frozen)
    return "it has turned out to be idle, or to work like that as a rule";
  const std::string lasted =
      notice.kind == NoticeKind::frozen
          ? fmt::format("for {}; a job usually takes {}", length, format_duration(notice.freeze.usual_job))
      : notice.at_least ? fmt::format("after at least {}, when it exited or its events went missing", length)
                        : "after " + length;
  return lasted + ". " + printable(words_for_freeze_cause(notice));
}

std::string notice_details(const Notice& notice) {
  if (const FreezeNotice* freeze = as_freeze(notice)) return freeze_details(*freeze);
  const auto length = [&] {
    return !notice.length ? "?" : (notice.at_least ? "at least " : "") + format_duration(*notice.length);
  };
  switch (notice.kind) {
    case NoticeKind::queued: return words_for_reason(notice);
    case NoticeKind::still_queued:
      return fmt::format("for {}, {}; on the core: {}", length(), words_for_reason(notice),
                         words_for(notice.holder, notice.holder_thread));
    case NoticeKind::resumed:
    case NoticeKind::started: return notice.length ? "after " + length() : "";
    case NoticeKind::end_unknown:
      return fmt::format("the end of this wait was not seen: {}", name_of(notice.why_unknown));
    case NoticeKind::events_lost:
      return format_quantity(notice.lost, "event") + " lost in the kernel's buffers";
    case NoticeKind::dropped:
      return format_quantity(notice.lost, "line") + " left out: the reader fell behind";
    case NoticeKind::slept:
    case NoticeKind::exited: {
      const bool plain = notice.kind == NoticeKind::exited || notice.left_for == SwitchReason::sleep;
      return fmt::format("ran {}{}{}", length(), plain ? "" : ", ", plain ? "" : name_of(notice.left_for));
    }
    default: return words_for_cause(notice);
  }
}

// "had slept on the mutex cache_lock, in look_up (cache.c:88)", or nothing.
std::string words_for_sleep(const Notice& notice) {
  const std::optional<Place> place = place_of_sleep(notice);
  const std::string where = place ? on_object_in_code(*place) : "";
  if (where.empty()) return {};
  const std::string holder = notice.lock_holder != nullptr
                                 ? ", held by " + words_for(notice.slept_at.holder, notice.lock_holder)
                                 : "";
  return "had slept" + printable(where) + holder;
}

std::string notice_text_line(const Notice& notice, Nanos origin) {
  const std::string time = format_seconds(notice.time - origin, 6);
  if (is_about_loss(notice))
    return fmt::format("{:>12}  {:<12}  {}", time, name_of(notice.kind), notice_details(notice));
  const auto id = [](std::uint32_t number) { return number == 0 ? "?" : std::to_string(number); };
  std::string name = printable(display_name(*notice.thread));
  constexpr std::size_t kNameWidth = 15;  // the longest name that the kernel keeps
  name.append(kNameWidth - std::min(kNameWidth, display_width(name)), ' ');
  std::string details = notice_details(notice);
  if (const std::string sleep = words_for_sleep(notice); !sleep.empty())
    details += (details.empty() ? "" : "; ") + sleep;
  std::string line = fmt::format("{:>12}  {:<12}  {:>4}  {:>7}  {:>7}  {}  {}", time, name_of(notice.kind),
                                 as_freeze(notice) != nullptr ? "-" : std::to_string(notice.cpu),
                                 id(notice.thread->pid), id(notice.thread->tid), name, details);
  line.erase(line.find_last_not_of(' ') + 1);
  return line;
}

void add_sleep_facts(const Notice& notice, std::vector<NoticeFact>& facts) {
  const std::optional<Place> place = place_of_sleep(notice);
  const auto text = [&](const auto& get) { return place ? text_or_unseen(get()) : Value(NotApplicable{}); };
  const std::vector<const StackFrame*> own = place ? place->own_frames() : std::vector<const StackFrame*>();
  NoticeParty holder = notice.lock_holder != nullptr
                           ? notice_party(notice.slept_at.holder, notice.lock_holder)
                           : NoticeParty();
  facts.insert(facts.end(),
               {{"object_kind", text([&] { return name_of(place->object.kind); })},
                {"object_name", text([&] { return place->object.name; })},
                {"object_holder_tid", std::move(holder.tid)},
                {"object_holder_name", std::move(holder.name)},
                {"object_holder_pid", std::move(holder.pid)},
                {"call", text([&] { return place->call; })},
                {"function", text([&] { return own.empty() ? "" : own.front()->function; })},
                {"source", text([&] { return own.empty() ? "" : source_of(*own.front()); })},
                {"stack_inferred", place && place->inferred ? Value(Flag{true}) : NotApplicable{}}});
}

void add_cause_facts(const FreezeNotice* notice, std::vector<NoticeFact>& facts) {
  const bool is_explained = notice != nullptr && notice->stall != nullptr && !notice->stall->causes.empty();
  const Cause* cause = is_explained ? &notice->stall->chief : nullptr;
  const Place* place = is_explained ? cause->place_of(notice->id) : nullptr;
  const auto party = [notice](std::optional<ThreadId> id) {
    return id ? notice_party(*id, is_thread(*id) ? &notice->trace->threads[*id] : nullptr) : NoticeParty();
  };
  NoticeParty by = party(is_explained ? cause->by : std::nullopt);
  NoticeParty holder = party(place != nullptr && is_lock(place->object.kind) ? place->peer : std::nullopt);
  const Value none = NotApplicable{};
  facts.insert(facts.end(),
               {{"cause", is_explained ? Value(std::string(name_of(cause->kind))) : none},
                {"cause_ns", is_explained ? Value(Duration{cause->duration}) : none},
                {"by_tid", std::move(by.tid)},
                {"by_name", std::move(by.name)},
                {"by_pid", std::move(by.pid)},
                {"object_kind", place != nullptr ? text_or_unseen(name_of(place->object.kind)) : none},
                {"object_name", place != nullptr ? text_or_unseen(place->object.name) : none},
                {"object_holder_tid", std::move(holder.tid)},
                {"object_holder_name", std::move(holder.name)},
                {"object_holder_pid", std::move(holder.pid)},
                {"text", is_explained ? Value(words_for_freeze_cause(*notice)) : none}});
}

// The keys that start with by_ are taken: they tell how the wait began.
void add_wait_cause_facts(const Notice& notice, const ExplainedWait* wait, std::vector<NoticeFact>& facts) {
  const Cause* cause = wait != nullptr ? &wait->stall.chief : nullptr;
  NoticeParty by;
  if (cause != nullptr && cause->by)
    by = notice_party(*cause->by, is_thread(*cause->by) ? &wait->trace->threads[*cause->by] : nullptr);
  const auto sentence = [&] {
    const std::string text = cause_text(*wait->trace, wait->stall, *cause);
    if (Stall::is_nearly_all(cause->duration, notice.length.value_or(0))) return Value(text);
    return Value(fmt::format("For {} of that, {}", format_duration(cause->duration), text));
  };
  const Value none = NotApplicable{};
  facts.insert(facts.end(), {{"cause", cause != nullptr ? Value(std::string(name_of(cause->kind))) : none},
                             {"cause_ns", cause != nullptr ? Value(Duration{cause->duration}) : none},
                             {"cause_tid", std::move(by.tid)},
                             {"cause_name", std::move(by.name)},
                             {"cause_pid", std::move(by.pid)},
                             {"text", cause != nullptr ? sentence() : none}});
}

// The notice is about a freeze or about a loss.
std::vector<NoticeFact> freeze_facts_of(const Notice& notice) {
  const FreezeNotice* found = as_freeze(notice);
  const bool is_freeze = found != nullptr;
  const StallRequest freeze = is_freeze ? found->freeze : StallRequest();
  const auto only_if = [](bool applies, Value value) { return applies ? std::move(value) : NotApplicable{}; };
  NoticeParty self = is_freeze ? notice_party(notice.id, notice.thread) : NoticeParty();
  std::vector<NoticeFact> facts{
      {"event", std::string(name_of(notice.kind))},
      {"time_ns", Instant{notice.time}},
      {"pid", std::move(self.pid)},
      {"tid", std::move(self.tid)},
      {"name", std::move(self.name)},
      {"start_ns", only_if(is_freeze, Instant{freeze.range.start})},
      {"frozen_ns",
       only_if(is_freeze && notice.kind != NoticeKind::not_frozen, Duration{freeze.range.length()})},
      {"at_least", only_if(notice.at_least, Flag{true})},
      {"usual_job_ns", only_if(is_freeze, Duration{freeze.usual_job})},
      {"count", only_if(!is_freeze, Count{notice.lost})},
  };
  add_cause_facts(found, facts);
  return facts;
}

std::vector<NoticeFact> facts_of(const Notice& notice, bool of_freezes) {
  if (of_freezes) return freeze_facts_of(notice);
  const auto only_if = [](bool applies, Value value) { return applies ? std::move(value) : NotApplicable{}; };
  const bool waits = is_about_wait(notice);
  NoticeParty self = is_about_loss(notice) ? NoticeParty() : notice_party(notice.id, notice.thread);
  NoticeParty by = waits ? cause_party(notice) : NoticeParty();
  NoticeParty holder = notice.kind == NoticeKind::still_queued
                           ? notice_party(notice.holder, notice.holder_thread)
                           : NoticeParty();
  const std::string_view by_kind = notice.by.kind == WakerKind::unknown ? "" : name_of(notice.by.kind);
  const std::string_view reason =
      notice.kind == NoticeKind::slept ? name_of(notice.left_for) : name_of(notice.reason);
  std::vector<NoticeFact> facts{
      {"event", std::string(name_of(notice.kind))},
      {"time_ns", Instant{notice.time}},
      {"pid", std::move(self.pid)},
      {"tid", std::move(self.tid)},
      {"name", std::move(self.name)},
      {"cpu", only_if(!is_about_loss(notice), Id{notice.cpu})},
      {"reason", only_if(waits || notice.kind == NoticeKind::slept, text_or_unseen(reason))},
      {"by_tid", std::move(by.tid)},
      {"by_name", std::move(by.name)},
      {"by_pid", std::move(by.pid)},
      {"by_kind", only_if(waits, text_or_unseen(by_kind))},
      {"by_inferred", only_if(notice.by_inferred, Flag{true})},
      {"queued_ns", only_if(tells_wait_length(notice), or_unseen<Duration>(notice.length))},
      {"at_least", only_if(notice.at_least, Flag{true})},
      {"holder_tid", std::move(holder.tid)},
      {"holder_name", std::move(holder.name)},
      {"holder_pid", std::move(holder.pid)},
      {"running_ns", only_if(ends_run(notice), or_unseen<Duration>(notice.length))},
      {"why", only_if(notice.kind == NoticeKind::end_unknown, text_or_unseen(name_of(notice.why_unknown)))},
      {"count", only_if(is_about_loss(notice), Count{notice.lost})},
  };
  add_sleep_facts(notice, facts);
  return facts;
}

// The facts whose keys start with by_, holder_ or object_ become an object, which is null if all of them are.
// The first `skipped` bytes of each key name the objects around these facts.
std::string facts_as_json(std::span<const NoticeFact> facts, std::size_t skipped) {
  const auto applies = [](const NoticeFact& fact) {
    return !std::holds_alternative<NotApplicable>(fact.value);
  };
  const auto is_known = [&](const NoticeFact& fact) {
    return applies(fact) && !std::holds_alternative<Unseen>(fact.value);
  };
  if (std::ranges::none_of(facts, is_known)) return "null";
  std::string object;
  for (auto fact = facts.begin(); fact != facts.end();) {
    const std::string_view key = fact->key.substr(skipped);
    const std::string_view prefix = key.substr(0, key.find('_') + 1);
    const bool nests = prefix == "by_" || prefix == "holder_" || prefix == "object_";
    const std::span group(fact, std::find_if(fact + 1, facts.end(), [&](const NoticeFact& next) {
                            return !nests || !next.key.substr(skipped).starts_with(prefix);
                          }));
    fact = group.end();
    if (std::ranges::none_of(group, applies)) continue;
    object.append(object.empty() ? "{\"" : ", \"").append(nests ? prefix.substr(0, prefix.size() - 1) : key);
    object.append("\": ").append(nests ? facts_as_json(group, skipped + prefix.size())
                                       : to_json(group.front().value));
  }
  return object + '}';
}

template <class Write>
std::string notice_csv_line(const Notice& notice, bool of_freezes, Write write) {
  std::string line;
  for (const NoticeFact& fact : facts_of(notice, of_freezes)) line.append(write(fact)) += ',';
  line.pop_back();
  return line;
}

}  // namespace

std::string NoticeText::heading() const {
  if (format_ == OutputFormat::json) return {};
  if (format_ == OutputFormat::csv)
    return notice_csv_line({}, of_freezes_, [](const NoticeFact& fact) { return fact.key; });
  return fmt::format("{:>12}  {:<12}  {:>4}  {:>7}  {:>7}  {:<15}  {}", "TIME", "EVENT", "CORE", "PID", "TID",
                     "THREAD", "DETAIL");
}

std::string NoticeText::line(const Notice& notice) const {
  if (format_ == OutputFormat::json) return facts_as_json(facts_of(notice, of_freezes_), 0);
  if (format_ == OutputFormat::csv)
    return notice_csv_line(notice, of_freezes_, [](const NoticeFact& fact) { return to_csv(fact.value); });
  return notice_text_line(notice, origin_);
}

std::vector<std::string> exec_variables(const Notice& notice, const std::optional<ExplainedWait>& wait) {
  std::vector<NoticeFact> facts = facts_of(notice, as_freeze(notice) != nullptr);
  if (as_freeze(notice) == nullptr) add_wait_cause_facts(notice, wait ? &*wait : nullptr, facts);
  std::vector<std::string> variables;
  for (const NoticeFact& fact : facts) {
    std::string& variable = variables.emplace_back();
    for (const char letter : fact.key) variable += static_cast<char>(std::toupper(letter));
    variable += '=';
    if (const auto* text = std::get_if<std::string>(&fact.value)) {
      variable += printable(*text);
    } else if (!std::holds_alternative<Unseen>(fact.value) &&
               !std::holds_alternative<NotApplicable>(fact.value)) {
      variable += to_json(fact.value);
    }
  }
  return variables;
}

std::string unseen_reasons_text(const TraceInfo& info, UnseenReasons unseen) {
  std::vector<std::string_view> names;
  for (const QueueReason reason : {QueueReason::woken, QueueReason::throttled}) {
    if ((unseen.reasons & bit_of(reason)) != 0) names.push_back(name_of(reason));
  }
  std::string text = fmt::format("--reason: the {} source cannot tell here when a thread is {}.", info.source,
                                 fmt::join(names, " or "));
  if (!unseen.are_all) return text;
  if (!info.imported) return text + " Choose another reason, or see: schedwhy doctor";
  const bool wants_woken = (unseen.reasons & bit_of(QueueReason::woken)) != 0;
  return text + " " + (wants_woken ? advise_full_recording(info) : "Choose another reason.");
}

std::string missing_wakeups_text(const TraceInfo& info) {
  return "the trace has no wake-ups, so no release and no wait after one is listed. " +
         advise_full_recording(info) + ".";
}

}  // namespace schedwhy
