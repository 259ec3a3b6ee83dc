#include "report/listings/mark_listing.hpp"

#include "report/thread_fields.hpp"

namespace schedwhy {
namespace {

Columns<ShownMark> columns(const TraceOutline& trace) {
  const Columns<ShownMark> place{
      {{"cpu"}, [](const ShownMark& row) { return Id{row.event.cpu}; }},
      {{"time_ns"}, [](const ShownMark& row) { return Instant{row.event.time}; }},
  };
  const Columns<ShownMark> span{
      {{"span_ns"}, [](const ShownMark& row) { return or_unseen<Duration>(row.span); }}};
  return identity_columns<ShownMark>(
             "pid", "tid", "name",
             [&trace](const ShownMark& row) { return &trace.threads[row.event.thread]; }) +
         place + mark_columns<ShownMark>([](const ShownMark& row) { return &row; }) + span;
}

}  // namespace

MarkListing::MarkListing(const TraceOutline& trace, const Selection& selection, TableSink& sink,
                         const Output& out)
    : Listing(trace, selection, columns(trace), sink, out), picker_(selection) {}

void MarkListing::on_event(const Event& event, const Batch& batch) {
  if (const auto mark = picker_.pick(event, batch)) table_.add(*mark);
}

}  // namespace schedwhy
