#include "cli/watch/notice_text.hpp"

#include <fmt/format.h>

#include "event/names.hpp"
#include "render/csv.hpp"
#include "render/escape.hpp"
#include "render/figures.hpp"
#include "report/thread_fields.hpp"

namespace schedwhy::cli {
namespace {

using Kind = NoticeKind;

bool is_loss(const Notice& notice) { return notice.thread == nullptr; }
bool ends_run(const Notice& notice) { return notice.kind == Kind::slept || notice.kind == Kind::exited; }
bool is_about_wait(const Notice& notice) { return !is_loss(notice) && !ends_run(notice); }
bool tells_wait_length(const Notice& notice) {
  return notice.kind == Kind::still_queued || notice.kind == Kind::resumed || notice.kind == Kind::started ||
         notice.kind == Kind::end_unknown;
}

// Who woke a thread, took its core or holds it.
struct Party {
  Value pid = NotApplicable{};
  Value tid = NotApplicable{};
  Value name = NotApplicable{};
};

Party party_of(ThreadId id, const ThreadInfo* thread) {
  if (thread != nullptr)
    return {id_or_unseen(thread->pid), id_or_unseen(thread->tid), text_or_unseen(thread->name)};
  return id == kIdle ? Party{Id{0}, Id{0}, std::string("idle")} : Party{Unseen{}, Unseen{}, Unseen{}};
}

Party cause_of(const Notice& notice) {
  if (notice.by.kind == WakerKind::task) return party_of(notice.by.id, notice.by_thread);
  if (notice.by.kind == WakerKind::unknown) return party_of(kUnseen, nullptr);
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

std::string details_of(const Notice& notice) {
  const auto length = [&] {
    return !notice.length ? "?" : (notice.at_least ? "at least " : "") + format_duration(*notice.length);
  };
  switch (notice.kind) {
    case Kind::queued: return words_for_reason(notice);
    case Kind::still_queued:
      return fmt::format("for {}, {}; on the core: {}", length(), words_for_reason(notice),
                         words_for(notice.holder, notice.holder_thread));
    case Kind::resumed:
    case Kind::started: return notice.length ? "after " + length() : "";
    case Kind::end_unknown:
      return fmt::format("the end of this wait was not seen: {}", name_of(notice.why_unknown));
    case Kind::events_lost: return format_quantity(notice.lost, "event") + " lost in the kernel's buffers";
    case Kind::dropped: return format_quantity(notice.lost, "line") + " left out: the reader fell behind";
    case Kind::slept:
    case Kind::exited: {
      const bool plain = notice.kind == Kind::exited || notice.left_for == SwitchReason::sleep;
      return fmt::format("ran {}{}{}", length(), plain ? "" : ", ", plain ? "" : name_of(notice.left_for));
    }
    default: return words_for_cause(notice);
  }
}

std::string text_line(const Notice& notice, Nanos origin) {
  const std::string time = format_seconds(notice.time - origin, 6);
  if (is_loss(notice))
    return fmt::format("{:>12}  {:<12}  {}", time, name_of(notice.kind), details_of(notice));
  const auto id = [](std::uint32_t number) { return number == 0 ? "?" : std::to_string(number); };
  std::string name = printable(display_name(*notice.thread));
  name.append(15 - std::min<std::size_t>(15, display_width(name)), ' ');
  std::string line =
      fmt::format("{:>12}  {:<12}  {:>4}  {:>7}  {:>7}  {}  {}", time, name_of(notice.kind), notice.cpu,
                  id(notice.thread->pid), id(notice.thread->tid), name, details_of(notice));
  line.erase(line.find_last_not_of(' ') + 1);
  return line;
}

// The facts whose keys start with by_ or holder_ become an object, which is null if all of them are.
std::string json_line(const Notice& notice) {
  const std::vector<Fact> facts = facts_of(notice);
  std::string line;
  const auto append = [](std::string& object, std::string_view key, const std::string& json) {
    object.append(object.empty() ? "{\"" : ", \"").append(key).append("\": ").append(json);
  };
  const auto applies = [](const Fact& fact) { return !std::holds_alternative<NotApplicable>(fact.value); };
  for (auto fact = facts.begin(); fact != facts.end();) {
    const std::string_view prefix = fact->key.substr(0, fact->key.find('_') + 1);
    if (!applies(*fact) || (prefix != "by_" && prefix != "holder_")) {
      if (applies(*fact)) append(line, fact->key, to_json(fact->value));
      ++fact;
      continue;
    }
    std::string object;
    bool known = false;
    for (; fact != facts.end() && fact->key.starts_with(prefix); ++fact) {
      if (!applies(*fact)) continue;
      append(object, fact->key.substr(prefix.size()), to_json(fact->value));
      known = known || !std::holds_alternative<Unseen>(fact->value);
    }
    append(line, prefix.substr(0, prefix.size() - 1), known ? object + '}' : "null");
  }
  return line + '}';
}

template <class Write>
std::string csv_line(const Notice& notice, Write write) {
  std::string line;
  for (const Fact& fact : facts_of(notice)) line.append(write(fact)) += ',';
  line.pop_back();
  return line;
}

}  // namespace

std::vector<Fact> facts_of(const Notice& notice) {
  const auto only_if = [](bool applies, Value value) { return applies ? std::move(value) : NotApplicable{}; };
  const bool waits = is_about_wait(notice);
  Party self = is_loss(notice) ? Party() : party_of(notice.id, notice.thread);
  Party by = waits ? cause_of(notice) : Party();
  Party holder = notice.kind == Kind::still_queued ? party_of(notice.holder, notice.holder_thread) : Party();
  const std::string_view by_kind = notice.by.kind == WakerKind::unknown ? "" : name_of(notice.by.kind);
  const std::string_view reason =
      notice.kind == Kind::slept ? name_of(notice.left_for) : name_of(notice.reason);
  return {
      {"event", std::string(name_of(notice.kind))},
      {"time_ns", Instant{notice.time}},
      {"pid", std::move(self.pid)},
      {"tid", std::move(self.tid)},
      {"name", std::move(self.name)},
      {"cpu", only_if(!is_loss(notice), Id{notice.cpu})},
      {"reason", only_if(waits || notice.kind == Kind::slept, text_or_unseen(reason))},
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
      {"why", only_if(notice.kind == Kind::end_unknown, text_or_unseen(name_of(notice.why_unknown)))},
      {"count", only_if(is_loss(notice), Count{notice.lost})},
  };
}

std::string NoticeText::heading() const {
  if (format_ == Format::json) return {};
  if (format_ == Format::csv) return csv_line({}, [](const Fact& fact) { return fact.key; });
  return fmt::format("{:>12}  {:<12}  {:>4}  {:>7}  {:>7}  {:<15}  {}", "TIME", "EVENT", "CORE", "PID", "TID",
                     "THREAD", "DETAIL");
}

std::string NoticeText::line(const Notice& notice) const {
  if (format_ == Format::json) return json_line(notice);
  if (format_ == Format::csv) return csv_line(notice, [](const Fact& fact) { return to_csv(fact.value); });
  return text_line(notice, origin_);
}

}  // namespace schedwhy::cli
