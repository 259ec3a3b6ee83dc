#include "capture/probes/request.hpp"

#include <fmt/core.h>

#include "base/strings.hpp"

namespace schedwhy {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

// The last colon that is not part of C++'s "::" or "[abi:tag]".
std::size_t find_lone_colon(std::string_view text) {
  for (std::size_t at = text.size(); at-- > 0;) {
    const std::string_view before = text.substr(0, at);
    if (text[at] == ':' && !before.ends_with(':') && !before.ends_with("[abi") &&
        !text.substr(at).starts_with("::"))
      return at;
  }
  return kNowhere;
}

}  // namespace

Result<ProbeRequest> ProbeRequest::parse(MarkOrigin origin, std::string_view text) {
  ProbeRequest request;
  request.origin = origin;
  request.kind = origin == MarkOrigin::function ? MarkKind::frame_start : MarkKind::frame_end;
  std::string_view rest = text;
  if (const std::size_t at = rest.rfind('@'); at != kNowhere && rest.find(':', at) == kNowhere) {
    const std::string_view suffix = rest.substr(at);
    if (suffix != "@start" && suffix != "@end")
      return Error{fmt::format("'{}' may end with @start or @end, but not with {}.", text, suffix), EINVAL};
    request.kind = suffix == "@start" ? MarkKind::frame_start : MarkKind::frame_end;
    rest = rest.substr(0, at);
  }

  std::size_t colon = kNowhere;
  bool well_formed = true;
  std::string_view form = "a system call's name, like getppid";
  if (origin == MarkOrigin::function) {
    form = "SYMBOL or BINARY:SYMBOL, like Game::update or libGL.so.1:glXSwapBuffers";
    colon = find_lone_colon(rest);
  } else if (origin == MarkOrigin::usdt) {
    form = "PROVIDER:NAME or BINARY:PROVIDER:NAME, like game:frame";
    const std::size_t last = rest.rfind(':');
    well_formed = last != kNowhere && last != 0 && last + 1 != rest.size() && rest[last - 1] != ':';
    if (well_formed) colon = rest.rfind(':', last - 1);
  }
  request.name = trim(colon == kNowhere ? rest : rest.substr(colon + 1));
  if (colon != kNowhere) request.binary = rest.substr(0, colon);
  if (!well_formed || colon == 0 || request.name.empty())
    return Error{fmt::format("'{}' is not {}.", text, form), EINVAL};
  return request;
}

}  // namespace schedwhy
