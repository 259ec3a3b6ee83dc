#pragma once

#include "query/summary.hpp"
#include "table/table.hpp"

namespace schedwhy {

// One run's threads of one name, summed. Rates are for each second of the run; a time's rate is a load in
// cores.
struct RunFigures {
  std::int64_t threads = 0;
  std::optional<double> running;
  std::optional<double> queued;
  std::optional<double> sleeping;
  std::optional<double> blocked;
  std::optional<double> voluntary;
  std::optional<double> involuntary;
  std::optional<double> migrations;
  std::optional<Nanos> queued_p99;
  std::optional<Nanos> queued_max;
};

struct Change {
  std::string name;
  std::optional<RunFigures> a;  // nothing if that run has no such thread
  std::optional<RunFigures> b;
  double size = 0;  // in cores: how far running, queued and blocked time moved, summed
};

// Largest first. A figure that the two sources measure differently is left unseen in both.
std::vector<Change> compare_runs(const Summary& a, const Summary& b);

Columns<RunFigures> figure_columns();

}  // namespace schedwhy
