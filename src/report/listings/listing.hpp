#pragma once

#include "analysis/selection.hpp"
#include "render/output.hpp"
#include "state/observer.hpp"
#include "table/table.hpp"

namespace schedwhy {

// An observer that writes rows as it goes, and ends the replay when nobody reads them.
template <class Row>
class Listing : public Observer {
 public:
  Listing(const TraceOutline& trace, const Selection& selection, Columns<Row> columns, TableSink& sink,
          const Output& out)
      : trace_(trace), selection_(selection), table_(std::move(columns), sink), out_(out) {}

  bool satisfied(Nanos /*time*/) const { return out_.failed(); }

 protected:
  const TraceOutline& trace_;
  const Selection& selection_;
  Table<Row> table_;

 private:
  const Output& out_;
};

}  // namespace schedwhy
