#pragma once

#include <string>
#include <string_view>

#include "import/text/encodings.hpp"

namespace schedwhy::imports::text {

struct Line {
  // The line without colour codes, no-break spaces and trailing blanks. It is valid until the next line is
  // read.
  std::string_view text;
  std::int64_t number = 0;
  bool open_ended = false;  // The file ends without a newline here, so the line may be truncated.
  bool too_long = false;    // The line is longer than the limit, and `text` is only its start.
};

// Splits text at LF, CRLF or, in a file that has them throughout, bare CRs.
class LineReader {
 public:
  static constexpr std::size_t kLongestLine = 64 << 10;

  explicit LineReader(ByteSource source) : source_(std::move(source)), buffer_(4 * kLongestLine, '\0') {}

  // False at the end, and after a failure.
  bool next(Line& line);
  const std::optional<Error>& failure() const { return failure_; }

 private:
  bool refill();
  std::string_view clean(std::string_view text);

  ByteSource source_;
  std::string buffer_;
  std::string_view unread_;
  std::string uncoloured_;
  std::string respaced_;
  std::optional<Error> failure_;
  std::uint64_t bytes_read_ = 0;
  std::int64_t number_ = 0;
  char separator_ = '\n';
  bool has_escapes_ = false;      // in `unread_`
  bool has_hard_spaces_ = false;  // This too is about `unread_`.
  bool skipping_ = false;         // The rest of a line that is too long is being skipped.
};

// Puts back the spaces that an editor or a mailer made into tabs. The result may lie in `room`.
std::string_view without_tabs(std::string_view line, std::string& room);

}  // namespace schedwhy::imports::text
