#pragma once

#include "render/output.hpp"
#include "table/table.hpp"

namespace schedwhy {

std::string to_json(const Value& value);

// Writes JSON as it goes, so a document of any length takes no memory. Keys are never untrusted, and are not
// escaped.
class JsonWriter {
 public:
  // In a stream, each document keeps to one line.
  explicit JsonWriter(Output& out, bool is_stream = false) : out_(out), is_stream_(is_stream) {}

  // The key is empty at the top and inside an array.
  void begin_object(std::string_view key = {}) { begin(key, '{', '}'); }
  void begin_array(std::string_view key) { begin(key, '[', ']'); }
  void end();
  void field(std::string_view key, const Value& value);

  // Writes the row's data columns as fields of the open object.
  template <class Row>
  void fields(const Columns<Row>& columns, const Row& row) {
    for (const Column<Row>& column : columns) {
      if (!column.spec.key.empty()) field(column.spec.key, column.value(row));
    }
  }

 private:
  void begin(std::string_view key, char opener, char closer);
  void start_item(std::string_view key);

  Output& out_;
  bool is_stream_;
  std::string closers_;
  bool first_item_ = true;
};

// An array of objects in a document.
class JsonArray : public TableSink {
 public:
  JsonArray(JsonWriter& json, std::string_view key) : json_(json), key_(key) {}

  void begin(std::vector<ColumnSpec> specs) override;
  void row(std::span<const Value> values) override;
  void end() override { json_.end(); }

 private:
  JsonWriter& json_;
  std::string_view key_;
  std::vector<ColumnSpec> specs_;
};

// Writes one object on each line, and leaves out the keys that do not apply to it.
class JsonLines : public TableSink {
 public:
  explicit JsonLines(Output& out) : json_(out) {}

  void begin(std::vector<ColumnSpec> specs) override { specs_ = std::move(specs); }
  void row(std::span<const Value> values) override;

 private:
  JsonWriter json_;
  std::vector<ColumnSpec> specs_;
};

}  // namespace schedwhy
