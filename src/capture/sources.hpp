#pragma once

#include <span>
#include <string_view>

#include "capture/source.hpp"

namespace schedwhy {

struct SourceKind {
  std::string_view name;
  std::string_view sees;
  std::string_view misses;  // continues "which ..."; empty for the best
  // Probes by trying: an error says why this source cannot work here, and what would unlock it.
  Result<std::unique_ptr<Source>> (*open)(const CaptureOptions&);
};

// Best first.
std::span<const SourceKind> source_kinds();

struct OpenedSource {
  std::unique_ptr<Source> source;
  std::string notice;  // where "auto" had to take a weaker source: what that misses, and how to get more
};

// "auto" takes the best source that works. One that is asked for by name never falls back.
Result<OpenedSource> open_source(std::string_view name, const CaptureOptions& options);

}  // namespace schedwhy
