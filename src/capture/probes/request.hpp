#pragma once

#include <string>

#include "base/result.hpp"
#include "event/mark.hpp"

namespace schedwhy {

// What one --mark-function, --mark-usdt or --mark-syscall asks for.
struct ProbeRequest {
  // "[BINARY:]SYMBOL", "[BINARY:]PROVIDER:NAME" or "NAME", by the origin, and then "@start" or "@end" if any.
  static Result<ProbeRequest> parse(MarkOrigin origin, std::string_view text);

  MarkOrigin origin = MarkOrigin::function;
  MarkKind kind = MarkKind::frame_start;
  std::string binary;  // empty for the target's program and its libraries
  std::string name;    // which is also the text of the marks

  bool operator==(const ProbeRequest&) const = default;
};

}  // namespace schedwhy
