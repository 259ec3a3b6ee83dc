#include "report/waits/wait_words.hpp"

#include <fmt/format.h>

#include <map>

#include "event/names.hpp"
#include "render/figures.hpp"
#include "report/mention.hpp"
#include "report/stalls/place_text.hpp"
#include "report/warnings.hpp"

namespace schedwhy {
namespace {

// One name in a list of waiters or enders. Threads of one name share it.
struct WaitParty {
  std::string one;  // how to call it if it has one member
  std::string name;
  std::int64_t members = 0;
  Nanos time = 0;
};

class WaitParties {
 public:
  void add(const std::string& name, std::string one, Nanos time) {
    WaitParty& party = parties_.try_emplace(name, WaitParty{std::move(one), name}).first->second;
    ++party.members;
    party.time += time;
  }
  void add(const ThreadInfo& thread, Nanos time) { add(display_name(thread), mention(thread), time); }
  bool empty() const { return parties_.empty(); }

  // A party that had all of `whole` needs no figure.
  std::string list(Nanos whole) const {
    constexpr std::size_t kMostListed = 3;  // about what fits on a line
    std::vector<const WaitParty*> ranked;
    for (const auto& [name, party] : parties_) ranked.push_back(&party);
    std::ranges::stable_sort(ranked, std::greater(), &WaitParty::time);
    std::vector<std::string> words;
    for (const WaitParty* party : std::span(ranked).first(std::min(ranked.size(), kMostListed))) {
      words.push_back(party->members == 1
                          ? party->one
                          : fmt::format("{} ({} threads)", party->name, format_count(party->members)));
      if (party->time != whole) words.back() += " " + percent_of(party->time, whole);
    }
    const std::size_t rest = ranked.size() - words.size();
    return fmt::format("{}{}", fmt::join(words, ", "), rest > 0 ? fmt::format(" and {} more", rest) : "");
  }

 private:
  std::map<std::string, WaitParty> parties_;
};

std::string object_and_call(const TraceOutline& trace, const WaitRow& row) {
  const WaitObject& object = row.object;
  if (object.kind == ObjectKind::unknown)
    return row.call.empty() ? std::string(state_of_waits(row)) : row.call;
  // Unlike a sentence, a list needs the inode's number to tell two pipes apart.
  std::string text = object.name.ends_with(']') ? object.name : object_phrase(object);
  if (row.peer)
    text +=
        fmt::format(" ({}to {})", row.peer_inferred ? "probably " : "", mention(trace.threads[*row.peer]));
  if (row.call.empty() || row.call.starts_with("futex")) return text;
  if (object.name.empty() && (object.kind == ObjectKind::poll || object.kind == ObjectKind::timer))
    return row.call;
  return fmt::format("{} {} {}", row.call, object.kind == ObjectKind::file ? "of" : "on", text);
}

std::string why_without_site(const Waits& waits) {
  const TraceInfo& info = waits.trace->info;
  if (!info.sees.sites)
    return "This trace has no sites, so it names no object and no code. Record them with: sudo schedwhy "
           "record -- COMMAND";
  return fmt::format(
      "{} of waiting has no site: those waits {}began before the recording, or are of threads "
      "that are not targets.",
      format_duration(waits.without_site),
      info.sees.every_site ? "" : "were missed by this source's samples, ");
}

}  // namespace

std::string_view state_of_waits(const WaitRow& row) {
  return row.blocked == row.sum.duration    ? "blocked"
         : row.sleeping == row.sum.duration ? "sleeping"
                                            : "off core";
}

std::string describe_total(const Waits& waits) {
  const std::string window = format_duration(waits.window.length());
  if (waits.kinds.empty()) {
    return fmt::format("In {}, the trace shows no wait of these threads{}.", window,
                       waits.question.kinds.empty() ? "" : " on that kind of object");
  }
  std::vector<std::string> parts;
  for (const WaitSection& section : kWaitSections) {
    Nanos time = 0;
    for (const WaitRow& row : waits.kinds) time += row.idle == section.idle ? row.sum.duration : 0;
    if (time > 0) parts.push_back(fmt::format("{} {}", format_duration(time), section.in_total));
  }
  return fmt::format("In {}, {} waited: {}.", window,
                     format_quantity(static_cast<std::int64_t>(waits.threads), "thread"),
                     fmt::join(parts, ", "));
}

std::string what_and_where(const TraceOutline& trace, const WaitRow& row) {
  std::string text = object_and_call(trace, row);
  if (row.sites == 0) return text + ", with no site";
  Place place = *row.code;
  place.inferred = 2 * row.sum.inferred > row.sum.duration;
  if (const std::string code = in_code(place); !code.empty()) {
    text += "," + code;
  } else if (!place.stack.empty() && place.stack.front().function != "[unknown]") {
    text += ", in " + frame_text(place.stack.front());
  }
  if (row.sites > 1)
    text += ", and at " + format_quantity(static_cast<std::int64_t>(row.sites - 1), "other site");
  return text;
}

std::string who_waited(const TraceOutline& trace, const WaitRow& row) {
  WaitParties waiters;
  WaitParties enders;
  WaitParties holders;
  for (const WaitRow::Waiter& waiter : row.threads)
    waiters.add(trace.threads[waiter.thread], waiter.sum.duration);
  for (const auto& [ender, sum] : row.by) {
    if (ender.waker.kind == WakerKind::task) {
      (ender.is_holder ? holders : enders).add(trace.threads[ender.waker.id], sum.duration);
    } else {
      enders.add('\0' + label(trace.threads, ender.waker), label(trace.threads, ender.waker), sum.duration);
    }
  }
  std::string text = waiters.list(row.sum.duration);
  if (!enders.empty()) text += "; ended by " + enders.list(row.sum.duration);
  if (!holders.empty())
    text += (is_lock(row.object.kind) ? "; held by " : "; waiting for ") + holders.list(row.sum.duration);
  // A sleep that lasts as long as it was meant to has not timed out.
  if (row.knows_timeouts && row.sum.timeouts > 0 && row.object.kind != ObjectKind::timer)
    text += fmt::format("; {} timed out", format_count(row.sum.timeouts));
  return text;
}

std::vector<std::string> blind_spots_of(const Waits& waits) {
  const TraceOutline& trace = *waits.trace;
  std::vector<std::string> notes;
  if (waits.without_site > 0) notes.push_back(why_without_site(waits));
  if (waits.without_stack > 0)
    notes.push_back(format_duration(waits.without_stack) + " of waiting has a site, but no stack.");
  if (trace.counts.dropped_stacks > 0)
    notes.push_back("The recorder dropped " + format_quantity(trace.counts.dropped_stacks, "stack") +
                    " beyond its budget.");
  if (waits.unknown > 0)
    notes.push_back(format_duration(waits.unknown) + " of these threads' time is unknown, and in no row.");
  notes.push_back(describe_blind_spots(trace.info));
  notes.push_back(describe_inferred_wakers(trace.info));
  std::erase(notes, "");
  return notes;
}

}  // namespace schedwhy
