#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string_view>

#include "base/result.hpp"

namespace schedwhy::imports::text {

// Fills the buffer, and gives less only at the end.
using ByteSource = std::function<Result<std::size_t>(char* buffer, std::size_t size)>;

// Whether a file that starts like this is text, in one of the forms below.
bool looks_like_text(std::string_view start);

// Undoes UTF-16 of either order, and the compression of `atrace -z`. `start` is how the source's bytes begin.
Result<ByteSource> as_plain_text(ByteSource source, std::string_view start, const std::string& file_name);

}  // namespace schedwhy::imports::text
