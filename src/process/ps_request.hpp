// What a command line of ps asks for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "process/column.hpp"
#include "process/ordering.hpp"

namespace schedwhy::process {

// A process is chosen if it matches `kind`, or is on any of the lists.
struct PsSelection {
  enum class Kind {
    none,
    own_on_this_terminal,
    own_with_terminal,
    own,
    on_this_terminal,
    with_terminal,
    with_terminal_not_leader,
    not_leader,
    all
  };
  using Ids = std::vector<std::uint32_t>;

  bool has_lists() const { return !pids.empty() || has_lists_beside_pids(); }
  bool has_lists_beside_pids() const;
  // Returns a plan for a scan that reads only what is needed to choose the processes.
  ScanPlan plan(Host& host) const;

  Kind kind = Kind::none;
  Ids pids, parents, sessions, users, real_users, groups, real_groups;
  std::vector<std::string> names;
  std::vector<std::string> terminals;  // an empty name means "no terminal"
  bool negated = false;
};

struct PsRequest {
  // Parses the words after "ps", in its Unix, BSD and GNU styles.
  static Result<PsRequest> parse(const std::vector<std::string>& words);

  PsSelection selection;
  TaskColumns columns;
  std::vector<SortKey> order;
  std::optional<TreeStyle> tree;
  std::string format = "text";
  std::optional<std::size_t> width;
  int widenings = 0;  // how often w was given
  bool threads = false;
  bool only_running = false;
  bool in_order_of_pids = false;  // in the order in which they were given
  bool headings = true;
  bool lists_columns = false;
};

}  // namespace schedwhy::process
