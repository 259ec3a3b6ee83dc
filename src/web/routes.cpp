#include "web/routes.hpp"

#include <arpa/inet.h>
#include <unistd.h>

#include "base/strings.hpp"
#include "page/page.hpp"
#include "render/escape.hpp"
#include "render/json.hpp"
#include "report/flame.hpp"
#include "report/lanes.hpp"
#include "report/viewer.hpp"

namespace schedwhy::web {
namespace {

constexpr int kBadRequest = 400;

// Compares in constant time, so that the response time tells nothing about the secret.
bool is_same_secret(std::string_view given, std::string_view secret) {
  unsigned difference = given.size() == secret.size() && !secret.empty() ? 0 : 1;
  for (std::size_t at = 0; at < std::min(given.size(), secret.size()); ++at)
    difference |= static_cast<unsigned char>(given[at] ^ secret[at]);
  return difference == 0;
}

Result<std::int64_t> number_in(const HttpRequest& request, std::string_view name, std::int64_t least,
                               std::int64_t most) {
  const std::optional<std::int64_t> number = parse_number<std::int64_t>(request.value(name));
  if (!number || *number < least || *number > most)
    return Error{std::string(name) + " is missing or out of range.", kBadRequest};
  return *number;
}

Result<std::vector<std::uint32_t>> list_in(const HttpRequest& request, std::string_view name,
                                           std::uint32_t end) {
  constexpr std::size_t kMost = 400;
  std::vector<std::uint32_t> list;
  for (const std::string_view word : split(request.value(name), ',')) {
    const std::optional<std::uint32_t> number = parse_number<std::uint32_t>(word);
    if (!number || *number >= end || list.size() == kMost)
      return Error{std::string(name) + " is too long or out of range.", kBadRequest};
    list.push_back(*number);
  }
  return list;
}

Result<> answer_lanes(const HttpRequest& request, const ViewerModel& model, TimeRange range, Output& out) {
  constexpr std::int64_t kMostColumns = 8192;
  const LaneQuery query{range,
                        static_cast<std::uint32_t>(TRY(number_in(request, "columns", 1, kMostColumns))),
                        TRY(list_in(request, "lanes", lane_count(model.trace()))),
                        request.value("patient") == "1", request.is_abandoned};
  const std::vector<std::uint32_t> loops = TRY(list_in(request, "loops", UINT32_MAX));
  const std::vector<std::uint32_t> marker_rows = TRY(list_in(request, "markers", UINT32_MAX));
  write_lanes_json(out, model.trace(), TRY(model.lanes(query, loops, marker_rows)));
  return Ok{};
}

// Without `from` and `to`, it is the whole window.
Result<TimeRange> range_in(const HttpRequest& request, const ViewerModel& model) {
  if (!request.query.contains("from") && !request.query.contains("to")) return model.selection.window;
  const Nanos origin = model.trace().range.start;
  const Nanos from = TRY(number_in(request, "from", 0, kEndOfTime)),
              to = TRY(number_in(request, "to", from + 1, kEndOfTime));
  const TimeRange range = model.selection.window.clip(origin + from, origin + to);
  if (range.length() <= 0) return Error{"That range is outside the trace.", kBadRequest};
  return range;
}

Result<> answer_explain(const HttpRequest& request, const ViewerModel& model, TimeRange range, Output& out) {
  const auto thread = static_cast<ThreadId>(
      TRY(number_in(request, "thread", kFirstThread, std::ssize(model.trace().threads) - 1)));
  write_viewer_stall(out, model, TRY(model.explain(thread, range)));
  return Ok{};
}

Result<> answer_panel(std::string_view route, const HttpRequest& request, const ViewerModel& model,
                      TimeRange range, Output& out) {
  const ProfileKind kind = request.value("kind") == "off" ? ProfileKind::off_cpu : ProfileKind::on_cpu;
  if (route == "summary") {
    write_viewer_summary(out, TRY(model.summary_of(range)));
  } else if (route == "flame") {
    write_flame_json(out, TRY(model.flame_of(range, kind)));
  } else if (route == "baseline") {
    write_flame_json(out, TRY(model.flame_of_baseline(kind)));
  } else if (route == "object") {
    const std::int64_t sites = model.trace().stacks ? std::ssize(model.trace().stacks->sites) : 0;
    return write_viewer_object(out, model,
                               static_cast<SiteId>(TRY(number_in(request, "site", 1, sites - 1))));
  } else {
    const auto* panel = std::ranges::find(kViewerPanels, route, &ViewerPanel::route);
    if (panel == kViewerPanels.end()) return Error{"There is no such route.", 404};
    return write_viewer_panel(out, model, *panel, range);
  }
  return Ok{};
}

Result<> answer_route(std::string_view route, const HttpRequest& request, const ViewerModel& model,
                      Output& out) {
  if (route == "outline") return write_viewer_outline(out, model);
  if (route == "findings") return write_viewer_findings(out, model);
  if (route == "details") return write_viewer_details(out, model);
  const TimeRange range = TRY(range_in(request, model));
  if (route == "lanes") return answer_lanes(request, model, range, out);
  // The remaining routes may read the whole trace, so they take turns. But neither a click nor a panel waits
  // for the other, or for the search for stalls. A request that the page has given up meanwhile is dropped.
  static std::mutex explaining, searching, for_panel;
  const std::lock_guard lock(route == "explain" ? explaining : route == "stalls" ? searching : for_panel);
  if (request.is_abandoned()) return Error{"The page has moved on."};
  if (route == "explain") return answer_explain(request, model, range, out);
  return answer_panel(route, request, model, range, out);
}

ModelProvider::Visitor visitor_in(const HttpRequest& request) {
  return {parse_number<std::int64_t>(request.value("page")).value_or(0),
          parse_number<std::int64_t>(request.value("generation")).value_or(0), request.value("held") == "1"};
}

void write_status(const ModelProvider::Status& status, Output& out) {
  JsonWriter json(out, true);
  json.begin_object();
  json.field("generation", Count{status.generation});
  json.field("progress", Ratio{status.progress});
  json.field("live", Flag{status.live});
  json.field("ended", Flag{status.ended});
  json.field("error", text_or_none(printable(status.error)));
  json.end();
}

}  // namespace

// Only our own host names are accepted, which prevents DNS rebinding. Any port is accepted, since it may be
// that of an ssh tunnel.
bool Routes::is_our_host(std::string_view host) const {
  const bool is_six = host.starts_with('[');
  const std::string name(is_six ? split_once(host.substr(1), ']').first : split_once(host, ':').first);
  const std::string_view port = host.substr(std::min(host.size(), name.size() + (is_six ? 2 : 0)));
  if (!port.empty() && (port[0] != ':' || !parse_number<std::uint16_t>(port.substr(1)))) return false;
  if (name == "localhost" || name == "::1") return true;
  std::array<unsigned char, 16> address{};
  if (inet_pton(is_six ? AF_INET6 : AF_INET, name.c_str(), address.data()) == 1)
    return !is_loopback_ || (!is_six && address[0] == 127);
  std::array<char, 256> own{};
  return !is_loopback_ && gethostname(own.data(), own.size() - 1) == 0 &&
         (name == own.data() || name == own.data() + std::string(".local"));
}

bool Routes::takes_ticket(std::string_view ticket) {
  constexpr Nanos kTicketLifetime = 60 * kSecond;  // enough for a browser to start on a slow machine
  return is_same_secret(ticket, ticket_) && monotonic_now() - start_ < kTicketLifetime &&
         !ticket_is_spent_.exchange(true);
}

HttpResponse Routes::answer(const HttpRequest& request) {
  const std::string_view host = request.header("host");
  if (!is_our_host(host))
    return {403, "This server does not answer under that name. Use the address that schedwhy printed.\n"};
  if (request.headers.contains("origin") && request.header("origin") != "http://" + std::string(host))
    return {403, "This server does not answer other sites.\n"};
  if (request.method != "GET") return {405, "This server only reads.\n"};
  if (request.path == "/" && takes_ticket(request.value("ticket")))
    return {.status = 303, .body = "", .location = "/?token=" + token_};
  if (!is_same_secret(request.value("token"), token_))
    return {403,
            "The token is missing or wrong. Use the whole address that schedwhy printed; each run has a new "
            "one.\n"};
  if (request.path == "/") return {200, page_html(), "text/html; charset=utf-8"};
  if (!request.path.starts_with("/api/")) return {404, "There is no such route.\n"};

  Output out;
  const std::string_view route = std::string_view(request.path).substr(5);
  if (route == "news") {
    write_status(models_.status(visitor_in(request)), out);
  } else if (const std::shared_ptr<const ViewerModel> model =
                 models_.find(parse_number<std::int64_t>(request.value("generation")).value_or(1))) {
    const Nanos start = monotonic_now();
    const Result<> done = answer_route(route, request, *model, out);
    if (route != "lanes") models_.note_work(start);
    if (!done)
      return {done.error().code >= kBadRequest ? done.error().code : 500,
              printable(done.error().message) + "\n"};
  } else {
    return {410, "That part of the capture is no longer kept.\n"};
  }
  return {200, out.take(), "application/json"};
}

}  // namespace schedwhy::web
