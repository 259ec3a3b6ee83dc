#pragma once

#include "export/indexed_rows.hpp"

namespace schedwhy::exports {

// One SELECT over the trace's tables.
class Query {
 public:
  explicit Query(const Request& request) : request_(request), copies_(request) {}
  Query(const Query&) = delete;

  Result<> prepare(const std::string& text);
  bool reads_only(std::string_view table) const { return tables_.size() == 1 && *tables_.begin() == table; }
  // `name_for` turns a column's name into the name that the sink gets.
  Result<> run(TableSink& sink, const Output& out,
               const std::function<std::string(std::string_view)>& name_for);

 private:
  const Request& request_;
  IndexedRows copies_;
  std::optional<Database> database_;
  Statement statement_;
  std::set<std::string> tables_;
};

}  // namespace schedwhy::exports
