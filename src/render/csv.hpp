#pragma once

#include "render/output.hpp"
#include "table/table.hpp"

namespace schedwhy {

std::string to_csv(const Value& value);

// The keys and numbers of JSON. What is null there is an empty field.
class CsvTable : public TableSink {
 public:
  explicit CsvTable(Output& out) : out_(out) {}

  void begin(std::vector<ColumnSpec> specs) override;
  void row(std::span<const Value> values) override;

 private:
  Output& out_;
};

}  // namespace schedwhy
