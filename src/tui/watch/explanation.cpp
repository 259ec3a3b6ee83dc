#include "tui/watch/explanation.hpp"

#include <map>

#include "analysis/thread_fields.hpp"
#include "render/figures.hpp"

namespace schedwhy::tui {

Explanation explain_stall(const History& history, const FeedItem& stall) {
  const std::vector<ThreadInfo>& threads = history.trace().threads;
  std::map<std::string, Nanos> causes;
  for (const Spell& spell : history.spells(stall.id, stall.range)) {
    const Nanos length = stall.range.clip(spell.range.start, spell.range.end).length();
    if (spell.detail == Detail::throttled) {
      causes["throttled"] += length;
    } else if (spell.state != State::queued) {
      causes[spell.detail == Detail::iowait ? "I/O" : "woken by " + label(threads, spell.waker)] += length;
    } else {
      for (const History::Queue& queue : history.queues(stall.id, spell)) {
        const TimeRange range = stall.range.clip(queue.range.start, queue.range.end);
        for (const Turn& turn : history.turns(queue.cpu, range)) {
          causes["core " + std::to_string(queue.cpu) + " had " + label(threads, turn.holder)] +=
              range.clip(turn.range.start, turn.range.end).length();
        }
      }
    }
  }
  std::vector<std::pair<std::string, Nanos>> ranked(causes.begin(), causes.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& cause) { return cause.second; });
  Explanation explanation{ranked.empty() ? "?" : ranked.front().first, {}};
  for (const auto& [text, time] : ranked) explanation.text.push_back({format_duration(time) + "  " + text});
  return explanation;
}

}  // namespace schedwhy::tui
