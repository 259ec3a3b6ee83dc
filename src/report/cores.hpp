#pragma once

#include "query/cores.hpp"
#include "render/output.hpp"

namespace schedwhy {

// `rows` limits the processes, and the threads of each. 0 shows all.
void write_cores_text(Output& out, const Summary& summary, std::size_t rows);
void write_cores_json(Output& out, const Summary& summary);
// A row for each thread and core, so that the columns can be summed. The core is empty for a thread that
// never ran, and for unsampled time.
void write_cores_csv(Output& out, const Summary& summary);

}  // namespace schedwhy
