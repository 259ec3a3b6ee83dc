#pragma once

#include "report/listings/listing.hpp"
#include "report/listings/mark_fields.hpp"

namespace schedwhy {

// A row for each marker, as data.
class MarkListing : public Listing<ShownMark> {
 public:
  MarkListing(const TraceOutline& trace, const Selection& selection, TableSink& sink, const Output& out);

  void on_event(const Event& event, const Batch& batch);
  bool satisfied(Nanos time) const { return Listing::satisfied(time) || time > selection_.window.end; }

 private:
  MarkPicker picker_;
};

}  // namespace schedwhy
