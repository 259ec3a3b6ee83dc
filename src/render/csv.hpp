#pragma once

#include "render/output.hpp"
#include "table/table.hpp"

namespace schedwhy {

std::string to_csv(const Value& value);

// Writes CSV with the same keys and numbers as JSON. A null becomes an empty field.
class CsvTable : public TableSink {
 public:
  explicit CsvTable(Output& out) : out_(out) {}

  void begin(std::vector<ColumnSpec> specs) override;
  void row(std::span<const Value> values) override;

 private:
  Output& out_;
};

}  // namespace schedwhy
