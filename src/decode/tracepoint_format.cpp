#include "decode/tracepoint_format.hpp"

#include "base/strings.hpp"

namespace schedwhy {
namespace {

// Returns the text between `key` and the next `end`.
std::string_view format_value(std::string_view text, std::string_view key, char end) {
  const std::size_t at = text.find(key);
  return at == std::string_view::npos ? "" : trim(split_once(text.substr(at + key.size()), end).first);
}

// "char comm[16]" and "__data_loc char[] comm" both declare comm.
std::string_view declared_name(std::string_view declaration) {
  if (declaration.ends_with(']')) declaration = trim(declaration.substr(0, declaration.rfind('[')));
  return declaration.substr(declaration.find_last_of(" *") + 1);
}

}  // namespace

std::string_view TracepointField::text_in(std::string_view record, std::uint32_t word) const {
  std::size_t start = offset;
  std::size_t length = size;
  if (is_indirect()) {
    start = (word & 0xffff) + (place == Place::rel_loc ? start + sizeof word : 0);
    length = word >> 16;
  }
  if (start > record.size() || length > record.size() - start) return {};
  const std::string_view bytes = record.substr(start, place == Place::to_the_end ? record.size() : length);
  return bytes.substr(0, bytes.find('\0'));
}

std::string_view TracepointFormat::name() const { return format_value(text_, "name:", '\n'); }

std::optional<std::uint16_t> TracepointFormat::id() const {
  return parse_number<std::uint16_t>(format_value(text_, "\nID:", '\n'));
}

TracepointField TracepointFormat::field(std::string_view name) const {
  using Place = TracepointField::Place;
  for (const std::string_view line : split(text_, '\n')) {
    const std::string_view declaration = format_value(line, "field:", ';');
    if (declared_name(declaration) != name) continue;
    const auto offset = parse_number<std::uint16_t>(format_value(line, "offset:", ';'));
    const auto size = parse_number<std::uint32_t>(format_value(line, "size:", ';'));
    if (!offset || !size) return {};
    if (*size == 4 && declaration.starts_with("__data_loc")) return {4, *offset, Place::data_loc};
    if (*size == 4 && declaration.starts_with("__rel_loc")) return {4, *offset, Place::rel_loc};
    return {*size, *offset, *size == 0 ? Place::to_the_end : Place::in_place};
  }
  return {};
}

bool TracepointFormat::has_usual_common_fields() const {
  const auto is_at = [this](std::string_view name, std::uint16_t offset, std::uint32_t size) {
    const TracepointField found = field(name);
    return found.offset == offset && found.size == size;
  };
  return is_at("common_type", 0, 2) && is_at("common_flags", 2, 1) && is_at("common_pid", 4, 4);
}

// The print format of such a kernel holds: REC->prev_state & 1024 ? "+" : ""
std::optional<std::uint32_t> TracepointFormat::preempt_mark() const {
  const std::size_t end = text_.find(" ? \"+\"");
  if (end == std::string_view::npos) return std::nullopt;
  const std::string_view before = text_.substr(0, end);
  const std::string_view word = before.substr(before.rfind(' ') + 1);
  return word.starts_with("0x") ? parse_number<std::uint32_t>(word.substr(2), 16)
                                : parse_number<std::uint32_t>(word);
}

TracePageFormat TracePageFormat::parse(std::string_view text) {
  const TracepointFormat format(text);
  const TracepointField data = format.field("data");
  return {format.field("commit").size, std::uint64_t{data.offset} + data.size};
}

}  // namespace schedwhy
