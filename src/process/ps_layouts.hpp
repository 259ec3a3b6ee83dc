// The sets of columns that ps's letters stand for.
#pragma once

#include "process/column.hpp"

namespace schedwhy::process {

struct PsLayout {
  // Whether a letter has asked for a set of columns, which -o would contradict.
  bool is_chosen() const { return full || long_form || jobs || bsd_form != 0; }
  TaskColumns columns() const;

  bool bsd = false;         // any letter without a dash
  char bsd_form = 0;        // u, l, j or v
  bool full = false;        // -f
  bool extra_full = false;  // -F
  bool long_form = false;   // -l
  bool resident = false;    // -y
  bool jobs = false;        // -j
  bool classes = false;     // -c
  bool processor = false;   // -P
  bool lwp = false;         // -L
  bool spid = false;        // -T
};

}  // namespace schedwhy::process
