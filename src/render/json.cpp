#include "render/json.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/overloaded.hpp"
#include "render/escape.hpp"

namespace schedwhy {

std::string to_json(const Value& value) {
  using Text = std::string;
  return std::visit(Overloaded{
                        [](Unseen) -> Text { return "null"; },
                        [](NotApplicable) -> Text { return "null"; },
                        [](Share share) { return std::to_string(share.part); },
                        [](Number number) {
                          return std::isfinite(number.value) ? fmt::format("{}", number.value) : "null";
                        },
                        [](Ratio ratio) { return fmt::format("{:.6f}", ratio.value); },
                        [](Flag flag) -> Text { return flag.value ? "true" : "false"; },
                        [](const Text& text) { return json_string(text); },
                        [](const CpuSet& cpus) {
                          Text list;
                          for (const CpuId cpu : cpus.list())
                            list += (list.empty() ? "" : ", ") + std::to_string(cpu);
                          return "[" + list + "]";
                        },
                        [](const auto& number) { return std::to_string(number.value); },
                    },
                    value);
}

void JsonWriter::start_item(std::string_view key) {
  if (closers_.empty()) return;
  const bool first = std::exchange(first_item_, false);
  if (!first) out_ << ',';
  // Each row of a top-level array gets a line, which keeps the output readable and the buffer small.
  if (closers_ == "}]" && !is_stream_) {
    out_.end_line();
    out_ << "  ";
  } else if (!first) {
    out_ << ' ';
  }
  if (!key.empty()) out_ << '"' << key << "\": ";
}

void JsonWriter::begin(std::string_view key, char opener, char closer) {
  start_item(key);
  out_ << opener;
  closers_ += closer;
  first_item_ = true;
}

void JsonWriter::end() {
  if (closers_ == "}]" && !is_stream_ && !first_item_) out_.end_line();
  out_ << closers_.back();
  closers_.pop_back();
  first_item_ = false;
  if (closers_.empty()) out_.end_line();
}

void JsonWriter::field(std::string_view key, const Value& value) {
  start_item(key);
  out_ << to_json(value);
}

void JsonArray::begin(std::vector<ColumnSpec> specs) {
  specs_ = std::move(specs);
  json_.begin_array(key_);
}

void JsonArray::row(std::span<const Value> values) {
  json_.begin_object();
  for (std::size_t i = 0; i < values.size(); ++i) json_.field(specs_[i].key, values[i]);
  json_.end();
}

void JsonLines::row(std::span<const Value> values) {
  json_.begin_object();
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!std::holds_alternative<NotApplicable>(values[i])) json_.field(specs_[i].key, values[i]);
  }
  json_.end();
}

}  // namespace schedwhy
