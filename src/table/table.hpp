#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "table/value.hpp"

namespace schedwhy {

struct ColumnSpec {
  std::string_view key = {};      // its name in JSON and CSV; empty if only text shows it
  std::string_view heading = {};  // its name in text; empty if only JSON and CSV show it
  bool left = false;              // aligned to the left
  int width = 0;                  // for text that is written before all rows are known
  // If the terminal is too narrow, the column with the highest number is dropped first. One with 0 always
  // stays.
  int spare = 0;
  bool only_if_used = false;  // left out of text if no row has a value
};

template <class Row>
struct Column {
  ColumnSpec spec;
  std::function<Value(const Row&)> value;
};

template <class Row>
using Columns = std::vector<Column<Row>>;

template <class Row>
Columns<Row> operator+(Columns<Row> first, const Columns<Row>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Writes the rows of a table in one output format.
class TableSink {
 public:
  virtual ~TableSink() = default;
  virtual bool wants(const ColumnSpec& spec) const { return !spec.key.empty(); }
  virtual void begin(std::vector<ColumnSpec> specs) = 0;
  virtual void row(std::span<const Value> values) = 0;
  virtual void end() {}
};

// Passes rows to a sink, and computes only the columns that the sink shows.
template <class Row>
class Table {
 public:
  Table(Columns<Row> columns, TableSink& sink) : columns_(std::move(columns)), sink_(sink) {
    std::erase_if(columns_, [&](const Column<Row>& column) { return !sink.wants(column.spec); });
    std::vector<ColumnSpec> specs;
    for (const Column<Row>& column : columns_) specs.push_back(column.spec);
    sink_.begin(std::move(specs));
    values_.resize(columns_.size());
  }

  void add(const Row& row) {
    for (std::size_t i = 0; i < columns_.size(); ++i) values_[i] = columns_[i].value(row);
    sink_.row(values_);
  }
  void end() { sink_.end(); }

 private:
  Columns<Row> columns_;
  TableSink& sink_;
  std::vector<Value> values_;
};

template <class Row, class Rows>
void write_table(Columns<Row> columns, const Rows& rows, TableSink&& sink) {
  Table<Row> table(std::move(columns), sink);
  for (const auto& row : rows) table.add(row);
  table.end();
}

}  // namespace schedwhy
