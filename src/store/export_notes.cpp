#include "store/export_notes.hpp"

#include "base/strings.hpp"
#include "store/schema.hpp"

namespace schedwhy::store {

template <>
struct Fields<Event> {
  static void each(auto& m, auto field) {
    field(1, m.kind);
    field(2, m.detail);
    field(3, m.cpu);
    field(4, m.thread);
    field(5, m.other);
    field(6, m.arg);
  }
};

template <>
struct Fields<OpeningNote> {
  static void each(auto& m, auto field) {
    field(1, m.info);
    field(2, m.time);
    field(3, m.end);
    field(4, m.complete);
    field(5, m.repeats_calls);
  }
};

template <>
struct Fields<EventNote> {
  static void each(auto& m, auto field) {
    field(1, m.event);
    field(2, m.identity);
    field(3, m.thread);
    field(4, m.text);
    field(5, m.values);
  }
};

namespace {

// This leaves room for the page's and the record's headers in a page of 4 KiB.
constexpr std::size_t kLongestNote = 3900;
// A note that is too long is halved round by round, starting with its least useful parts. After this many
// rounds, every list is empty.
constexpr int kLastRound = 64;

template <class Note>
std::string text_of(std::string text, const Note& note) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  for (const unsigned char byte : encode(note)) text.append({kDigits[byte >> 4], kDigits[byte & 15]});
  return text;
}

template <class Note>
std::optional<Note> parse(std::string_view word, std::string_view text, Note note) {
  if (!text.starts_with(word) || (text.size() - word.size()) % 2 != 0) return std::nullopt;
  std::string bytes;
  for (std::size_t at = word.size(); at < text.size(); at += 2) {
    const auto byte = parse_number<std::uint8_t>(text.substr(at, 2), 16);
    if (!byte) return std::nullopt;
    bytes += static_cast<char>(*byte);
  }
  return decode(bytes, note) ? std::optional(std::move(note)) : std::nullopt;
}

void halve(auto& list) { list.resize(list.size() / 2); }

}  // namespace

std::string note_text(OpeningNote note) {
  TraceInfo& info = note.info;
  for (int round = 0;; ++round) {
    std::string text = text_of("trace=", note);
    if (text.size() <= kLongestNote || round == kLastRound) return text.substr(0, kLongestNote);
    halve(info.interrupts);
    if (round >= 2) halve(info.command);
    if (round >= 8) halve(info.capacities);
    if (round >= 8) halve(info.top_frequencies);
    if (round >= 8) halve(info.warnings);
  }
}

std::string note_text(EventNote note) {
  for (int round = 0;; ++round) {
    std::string text = text_of("event=", note);
    if (text.size() <= kLongestNote || round == kLastRound) return text.substr(0, kLongestNote);
    halve(note.text);
    if (!note.thread) continue;
    halve(note.thread->path);
    if (round >= 4) halve(note.thread->thread.cgroup);
    if (round >= 16) note.thread->thread.affinity = note.thread->thread.cpuset = {};
  }
}

std::optional<OpeningNote> parse_opening_note(std::string_view text) {
  return parse("trace=", text, OpeningNote{.info = {}, .complete = false});
}

std::optional<EventNote> parse_event_note(std::string_view text) {
  return parse("event=", text, EventNote());
}

}  // namespace schedwhy::store
