#include "import/text/encodings.hpp"

#include <memory>

#include "import/binary/inner_unpacker.hpp"

namespace schedwhy::imports::text {
namespace {

enum class Encoding : std::uint8_t { bytes, utf16_little, utf16_big };

Encoding encoding_of(std::string_view start) {
  if (start.starts_with("\xff\xfe")) return Encoding::utf16_little;
  if (start.starts_with("\xfe\xff")) return Encoding::utf16_big;
  start = start.substr(0, 512);
  std::size_t zeros[2] = {};
  for (std::size_t at = 0; at < start.size(); ++at) zeros[at % 2] += start[at] == '\0' ? 1 : 0;
  if (zeros[1] > start.size() * 2 / 5 && zeros[0] == 0) return Encoding::utf16_little;
  return zeros[0] > start.size() * 2 / 5 && zeros[1] == 0 ? Encoding::utf16_big : Encoding::bytes;
}

// Where the zlib stream of `atrace -z` starts, or 0.
std::size_t packed_start(std::string_view start) {
  constexpr std::string_view kTitle = "TRACE:\n";
  const std::size_t at = start.substr(0, 256).find(std::string(kTitle) + "\x78\x9c");
  return at == std::string_view::npos ? 0 : at + kTitle.size();
}

void append_utf8(std::string& text, std::uint32_t code) {
  const int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>(more == 0 ? code : 0xff00U >> (more + 1) | code >> 6 * more);
  for (int part = more - 1; part >= 0; --part) text += static_cast<char>(0x80 | (code >> 6 * part & 0x3f));
}

// `convert` appends what it makes of the source's next bytes, and takes those that it used.
ByteSource converted(ByteSource source, std::function<Result<>(std::string_view&, std::string&)> convert) {
  return [source = std::move(source), convert = std::move(convert), raw = std::string(),
          made = std::string()](char* buffer, std::size_t size) mutable -> Result<std::size_t> {
    constexpr std::size_t kAtOnce = 64 << 10;
    while (made.size() < size) {
      const std::size_t kept = raw.size();
      raw.resize(std::max(kept, kAtOnce));
      raw.resize(kept + TRY(source(raw.data() + kept, raw.size() - kept)));
      std::string_view rest = raw;
      const std::size_t before = made.size();
      TRY(convert(rest, made));
      if (rest.size() == raw.size() && made.size() == before) break;
      raw.erase(0, raw.size() - rest.size());
    }
    const std::size_t given = made.copy(buffer, size);
    made.erase(0, given);
    return given;
  };
}

}  // namespace

bool looks_like_text(std::string_view start) {
  if (start.empty()) return false;
  if (encoding_of(start) != Encoding::bytes || packed_start(start) != 0) return true;
  start = start.substr(0, 4096);
  const auto is_control = [](unsigned char c) { return c < '\a' || (c > '\r' && c < ' ' && c != '\x1b'); };
  return std::ranges::count_if(start, is_control) <= std::ssize(start) / 50;
}

ByteSource as_plain_text(ByteSource source, std::string_view start, const std::string& file_name) {
  if (const std::size_t title = packed_start(start); title != 0) {
    const auto unpacker = std::make_shared<InnerUnpacker>(InnerUnpacker::Method::deflate);
    return converted(std::move(source),
                     [=, skip = title](std::string_view& packed, std::string& text) mutable {
                       packed.remove_prefix(std::exchange(skip, 0));
                       if (!unpacker->unpack_more(packed, text)) packed = {};
                       return unpacker->check_limit(file_name);
                     });
  }
  const Encoding encoding = encoding_of(start);
  if (encoding == Encoding::bytes) return source;
  const std::size_t high = encoding == Encoding::utf16_little ? 1 : 0;
  return converted(
      std::move(source),
      [high, first_half = 0U](std::string_view& units, std::string& text) mutable -> Result<> {
        for (; units.size() >= 2; units.remove_prefix(2)) {
          const unsigned unit =
              static_cast<unsigned char>(units[high]) << 8 | static_cast<unsigned char>(units[1 - high]);
          if (unit >> 10 == 0x36) {
            first_half = unit & 0x3ff;
          } else {
            append_utf8(text, unit >> 10 == 0x37 ? 0x10000 + (first_half << 10 | (unit & 0x3ff)) : unit);
          }
        }
        return Ok{};
      });
}

}  // namespace schedwhy::imports::text
