#pragma once

#include "unwind/code.hpp"
#include "unwind/source_lines.hpp"

// Encodes and decodes the answers of a CodeReader's process. That process has read untrusted files, so its
// answers are untrusted too. A malformed answer decodes as "unknown".
namespace schedwhy::sampling {

std::string encode(const unwind::Code::Rule& rule);
std::string encode(const std::vector<unwind::SourceFrame>& frames);

unwind::Code::Rule decode_rule(std::string_view bytes);
std::vector<unwind::SourceFrame> decode_frames(std::string_view bytes);

}  // namespace schedwhy::sampling
