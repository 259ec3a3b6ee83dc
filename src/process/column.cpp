#include "process/column.hpp"

#include <fmt/core.h>

#include <bit>

#include "base/nearest_names.hpp"
#include "base/strings.hpp"
#include "render/escape.hpp"
#include "render/text_table.hpp"

namespace schedwhy::process {
namespace {

// As in procps, a "?" stands for what cannot be printed, so that a name keeps its width.
std::string with_question_marks(std::string text) {
  if (std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte <= '~'; })) return text;
  std::string safe;
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t length = std::max(std::countl_one(static_cast<unsigned char>(rest.front())), 1);
    const std::string_view character = rest.substr(0, length);
    const bool harmless = printable(character) == character;
    safe += harmless ? character : "?";
    rest.remove_prefix(harmless ? character.size() : 1);
  }
  return safe;
}

Result<TaskColumn> parse_column(std::string_view item) {
  // The largest width that a user may give a column.
  constexpr int kWidest = 4096;
  const auto [before, heading] = split_once(item, '=');
  const auto [name, width] = split_once(before, ':');
  TaskColumn column = TRY(find_column(name));
  if (before.size() < item.size()) {
    column.heading = with_question_marks(std::string(heading));
    const int needed = static_cast<int>(display_width(column.heading));
    if (needed > (column.width == kPidWidth ? Host().pid_digits() : column.width)) column.width = needed;
  }
  if (name.size() < before.size()) {
    column.width = parse_number<int>(width).value_or(0);
    if (column.width < 1 || column.width > kWidest)
      return Error{
          fmt::format("'{}' is not a width from 1 to {}. Write it like {}:12.", width, kWidest, name)};
  }
  return column;
}

}  // namespace

std::string TaskColumn::text(Subject subject) const {
  Value value = field->value(subject);
  if (std::holds_alternative<Unseen>(value)) return "?";
  if (std::holds_alternative<NotApplicable>(value)) return std::string(field->none);
  if (form->text != nullptr) return with_question_marks(form->text({value, subject.task, width, least_unit}));
  if (auto* text = std::get_if<std::string>(&value)) return with_question_marks(std::move(*text));
  if (const auto* count = std::get_if<Count>(&value)) return std::to_string(count->value);
  return to_text(value, 0);
}

const Fields& all_fields() {
  static const Fields fields = [] {
    Fields all;
    for (const auto some : {identity_fields, usage_fields, scheduling_fields}) {
      for (Field& field : some()) all.push_back(std::move(field));
    }
    return all;
  }();
  return fields;
}

bool is_top_name(std::string_view name) {
  return std::ranges::any_of(name, [](char letter) { return letter >= 'A' && letter <= 'Z'; });
}

TaskColumns top_columns() {
  TaskColumns columns;
  for (const Field& field : all_fields()) {
    const auto form = std::ranges::find_if(field.forms, is_top_name, &Form::names);
    if (!field.key.empty())
      columns.emplace_back(field, form != field.forms.end() ? *form : field.forms.front());
  }
  return columns;
}

std::string_view name_of(const TaskColumn& column) {
  const std::vector<std::string_view> names = split(column.form->names, ' ');
  const auto name = std::ranges::find_if(names, is_top_name);
  return name != names.end() ? *name : names.front();
}

Result<TaskColumn> find_column(std::string_view name) {
  std::vector<std::string> known;
  for (const bool collecting : {false, true}) {
    for (const Field& field : all_fields()) {
      for (const Form& form : field.forms) {
        for (std::string_view rest = form.names; !rest.empty();) {
          const auto [first, others] = split_once(rest, ' ');
          if (first == name) return TaskColumn(field, form);
          if (collecting) known.emplace_back(first);
          rest = others;
        }
      }
    }
  }
  // Twice as many are looked up, because a column may be found under both ps's and top's name.
  constexpr std::size_t kMostSuggestions = 3;
  std::vector<std::string> nearest = nearest_names(name, known, 2 * kMostSuggestions);
  // If both "pid" and "PID" are near, suggest only the one in the style that was typed.
  const auto other_style = [&](const std::string& near) { return is_top_name(near) != is_top_name(name); };
  if (!std::ranges::all_of(nearest, other_style)) std::erase_if(nearest, other_style);
  nearest.resize(std::min(nearest.size(), kMostSuggestions));
  return Error{fmt::format("There is no column '{}'.{}", name, did_you_mean(nearest)), kUnknownColumn};
}

Result<TaskColumns> parse_columns(std::string_view list) {
  std::string items(list);
  std::ranges::replace_if(items, [](char c) { return c == ' ' || c == '\t' || c == '\n'; }, ',');
  TaskColumns columns;
  for (const std::string_view item : split(items, ',')) columns.push_back(TRY(parse_column(item)));
  if (columns.empty()) return Error{"The list of columns is empty. Give one like pid,comm."};
  return columns;
}

TaskColumns columns_named(std::string_view list) { return *parse_columns(list); }

Needs needs_of(const TaskColumns& columns) {
  Needs needs = 0;
  for (const TaskColumn& column : columns) needs |= column.field->needs;
  return needs;
}

void insert_columns(TaskColumns& columns, const TaskColumns& more) {
  const bool ends_with_command = !columns.empty() && columns.back().is_command();
  columns.insert(columns.end() - (ends_with_command ? 1 : 0), more.begin(), more.end());
}

Columns<const Task*> data_columns(const TaskColumns& columns, Host& host) {
  Columns<const Task*> data;
  for (const TaskColumn& column : columns) {
    const Field* field = column.field;
    if (field->key.empty() ||
        std::ranges::any_of(data, [&](const auto& it) { return it.spec.key == field->key; }))
      continue;
    data.push_back(
        {{.key = field->key}, [field, &host](const Task* task) { return field->value({*task, host}); }});
  }
  return data;
}

}  // namespace schedwhy::process
