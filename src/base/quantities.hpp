#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Counts and sizes as people read them. They are here because the error messages of every layer need them.

namespace schedwhy {

std::string format_count(std::int64_t count);   // "181,204"
std::string format_bytes(std::uint64_t bytes);  // "1.1 MB"
// "1 core", "4 cores". The plural is the noun plus "s" unless it is given.
std::string format_quantity(std::int64_t count, std::string_view noun, std::string_view plural = {});

}  // namespace schedwhy
