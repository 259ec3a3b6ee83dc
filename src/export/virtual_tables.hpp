#pragma once

#include "export/indexed_rows.hpp"

namespace schedwhy::exports {

// Lets queries on `database` read the trace's tables. `request` and `copies` must outlive it.
void add_virtual_tables(Database& database, const Request& request, IndexedRows& copies);

}  // namespace schedwhy::exports
