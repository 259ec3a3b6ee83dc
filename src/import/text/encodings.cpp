#include "import/text/encodings.hpp"

#include <iconv.h>

#include <algorithm>
#include <memory>

#include "import/binary/inner_unpacker.hpp"
#include "import/system_libraries.hpp"

namespace schedwhy::imports::text {
namespace {

// iconv's name for the encoding, or null for UTF-8. The static binary has only the converters that are built
// into the C library, and UCS-2 is UTF-16 without the rarer characters.
const char* encoding_of(std::string_view start) {
  constexpr std::size_t kLookedAt = 512;
  start = start.substr(0, kLookedAt);
  std::size_t zeros[2] = {};
  for (std::size_t at = 0; at < start.size(); ++at) zeros[at % 2] += start[at] == '\0' ? 1 : 0;
  const auto is_high_byte = [&](int half) {
    return zeros[half] > start.size() * 2 / 5 && zeros[1 - half] == 0;
  };
  if (start.starts_with("\xff\xfe") || is_high_byte(1))
    return can_load_system_libraries() ? "UTF-16LE" : "UCS-2LE";
  if (start.starts_with("\xfe\xff") || is_high_byte(0))
    return can_load_system_libraries() ? "UTF-16BE" : "UCS-2BE";
  return nullptr;
}

// Where the zlib stream of `atrace -z` starts, or 0.
std::size_t packed_start(std::string_view start) {
  constexpr std::string_view kTitle = "TRACE:\n";
  const std::size_t at = start.substr(0, 256).find(std::string(kTitle) + "\x78\x9c");
  return at == std::string_view::npos ? 0 : at + kTitle.size();
}

// Converts `units` to UTF-8. An incomplete last character is left in `units`, and an invalid one becomes
// U+FFFD.
void decode(iconv_t decoder, std::string_view& units, std::string& text) {
  const std::size_t before = text.size();
  text.resize(before + 2 * units.size());
  char* in = const_cast<char*>(units.data());
  char* out = text.data() + before;
  std::size_t in_left = units.size();
  std::size_t out_left = text.size() - before;
  const bool is_invalid = iconv(decoder, &in, &in_left, &out, &out_left) == SIZE_MAX && errno == EILSEQ;
  text.resize(text.size() - out_left);
  units.remove_prefix(units.size() - in_left + (is_invalid ? 2 : 0));
  if (is_invalid) text += "\xef\xbf\xbd";
}

// Wraps a source in a conversion. `convert` appends its output to its second argument, and removes the bytes
// that it used from its first.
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
  if (encoding_of(start) != nullptr || packed_start(start) != 0) return true;
  // A text can have a few control characters, in threads' names or from damage. A binary file has many more.
  constexpr std::size_t kBytesChecked = 4096;
  constexpr std::ptrdiff_t kBytesPerControl = 50;
  start = start.substr(0, kBytesChecked);
  const auto is_control = [](unsigned char c) {
    return c < '\a' || (c > '\r' && c < ' ' && c != '\x1b' && c != '\x1e');
  };
  return std::ranges::count_if(start, is_control) <= std::ssize(start) / kBytesPerControl;
}

Result<ByteSource> as_plain_text(ByteSource source, std::string_view start, const std::string& file_name) {
  if (const std::size_t title = packed_start(start); title != 0) {
    const auto unpacker = std::make_shared<InnerUnpacker>(InnerUnpacker::Method::deflate);
    return converted(std::move(source),
                     [=, skip = title](std::string_view& packed, std::string& text) mutable {
                       packed.remove_prefix(std::exchange(skip, 0));
                       if (!unpacker->unpack_more(packed, text)) packed = {};
                       return unpacker->check_limit(file_name);
                     });
  }
  const char* encoding = encoding_of(start);
  if (encoding == nullptr) return source;
  iconv_t opened = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(opened) == -1)
    return system_error("Cannot decode " + file_name + ", which is in " + encoding);
  return converted(std::move(source),
                   [decoder = std::shared_ptr<void>(opened, iconv_close)](std::string_view& units,
                                                                          std::string& text) -> Result<> {
                     decode(decoder.get(), units, text);
                     return Ok{};
                   });
}

}  // namespace schedwhy::imports::text
