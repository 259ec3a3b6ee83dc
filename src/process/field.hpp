#pragma once

#include <functional>

#include "process/host.hpp"
#include "process/task.hpp"
#include "table/value.hpp"

// The columns of ps and top. A field is one fact of a task, and has a form for each way that they print it.

namespace schedwhy::process {

struct Subject {
  const Task& task;
  Host& host;
};

struct Cell {
  const Value& value;  // never Unseen or NotApplicable
  const Task& task;
  int width;
  int least_unit;  // the smallest unit for memory: 0 for KiB, 1 for MiB, ...
};

enum class Align {
  right,    // never cut
  left,     // never cut
  text,     // cut to its width
  account,  // cut with a "+"
};

constexpr int kPidWidth = -1;  // as wide as this machine's pids

struct Form {
  // The names are separated by spaces. Those with a capital letter are top's, but both commands accept all of
  // them.
  std::string names;
  std::string heading;
  int width = 0;
  Align align = Align::right;
  // Formats the value. It is null for a plain number or string.
  std::string (*text)(const Cell&) = nullptr;
};

struct Field {
  std::string key;  // in JSON and CSV
  std::string meaning;
  Needs needs = 0;
  std::function<Value(Subject)> value;
  std::vector<Form> forms;
  std::string_view none = "-";  // for NotApplicable
};

using Fields = std::vector<Field>;

Fields identity_fields();
Fields usage_fields();
Fields scheduling_fields();

}  // namespace schedwhy::process
