#pragma once

#include <string>

#include "base/result.hpp"
#include "event/mark.hpp"

namespace schedwhy {

// What one --mark-function, --mark-usdt or --mark-syscall asks for.
struct ProbeRequest {
  // The text is "[BINARY:]SYMBOL", "[BINARY:]PROVIDER:NAME" or "NAME", depending on the origin. It may end
  // with "@start" or "@end".
  static Result<ProbeRequest> parse(MarkOrigin origin, std::string_view text);

  MarkOrigin origin = MarkOrigin::function;
  MarkKind kind = MarkKind::frame_start;
  std::string binary;  // empty for the target's program and its libraries
  std::string name;    // which is also the text of the marks

  bool operator==(const ProbeRequest&) const = default;
};

}  // namespace schedwhy
