#pragma once

#include <span>
#include <string_view>

#include "capture/source.hpp"

namespace schedwhy {

struct SourceKind {
  std::string_view name;
  std::string_view sees;
  // This continues "which ...". It is empty for the best source.
  std::string_view misses;
  // Tries to open the source. An error says why it cannot work here, and what would make it work.
  Result<std::unique_ptr<Source>> (*open)(const CaptureOptions&);
};

// Returns the sources, best first.
std::span<const SourceKind> source_kinds();

struct OpenedSource {
  std::unique_ptr<Source> source;
  // If "auto" had to take a weaker source, this says what that source misses and how to get more.
  std::string notice;
};

// "auto" takes the best source that works. One that is asked for by name never falls back.
Result<OpenedSource> open_source(std::string_view name, const CaptureOptions& options);

}  // namespace schedwhy
