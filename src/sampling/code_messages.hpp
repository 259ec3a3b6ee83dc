#pragma once

#include "unwind/code.hpp"
#include "unwind/source_lines.hpp"

// The answers of a CodeReader's process. It has read untrusted files, so they are untrusted too: one that
// makes no sense decodes as "unknown".
namespace schedwhy::sampling {

std::string encode(const unwind::Code::Rule& rule);
std::string encode(const std::vector<unwind::SourceFrame>& frames);

unwind::Code::Rule decode_rule(std::string_view bytes);
std::vector<unwind::SourceFrame> decode_frames(std::string_view bytes);

}  // namespace schedwhy::sampling
