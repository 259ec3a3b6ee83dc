#pragma once

#include "process/field.hpp"
#include "table/table.hpp"

namespace schedwhy::process {

// A field in one of its forms, as the user chose it.
struct TaskColumn {
  TaskColumn(const Field& of, const Form& as) : field(&of), form(&as), heading(as.heading), width(as.width) {}

  // Without padding, and safe to print.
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
// Every field in top's form, where it has one, and the name of that form.
TaskColumns top_columns();
std::string_view name_of(const TaskColumn& column);
bool is_top_name(std::string_view name);

// The error names the nearest columns.
Result<TaskColumn> find_column(std::string_view name);
// "pid,ni:4,comm=Name", as -o takes it.
Result<TaskColumns> parse_columns(std::string_view list);
// For a list of our own.
TaskColumns columns_named(std::string_view list);

Needs needs_of(const TaskColumns& columns);
// Before the command, if that comes last.
void insert_columns(TaskColumns& columns, const TaskColumns& more);
// For JSON and CSV: each field once.
Columns<const Task*> data_columns(const TaskColumns& columns, Host& host);

}  // namespace schedwhy::process
