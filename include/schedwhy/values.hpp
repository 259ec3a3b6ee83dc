// The answers of schedwhy.hpp, as plain values. schedwhy.h has the meaning of each field.
#ifndef SCHEDWHY_VALUES_HPP
#define SCHEDWHY_VALUES_HPP

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "schedwhy.h"

namespace schedwhy {
inline namespace v1 {

using Clock = std::chrono::steady_clock;  // which is CLOCK_MONOTONIC
using Duration = std::chrono::nanoseconds;
using TimePoint = std::chrono::time_point<Clock, Duration>;

struct Range {
  TimePoint start = {};
  TimePoint end = {};

  Duration length() const { return end - start; }
};

// The range that ends now.
inline Range last(Duration length) {
  const TimePoint now = Clock::now();
  return {length < now.time_since_epoch() ? now - length : TimePoint(), now};
}

// With the numbers of the C interface.
enum class Basis : std::int32_t { totals = 1, switches, wakeups };
enum class Verdict : std::int32_t { unknown, own_work, scheduler, waiting, hardware };
enum class State : std::int32_t { unknown, running, queued, waiting, sleeping, blocked, stopped };
enum class Reason : std::int32_t { none, preempted, woken, created, throttled, iowait, no_evidence, lost };
enum class Severity : std::int32_t { problem = 1, note };

struct Info {
  std::string source;
  std::string warnings;
  std::uint32_t sees = 0;  // SCHEDWHY_SEES_ bits
  Range range;
  std::int64_t lost_events = 0;
};

struct Actor {
  enum class Kind : std::int32_t { thread = 1, idle, interrupt, softirq, timer };

  Kind kind = Kind::thread;
  std::optional<int> pid, tid, number;
  std::string name;
};

struct Object {
  std::string kind;
  std::optional<std::string> name;
};

struct StackFrame {
  std::string function;
  std::optional<std::string> module, file;
  std::optional<int> line;
  bool own = false, inlined = false;
};

struct Site {
  Actor thread;
  std::optional<Object> object;
  std::optional<Actor> holder, peer;
  std::optional<std::string> call, function, file, span;
  std::optional<int> line;
  std::vector<StackFrame> stack;
  bool runs = false, inferred = false, partial = false, cut_short = false;
};

struct Interval {
  Range range;
  State state = State::unknown;
  Reason reason = Reason::none;
  std::optional<int> pid, tid, from_cpu, to_cpu;
  std::string name;
  std::optional<Actor> by, waker;
  std::optional<Site> site;
};

struct Split {
  Range range;
  Basis basis = Basis::totals;
  Verdict verdict = Verdict::unknown;
  std::optional<Duration> running, preempted, waiting, wakeup_delay;
  Duration unknown = {};
  std::optional<std::int64_t> voluntary, involuntary, migrations, lost_events;
};

struct CoreTime {
  int cpu = 0;
  Duration running = {};
};

struct Move {
  int from_cpu = 0, to_cpu = 0;
  std::int64_t count = 0;
};

struct Usage {
  std::optional<int> pid, tid;
  std::string name;
  bool born = false, ended = false, merged = false, unsampled = false;
  std::optional<double> load;
  Duration lifetime = {}, unknown = {};
  std::optional<Duration> running, queued, sleeping, blocked, stopped, throttled, iowait, queued_max;
  std::optional<std::int64_t> voluntary, involuntary, migrations;
  std::vector<CoreTime> cores;
  std::vector<Usage> threads;
  std::optional<Duration> idle;
  std::optional<std::vector<Move>> moves;
};

struct Remark {
  std::string kind;
  std::string text;
};

struct Victim {
  Actor thread;
  Duration duration = {};
};

struct Finding : Remark {
  Severity severity = Severity::problem;
  std::optional<Actor> thread, by;
  std::optional<Range> range;
  std::optional<std::int64_t> count;
  std::vector<Victim> victims;
  std::optional<Object> object;
  std::optional<Duration> duration;  // A finding about totals can have one, and no range.
};

struct Summary {
  Info info;
  std::vector<Usage> processes;
  std::vector<Finding> findings;
};

struct Cause {
  std::string kind;
  std::string text;
  Duration duration = {};
  std::optional<int> cpu;
  std::optional<Actor> by;
  std::vector<Actor> via;
  bool inferred = false, via_cut = false;
  std::vector<Remark> conditions;
  std::optional<Site> site;
  std::vector<Site> chain;
};

struct CodePlace {
  std::string function;
  std::optional<std::string> call;
  bool preempted = false;
  std::optional<Duration> duration;
  std::optional<std::int64_t> samples;
  std::optional<double> share;
  std::vector<std::string> stack;
};

struct Explanation {
  Range range;
  Actor thread;
  Verdict verdict = Verdict::unknown;
  std::string sentence;
  std::string text;
  std::vector<Cause> causes;
  std::vector<std::string> advice;
  std::optional<std::vector<CodePlace>> waited_in, ran;
};

struct Notice {
  enum class Kind : std::int32_t {
    queued = 1,
    still_queued,
    resumed,
    end_unknown,
    events_lost,
    dropped,
    ended
  };

  Kind kind = Kind::queued;
  Reason reason = Reason::none;
  TimePoint time = {};
  std::optional<int> pid, tid, cpu;
  std::string name;
  std::optional<Duration> queued;
  bool at_least = false, by_inferred = false;
  std::optional<Actor> by, holder;
  std::int64_t count = 0;
};

namespace detail {

// `names` starts with that of the number `first`.
template <class Enum>
std::string enum_name(Enum value, std::int64_t first, std::initializer_list<const char*> names) {
  const auto number = static_cast<std::int64_t>(value);
  const bool is_known = number >= first && number - first < static_cast<std::int64_t>(names.size());
  return is_known ? names.begin()[number - first] : std::to_string(number);
}

}  // namespace detail

// Each gives the enumerator's name, or the number of one that only a later library has.
inline std::string to_string(Basis value) {
  return detail::enum_name(value, 1, {"totals", "switches", "wakeups"});
}
inline std::string to_string(Verdict value) {
  return detail::enum_name(value, 0, {"unknown", "own_work", "scheduler", "waiting", "hardware"});
}
inline std::string to_string(State value) {
  return detail::enum_name(value, 0,
                           {"unknown", "running", "queued", "waiting", "sleeping", "blocked", "stopped"});
}
inline std::string to_string(Reason value) {
  return detail::enum_name(
      value, 0, {"none", "preempted", "woken", "created", "throttled", "iowait", "no_evidence", "lost"});
}
inline std::string to_string(Severity value) { return detail::enum_name(value, 1, {"problem", "note"}); }
inline std::string to_string(Actor::Kind value) {
  return detail::enum_name(value, 1, {"thread", "idle", "interrupt", "softirq", "timer"});
}
inline std::string to_string(Notice::Kind value) {
  return detail::enum_name(
      value, 1, {"queued", "still_queued", "resumed", "end_unknown", "events_lost", "dropped", "ended"});
}

namespace detail {

template <class T, class Figure>
std::optional<T> known(Figure figure) {
  return figure < 0 ? std::optional<T>() : std::optional<T>(T(figure));
}

inline std::int64_t to_c(TimePoint time) { return time.time_since_epoch().count(); }
inline Range range_of(std::int64_t start, std::int64_t end) {
  return {TimePoint(Duration(start)), TimePoint(Duration(end))};
}

inline Info from_c(const schedwhy_info& c) {
  return {c.source, c.warnings, c.sees, range_of(c.start_ns, c.end_ns), c.lost_events};
}

inline Actor from_c(const schedwhy_actor& c) {
  return {static_cast<Actor::Kind>(c.kind), known<int>(c.pid), known<int>(c.tid), known<int>(c.number),
          c.name};
}

inline std::optional<Actor> actor_of(const schedwhy_actor* c) {
  return c != nullptr ? std::optional<Actor>(from_c(*c)) : std::nullopt;
}

inline std::optional<std::string> text_of(const char* c) {
  return c != nullptr ? std::optional<std::string>(c) : std::nullopt;
}

inline std::optional<Object> object_of(const schedwhy_object* c) {
  return c != nullptr ? std::optional<Object>(Object{c->kind, text_of(c->name)}) : std::nullopt;
}

inline StackFrame from_c(const schedwhy_stack_frame& c) {
  return {c.function,
          text_of(c.module),
          text_of(c.file),
          known<int>(c.line),
          (c.flags & SCHEDWHY_STACK_OWN) != 0,
          (c.flags & SCHEDWHY_STACK_INLINED) != 0};
}

inline Site from_c(const schedwhy_site& c);

inline Interval from_c(const schedwhy_interval& c) {
  Interval interval;
  interval.range = range_of(c.start_ns, c.end_ns);
  interval.state = static_cast<State>(c.state);
  interval.reason = static_cast<Reason>(c.reason);
  interval.pid = known<int>(c.pid);
  interval.tid = known<int>(c.tid);
  interval.from_cpu = known<int>(c.from_cpu);
  interval.to_cpu = known<int>(c.to_cpu);
  interval.name = c.name;
  interval.by = actor_of(c.by);
  interval.waker = actor_of(c.waker);
  if (c.size > offsetof(schedwhy_interval, site) && c.site != nullptr) interval.site = from_c(*c.site);
  return interval;
}

inline Split from_c(const schedwhy_split& c) {
  Split split;
  split.range = range_of(c.start_ns, c.end_ns);
  split.basis = static_cast<Basis>(c.basis);
  split.verdict = static_cast<Verdict>(c.verdict);
  split.running = known<Duration>(c.running_ns);
  split.preempted = known<Duration>(c.preempted_ns);
  split.waiting = known<Duration>(c.waiting_ns);
  split.wakeup_delay = known<Duration>(c.wakeup_delay_ns);
  split.unknown = Duration(c.unknown_ns);
  split.voluntary = known<std::int64_t>(c.voluntary);
  split.involuntary = known<std::int64_t>(c.involuntary);
  split.migrations = known<std::int64_t>(c.migrations);
  split.lost_events = known<std::int64_t>(c.lost_events);
  return split;
}

inline CoreTime from_c(const schedwhy_core_time& c) { return {c.cpu, Duration(c.running_ns)}; }
inline Move from_c(const schedwhy_move& c) { return {c.from_cpu, c.to_cpu, c.count}; }
inline Remark from_c(const schedwhy_remark& c) { return {c.kind, c.text}; }
inline Victim from_c(const schedwhy_victim& c) { return {from_c(*c.thread), Duration(c.duration_ns)}; }
inline Usage from_c(const schedwhy_usage& c);
inline Finding from_c(const schedwhy_finding& c);
inline CodePlace from_c(const schedwhy_code_place& c);
inline Cause from_c(const schedwhy_cause& c);

template <class C>
auto list_of(const C* const* items, std::size_t count) {
  std::vector<decltype(from_c(**items))> values;
  for (std::size_t i = 0; i < count; ++i) values.push_back(from_c(*items[i]));
  return values;
}

inline Usage from_c(const schedwhy_usage& c) {
  Usage usage;
  usage.pid = known<int>(c.pid);
  usage.tid = known<int>(c.tid);
  usage.name = c.name;
  usage.born = (c.flags & SCHEDWHY_USAGE_BORN) != 0;
  usage.ended = (c.flags & SCHEDWHY_USAGE_ENDED) != 0;
  usage.merged = (c.flags & SCHEDWHY_USAGE_MERGED) != 0;
  usage.unsampled = (c.flags & SCHEDWHY_USAGE_UNSAMPLED) != 0;
  usage.load = known<double>(c.load);
  usage.lifetime = Duration(c.lifetime_ns);
  usage.unknown = Duration(c.unknown_ns);
  usage.running = known<Duration>(c.running_ns);
  usage.queued = known<Duration>(c.queued_ns);
  usage.sleeping = known<Duration>(c.sleeping_ns);
  usage.blocked = known<Duration>(c.blocked_ns);
  usage.stopped = known<Duration>(c.stopped_ns);
  usage.throttled = known<Duration>(c.throttled_ns);
  usage.iowait = known<Duration>(c.iowait_ns);
  usage.queued_max = known<Duration>(c.queued_max_ns);
  usage.voluntary = known<std::int64_t>(c.voluntary);
  usage.involuntary = known<std::int64_t>(c.involuntary);
  usage.migrations = known<std::int64_t>(c.migrations);
  usage.cores = list_of(c.cores, c.core_count);
  usage.threads = list_of(c.threads, c.thread_count);
  if (c.size > offsetof(schedwhy_usage, idle_ns)) usage.idle = known<Duration>(c.idle_ns);
  if (c.size > offsetof(schedwhy_usage, moves) && c.moves != nullptr)
    usage.moves = list_of(c.moves, c.move_count);
  return usage;
}

inline Finding from_c(const schedwhy_finding& c) {
  Finding finding;
  finding.kind = c.kind;
  finding.text = c.text;
  finding.severity = static_cast<Severity>(c.severity);
  finding.thread = actor_of(c.thread);
  finding.by = actor_of(c.by);
  if (c.start_ns >= 0) finding.range = range_of(c.start_ns, c.start_ns + c.duration_ns);
  if (c.duration_ns >= 0) finding.duration = Duration(c.duration_ns);
  finding.count = known<std::int64_t>(c.count);
  finding.victims = list_of(c.victims, c.victim_count);
  // The library that is loaded may be older than this header.
  if (c.size > offsetof(schedwhy_finding, object)) finding.object = object_of(c.object);
  return finding;
}

inline Summary from_c(const schedwhy_summary& c) {
  return {from_c(*c.info), list_of(c.processes, c.process_count),
          list_of(c.finding_details, c.finding_count)};
}

inline CodePlace from_c(const schedwhy_code_place& c) {
  CodePlace place;
  place.function = c.function;
  if (c.call != nullptr) place.call = c.call;
  place.preempted = (c.flags & SCHEDWHY_PLACE_PREEMPTED) != 0;
  place.duration = known<Duration>(c.duration_ns);
  place.samples = known<std::int64_t>(c.samples);
  place.share = known<double>(c.share);
  place.stack.assign(c.stack, c.stack + c.stack_count);
  return place;
}

inline Site from_c(const schedwhy_site& c) {
  Site site;
  site.thread = from_c(*c.thread);
  site.object = object_of(c.object);
  site.holder = actor_of(c.holder);
  site.peer = actor_of(c.peer);
  site.call = text_of(c.call);
  site.function = text_of(c.function);
  site.file = text_of(c.file);
  site.span = text_of(c.span);
  site.line = known<int>(c.line);
  site.stack = list_of(c.stack, c.stack_count);
  site.runs = (c.flags & SCHEDWHY_SITE_RUNS) != 0;
  site.inferred = (c.flags & SCHEDWHY_SITE_INFERRED) != 0;
  site.partial = (c.flags & SCHEDWHY_SITE_PARTIAL) != 0;
  site.cut_short = (c.flags & SCHEDWHY_SITE_CUT_SHORT) != 0;
  return site;
}

inline Cause from_c(const schedwhy_cause& c) {
  Cause cause;
  cause.kind = c.kind;
  cause.text = c.text;
  cause.duration = Duration(c.duration_ns);
  cause.cpu = known<int>(c.cpu);
  cause.by = actor_of(c.by);
  cause.via = list_of(c.via, c.via_count);
  cause.inferred = (c.flags & SCHEDWHY_CAUSE_INFERRED) != 0;
  cause.via_cut = (c.flags & SCHEDWHY_CAUSE_VIA_CUT) != 0;
  cause.conditions = list_of(c.conditions, c.condition_count);
  if (c.size <= offsetof(schedwhy_cause, site)) return cause;
  if (c.site != nullptr) cause.site = from_c(*c.site);
  cause.chain = list_of(c.chain, c.chain_count);
  return cause;
}

inline Explanation from_c(const schedwhy_explanation& c) {
  Explanation explanation;
  explanation.range = range_of(c.start_ns, c.end_ns);
  explanation.thread = from_c(*c.thread);
  explanation.verdict = static_cast<Verdict>(c.verdict);
  explanation.sentence = c.sentence;
  explanation.text = c.text;
  explanation.causes = list_of(c.causes, c.cause_count);
  explanation.advice.assign(c.advice, c.advice + c.advice_count);
  if (c.waited_in != nullptr) explanation.waited_in = list_of(c.waited_in, c.waited_in_count);
  if (c.ran != nullptr) explanation.ran = list_of(c.ran, c.ran_count);
  return explanation;
}

inline Notice from_c(const schedwhy_notice& c) {
  Notice notice;
  notice.kind = static_cast<Notice::Kind>(c.kind);
  notice.reason = static_cast<Reason>(c.reason);
  notice.time = TimePoint(Duration(c.time_ns));
  notice.pid = known<int>(c.pid);
  notice.tid = known<int>(c.tid);
  notice.cpu = known<int>(c.cpu);
  notice.name = c.name;
  notice.queued = known<Duration>(c.queued_ns);
  notice.at_least = (c.flags & SCHEDWHY_FLAG_AT_LEAST) != 0;
  notice.by_inferred = (c.flags & SCHEDWHY_FLAG_BY_INFERRED) != 0;
  notice.by = actor_of(c.by);
  notice.holder = actor_of(c.holder);
  notice.count = c.count;
  return notice;
}

}  // namespace detail
}  // namespace v1
}  // namespace schedwhy

#endif
