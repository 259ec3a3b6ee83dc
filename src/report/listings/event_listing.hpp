#pragma once

#include <bitset>

#include "report/listings/listing.hpp"
#include "report/listings/mark_fields.hpp"

namespace schedwhy {

struct EventRow {
  Event event;
  const ThreadNote* note = nullptr;
  bool gap = false;  // the row is not the event itself, but the gap that it revealed
  const Batch* batch = nullptr;
  std::string_view text = {};
  std::optional<ShownMark> mark = {};
};

// Which rows to show: a bit for each EventKind, then one for gaps.
using EventKinds = std::bitset<kEventKinds + 1>;
Result<EventKinds> parse_event_kinds(const std::vector<std::string>& names);

// Which of these kinds a source is blind to, in words. Empty if none.
std::string_view unseen_kinds(EventKinds kinds, const Sight& sees);

// The raw events that involve a selected thread, under the names that the threads had at the time.
class EventListing : public Listing<EventRow> {
 public:
  // `threads` starts as the outline's, and is kept up to date for the columns.
  EventListing(const TraceOutline& trace, const Selection& selection, std::vector<ThreadInfo>& threads,
               EventKinds kinds, TableSink& sink, const Output& out);

  void on_event(const Event& event, const Batch& batch);
  void on_gap(const Event& event);
  bool satisfied(Nanos time) const;

 private:
  void show(EventRow row);

  std::vector<ThreadInfo>& threads_;
  EventKinds kinds_;
};

}  // namespace schedwhy
