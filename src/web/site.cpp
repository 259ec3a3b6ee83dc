#include "web/site.hpp"

#include <arpa/inet.h>
#include <unistd.h>

#include "base/strings.hpp"
#include "render/escape.hpp"
#include "web/answers.hpp"

namespace schedwhy::web {
namespace {

constexpr int kBadRequest = 400;

// In the same time wherever they differ.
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

Result<> answer_lanes(const HttpRequest& request, const Model& model, TimeRange range, Answers& answers) {
  constexpr std::int64_t kMostColumns = 8192;
  const LaneQuery query{range,
                        static_cast<std::uint32_t>(TRY(number_in(request, "columns", 1, kMostColumns))),
                        TRY(list_in(request, "lanes", lane_count(model.trace()))),
                        request.value("patient") == "1", request.is_abandoned};
  const std::vector<std::uint32_t> loops = TRY(list_in(request, "loops", UINT32_MAX));
  const std::vector<std::uint32_t> marker_rows = TRY(list_in(request, "markers", UINT32_MAX));
  if (!model.index()) return model.index().error();
  return answers.lanes(query, query.lanes.empty() ? LaneAnswer() : TRY(model.index()->answer(query)), loops,
                       marker_rows);
}

Result<> answer_route(std::string_view route, const HttpRequest& request, const Model& model, Output& out) {
  Answers answers(model, out);
  if (route == "outline") return answers.outline();
  if (route == "findings") return answers.findings();
  if (route == "details") return answers.details();
  if (route != "lanes" && route != "summary" && route != "flame" && route != "explain")
    return Error{"There is no such route.", 404};

  const Nanos origin = model.trace().range.start;
  const Nanos from = TRY(number_in(request, "from", 0, kEndOfTime)),
              to = TRY(number_in(request, "to", from + 1, kEndOfTime));
  const TimeRange range = model.selection.window.clip(origin + from, origin + to);
  if (range.length() <= 0) return Error{"That range is outside the trace.", kBadRequest};
  if (route == "lanes") return answer_lanes(request, model, range, answers);
  // These can read all of the trace, so they take turns, and one that nobody waits for any more is dropped.
  static std::mutex turn;
  const std::lock_guard my_turn(turn);
  if (request.is_abandoned()) return Error{"The page has moved on."};
  if (route == "summary") return answers.summary_of(range);
  if (route == "flame")
    return answers.flame(range, request.value("kind") == "off" ? ProfileKind::off_cpu : ProfileKind::on_cpu);
  const auto thread = static_cast<ThreadId>(
      TRY(number_in(request, "thread", kFirstThread, std::ssize(model.trace().threads) - 1)));
  answers.stall(TRY(model.explain(thread, range)));
  return Ok{};
}

void write_news(const Shelf::News& news, Output& out) {
  JsonWriter json(out, true);
  json.begin_object();
  json.field("generation", Count{news.generation});
  json.field("progress", Ratio{news.progress});
  json.field("live", Flag{news.live});
  json.field("ended", Flag{news.ended});
  json.field("error", text_or_none(printable(news.error)));
  json.end();
}

}  // namespace

// A name that someone else's DNS answers for could be made to lead here. The port may be that of a tunnel.
bool Site::is_our_host(std::string_view host) const {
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

bool Site::takes_ticket(std::string_view ticket) {
  return is_same_secret(ticket, ticket_) && monotonic_now() - start_ < 60 * kSecond &&
         !ticket_is_spent_.exchange(true);
}

HttpResponse Site::answer(const HttpRequest& request) {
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
    write_news(shelf_.news(), out);
  } else if (const std::shared_ptr<const Model> model =
                 shelf_.find(parse_number<std::int64_t>(request.value("generation")).value_or(1))) {
    const Result<> done = answer_route(route, request, *model, out);
    if (!done)
      return {done.error().code >= kBadRequest ? done.error().code : 500,
              printable(done.error().message) + "\n"};
  } else {
    return {410, "That part of the capture is no longer kept.\n"};
  }
  return {200, out.take(), "application/json"};
}

}  // namespace schedwhy::web
