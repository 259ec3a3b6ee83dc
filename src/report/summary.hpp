#pragma once

#include "query/findings.hpp"
#include "render/terminal.hpp"

namespace schedwhy {

struct SummaryLayout {
  std::string path;               // for the commands that are suggested next
  std::string saved = {};         // a sentence about the file, right after a recording
  std::size_t rows = 10;          // of each table; 0 for all
  bool rows_were_chosen = false;  // otherwise a small machine shows all of its cores
  bool histogram = false;
  std::string only_table = {};  // "thread", "process" or "core"
};

void write_summary_text(Output& out, Summary& summary, std::span<const Finding> findings,
                        const SummaryLayout& layout);
void write_summary_json(Output& out, const Summary& summary, std::span<const Finding> findings,
                        const SummaryLayout& layout);
void write_summary_csv(Output& out, const Summary& summary, const SummaryLayout& layout);

}  // namespace schedwhy
