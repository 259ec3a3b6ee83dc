#include "render/csv.hpp"

#include "render/escape.hpp"
#include "render/json.hpp"

namespace schedwhy {

std::string to_csv(const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return csv_field(*text);
  if (const auto* cpus = std::get_if<CpuSet>(&value)) {
    // The cores are listed with spaces, since a spreadsheet reads "1-3" as a date.
    std::string list;
    for (const CpuId cpu : cpus->list()) list += (list.empty() ? "" : " ") + std::to_string(cpu);
    return list;
  }
  const std::string number = to_json(value);
  return number == "null" ? "" : number;
}

void CsvTable::begin(std::vector<ColumnSpec> specs) {
  for (std::size_t i = 0; i < specs.size(); ++i) out_ << (i == 0 ? "" : ",") << specs[i].key;
  out_.end_line();
}

void CsvTable::row(std::span<const Value> values) {
  for (std::size_t i = 0; i < values.size(); ++i) out_ << (i == 0 ? "" : ",") << to_csv(values[i]);
  out_.end_line();
}

}  // namespace schedwhy
