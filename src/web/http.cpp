#include "web/http.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "base/strings.hpp"
#include "base/time.hpp"
#include "store/compression.hpp"

namespace schedwhy::web {
namespace {

constexpr std::size_t kLongestHead = 16 << 10;
constexpr std::size_t kLongestUncompressed = 2000;  // about one packet
constexpr int kMostConnections = 64;
constexpr Nanos kRequestTimeout = 5 * kSecond, kResponseTimeout = 60 * kSecond;

bool is_ready(int socket, short events, Nanos deadline) {
  pollfd waiting{socket, events, 0};
  const Nanos left = deadline - monotonic_now();
  return left > 0 && poll(&waiting, 1, static_cast<int>(left / kMillisecond) + 1) > 0;
}

bool send_response(int socket, HttpResponse response, bool may_compress, bool stays_open) {
  // A local peer gets a compressed body too, since it may be the end of an ssh tunnel.
  std::optional<std::string> packed = may_compress && response.body.size() > kLongestUncompressed
                                          ? store::gzip(response.body, 1)
                                          : std::nullopt;
  const std::string& body = packed ? *packed : response.body;
  const std::string bytes = fmt::format(
                                "HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\n{}{}Connection: "
                                "{}\r\nCache-Control: no-store\r\n"
                                "X-Content-Type-Options: nosniff\r\nX-Frame-Options: "
                                "DENY\r\nCross-Origin-Resource-Policy: same-origin\r\n"
                                "Referrer-Policy: no-referrer\r\n\r\n",
                                response.status, response.status < 400 ? "OK" : "Refused", response.type,
                                body.size(), packed ? "Content-Encoding: gzip\r\n" : "",
                                response.location.empty() ? "" : "Location: " + response.location + "\r\n",
                                stays_open ? "keep-alive" : "close") +
                            body;
  const Nanos deadline = monotonic_now() + kResponseTimeout;
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t sent =
        is_ready(socket, POLLOUT, deadline) ? send(socket, rest.data(), rest.size(), MSG_NOSIGNAL) : 0;
    if (sent == 0 || (sent < 0 && errno != EAGAIN)) return false;
    rest.remove_prefix(std::max<ssize_t>(sent, 0));
  }
  return true;
}

void serve_connection(int socket, const std::function<HttpResponse(const HttpRequest&)>& answer) {
  for (std::string bytes;;) {
    const Nanos deadline = monotonic_now() + kRequestTimeout;
    std::size_t end = 0;
    while ((end = bytes.find("\r\n\r\n")) == std::string::npos && bytes.size() <= kLongestHead) {
      std::array<char, 4096> piece{};
      const ssize_t got =
          is_ready(socket, POLLIN, deadline) ? recv(socket, piece.data(), piece.size(), 0) : 0;
      if (got <= 0) return;
      bytes.append(piece.data(), got);
    }
    std::optional<HttpRequest> request =
        end <= kLongestHead ? parse_request(std::string_view(bytes).substr(0, end)) : std::nullopt;
    if (!request) {
      send_response(socket,
                    end > kLongestHead ? HttpResponse{431, "A request may have 16 KB.\n"}
                                       : HttpResponse{400, "That is not a request without a body.\n"},
                    false, false);
      // Closing a socket that has unread bytes resets the connection, and the client may then lose the
      // response.
      shutdown(socket, SHUT_WR);
      std::array<char, 4096> piece{};
      while (is_ready(socket, POLLIN, deadline) && recv(socket, piece.data(), piece.size(), 0) > 0) continue;
      return;
    }
    bytes.erase(0, end + 4);
    request->is_abandoned = [socket] {
      pollfd peer{socket, POLLRDHUP, 0};
      return poll(&peer, 1, 0) > 0;
    };
    HttpResponse response = answer(*request);
    const bool stays_open = response.status < 400 && request->header("connection") != "close";
    if (!send_response(socket, std::move(response),
                       request->header("accept-encoding").find("gzip") != std::string_view::npos,
                       stays_open) ||
        !stays_open)
      return;
  }
}

std::string_view found_in(const std::map<std::string, std::string, std::less<>>& map, std::string_view name) {
  const auto found = map.find(name);
  return found == map.end() ? std::string_view() : found->second;
}

}  // namespace

std::string_view HttpRequest::value(std::string_view name) const { return found_in(query, name); }
std::string_view HttpRequest::header(std::string_view name) const { return found_in(headers, name); }

std::optional<HttpRequest> parse_request(std::string_view head) {
  const auto [first, rest] = split_once(head, '\n');
  const std::vector<std::string_view> words = split(trim(first), ' ');
  if (words.size() != 3 || !words[2].starts_with("HTTP/1.")) return std::nullopt;
  const auto [path, query] = split_once(words[1], '?');
  HttpRequest request{std::string(words[0]), std::string(path), {}, {}, {}};
  for (const std::string_view pair : split(query, '&')) request.query.emplace(split_once(pair, '='));
  for (const std::string_view line : split(rest, '\n')) {
    const auto [name, value] = split_once(line, ':');
    std::string lower(name);
    for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    const bool is_new = request.headers.emplace(lower, trim(value)).second;
    if (!is_new && (lower == "host" || lower == "origin" || lower == "content-length")) return std::nullopt;
  }
  if (words[2] == "HTTP/1.0") request.headers["connection"] = "close";
  const std::string_view length = request.header("content-length");
  if ((!length.empty() && length != "0") || request.headers.contains("transfer-encoding"))
    return std::nullopt;
  return request;
}

Result<Listener> Listener::open(const std::string& address, std::uint16_t port) {
  sockaddr_in four{AF_INET, htons(port), {}, {}};
  sockaddr_in6 six{AF_INET6, htons(port), 0, {}, 0};
  const bool is_four = inet_pton(AF_INET, address.c_str(), &four.sin_addr) == 1;
  if (!is_four && inet_pton(AF_INET6, address.c_str(), &six.sin6_addr) != 1)
    return Error{"'" + address + "' is not an address. Give one like 127.0.0.1, or 0.0.0.0 for all.", EINVAL};
  auto* place = is_four ? reinterpret_cast<sockaddr*>(&four) : reinterpret_cast<sockaddr*>(&six);
  socklen_t size = is_four ? sizeof four : sizeof six;
  Listener listener;
  listener.socket_ = Descriptor(socket(place->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int fd = listener.socket_.get(), yes = 1;
  if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) != 0 ||
      bind(fd, place, size) != 0 || listen(fd, kMostConnections) != 0 || getsockname(fd, place, &size) != 0) {
    if (errno == EADDRINUSE)
      return Error{fmt::format("Port {} is in use. Name another with --port, or leave that out.", port),
                   errno};
    return system_error(fmt::format("Cannot listen on {}, port {}", address, port));
  }
  listener.port_ = ntohs(is_four ? four.sin_port : six.sin6_port);
  listener.is_loopback_ =
      is_four ? ntohl(four.sin_addr.s_addr) >> 24 == 127 : IN6_IS_ADDR_LOOPBACK(&six.sin6_addr);
  return listener;
}

void Listener::serve(const std::function<HttpResponse(const HttpRequest&)>& answer) const {
  static std::atomic<int> connections = 0;
  for (;;) {
    Descriptor peer(connections < kMostConnections
                        ? accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)
                        : -1);
    if (!peer) {
      usleep(10'000);
      continue;
    }
    const int yes = 1;
    setsockopt(peer.get(), IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
    ++connections;
    try {
      std::thread([&answer, peer = std::move(peer)] {
        serve_connection(peer.get(), answer);
        --connections;
      }).detach();
    } catch (const std::system_error&) {
      --connections;
    }
  }
}

}  // namespace schedwhy::web
