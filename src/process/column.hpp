#pragma once

#include "process/field.hpp"
#include "table/table.hpp"

namespace schedwhy::process {

// A field in one of its forms, as the user chose it.
struct TaskColumn {
  TaskColumn(const Field& of, const Form& as) : field(&of), form(&as), heading(as.heading), width(as.width) {}

  // Returns the text without padding. It is safe to print.
  std::string text(Subject subject) const;
  int width_on(Host& host) const { return width == kPidWidth ? host.pid_digits() : width; }
  // Whether it holds the name or the command line.
  bool is_command() const { return field->key == "name" || field->key == "command"; }

  const Field* field;
  const Form* form;
  std::string heading;
  int width;
  int least_unit = 0;
};
using TaskColumns = std::vector<TaskColumn>;

const Fields& all_fields();
// `top_columns` returns every field, in top's form if it has one. `name_of` returns the name of such a form.
TaskColumns top_columns();
std::string_view name_of(const TaskColumn& column);
bool is_top_name(std::string_view name);

// The code of the error from `find_column`. It is no errno.
constexpr int kUnknownColumn = -200;

// An error suggests the columns with the most similar names.
Result<TaskColumn> find_column(std::string_view name);
// Parses a list like "pid,ni:4,comm=Name", as -o takes it.
Result<TaskColumns> parse_columns(std::string_view list);
// Parses a list that is written in our own code, and so is known to be valid.
TaskColumns columns_named(std::string_view list);

Needs needs_of(const TaskColumns& columns);
// Appends the columns, but keeps the command last if it was last.
void insert_columns(TaskColumns& columns, const TaskColumns& more);
// Returns the columns for JSON and CSV, with each field only once.
Columns<const Task*> data_columns(const TaskColumns& columns, Host& host);

}  // namespace schedwhy::process
