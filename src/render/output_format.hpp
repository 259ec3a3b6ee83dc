#pragma once

#include <cstdint>

namespace schedwhy {

enum class OutputFormat : std::uint8_t { text, json, csv };

}  // namespace schedwhy
