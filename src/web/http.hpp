#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "base/descriptor.hpp"

// A minimal HTTP/1.1 server, with just what a read-only page needs.

namespace schedwhy::web {

struct HttpRequest {
  std::string method;
  std::string path;
  std::map<std::string, std::string, std::less<>> query;    // not decoded: our values need no escapes
  std::map<std::string, std::string, std::less<>> headers;  // by their names in lower case
  std::function<bool()> is_abandoned;

  std::string_view value(std::string_view name) const;
  std::string_view header(std::string_view name) const;
};

struct HttpResponse {
  int status = 200;
  std::string body;
  std::string_view type = "text/plain; charset=utf-8";
  std::string location = {};
};

// Parses the request line and the headers. Returns nothing if they are malformed.
std::optional<HttpRequest> parse_request(std::string_view head);

class Listener {
 public:
  // The address must be numeric. Port 0 picks any free port.
  static Result<Listener> open(const std::string& address, std::uint16_t port);

  std::uint16_t port() const { return port_; }
  bool is_loopback() const { return is_loopback_; }
  void close() { socket_.reset(); }
  // Answers each connection on a thread of its own, for ever.
  [[noreturn]] void serve(const std::function<HttpResponse(const HttpRequest&)>& answer) const;

 private:
  Descriptor socket_;
  std::uint16_t port_ = 0;
  bool is_loopback_ = false;
};

}  // namespace schedwhy::web
