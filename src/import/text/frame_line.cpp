#include "import/text/frame_line.hpp"

#include "import/text/scanner.hpp"

namespace schedwhy::imports::text {
namespace {

// A path can hold parentheses, as in "(/lib/a.so (deleted))", and a C++ name can end in some.
std::string_view take_parenthesised(std::string_view& text) {
  if (!text.ends_with(')')) return {};
  int depth = 0;
  for (std::size_t at = text.size(); at-- > 0;) {
    depth += text[at] == ')' ? 1 : text[at] == '(' ? -1 : 0;
    if (depth > 0) continue;
    if (at > 0 && !is_blank(text[at - 1])) break;
    const std::string_view inside = text.substr(at + 1, text.size() - at - 2);
    text = text.substr(0, at);
    take_last_blanks(text);
    return inside;
  }
  return {};
}

std::string_view known(std::string_view name) { return name == "[unknown]" ? std::string_view() : name; }

}  // namespace

std::optional<FrameLine> parse_frame(std::string_view text) {
  take_blanks(text);
  const std::optional<std::uint64_t> address = take_hex(text);
  if (!address || (take_blanks(text) == 0 && !text.empty())) return std::nullopt;
  const std::string_view module = take_parenthesised(text);
  if (std::string_view name = text; !take_last_while(name, is_hex_digit).empty() && name.ends_with("+0x"))
    text = name.substr(0, name.size() - 3);
  const bool inlined = module == "inlined";
  return FrameLine{*address, known(text), inlined ? std::string_view() : known(module), inlined};
}

bool is_laid_out_as_frame(std::string_view line) {
  constexpr std::size_t kEnd = 17;
  if (line.size() < kEnd || line[0] != '\t' || (line.size() > kEnd && line[kEnd] != ' ')) return false;
  std::string_view address = line.substr(1, kEnd - 1);
  take_blanks(address);
  return take_hex(address) && address.empty();
}

std::optional<SourceLine> parse_source_line(std::string_view text) {
  if (!take(text, "  ") || text.empty() || is_blank(text[0])) return std::nullopt;
  SourceLine source;
  source.inlined = take_parenthesised(text) == "inlined";
  if (take_last(text, ']')) {  // "module[address]"
    const bool has_address = !take_last_while(text, is_hex_digit).empty() && text.ends_with('[');
    return has_address ? std::optional(source) : std::nullopt;
  }
  const std::optional<std::uint64_t> line = take_last_number(text);
  if (!line || !(text.ends_with(':') || text.ends_with('+'))) return std::nullopt;
  if (take_last(text, ':') && text != "??" && *line <= UINT32_MAX) {  // else "function+offset"
    source.file = text;
    source.line = static_cast<std::uint32_t>(*line);
  }
  return source;
}

}  // namespace schedwhy::imports::text
