#include "cli/view/address.hpp"

#include <fmt/core.h>
#include <pwd.h>
#include <unistd.h>

#include "base/strings.hpp"
#include "record/session/detached.hpp"
#include "sys/privileges.hpp"
#include "sys/random_token.hpp"

namespace schedwhy::cli {
namespace {

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string own_host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string tunnel_command(std::uint16_t port) {
  // SSH_CONNECTION holds the client's address and port, and then ours.
  const std::vector<std::string_view> ends = split(variable("SSH_CONNECTION"), ' ');
  const passwd* own = getpwuid(getuid());
  const std::string user = sudo_user() ? sudo_user()->name : own != nullptr ? own->pw_name : "";
  return fmt::format("ssh -N -L {0}:127.0.0.1:{0} {1}{2}{3}", port,
                     ends.size() == 4 && ends[3] != "22" ? fmt::format("-p {} ", ends[3]) : "",
                     user.empty() ? "" : user + "@",
                     ends.size() == 4 ? std::string(ends[2]) : own_host_name());
}

}  // namespace

Result<ViewAddress> ViewAddress::open(const Argument& listen, const Argument& port) {
  // The port is the same each time if it is free, so that an ssh tunnel keeps working.
  constexpr std::uint16_t kUsualPort = 7341;
  const std::optional<std::uint16_t> number = port ? parse_number<std::uint16_t>(*port) : kUsualPort;
  if (!number)
    return usage_error("--port: '" + *port + "' is not a port. Give a number up to 65535, or 0 for any.");
  const std::string address = listen.value_or("localhost") == "localhost" ? "127.0.0.1" : *listen;
  Result<web::Listener> listener = web::Listener::open(address, *number);
  if (!listener && !port && listener.error().code == EADDRINUSE) listener = web::Listener::open(address, 0);
  if (!listener && listener.error().code == EINVAL)
    return usage_error("--listen: " + listener.error().message);
  const std::string host = address == "0.0.0.0" || address == "::"  ? own_host_name()
                           : address.find(':') != std::string::npos ? "[" + address + "]"
                                                                    : address;
  return ViewAddress{TRY(std::move(listener)), host, random_token(), random_token()};
}

void ViewAddress::announce(bool may_open_browser) const {
  const std::string start = fmt::format("http://{}:{}/", host, listener.port());
  (void)write_all(STDOUT_FILENO, start + "?token=" + token + "\n");
  const bool has_screen = variable("SSH_CONNECTION").empty() &&
                          !(variable("DISPLAY").empty() && variable("WAYLAND_DISPLAY").empty());
  if (!listener.is_loopback())
    say("warning: the network can see this server's traffic, and with it the token. An ssh tunnel is safer.");
  if (may_open_browser && (has_screen || !variable("BROWSER").empty())) {
    start_detached(std::string(variable("BROWSER").empty() ? "xdg-open" : variable("BROWSER")),
                   start + "?ticket=" + ticket);
    say("Opening that address in your browser. Ctrl-C stops.");
    return;
  }
  say("Open that address in a browser. Ctrl-C stops.");
  if (listener.is_loopback() && !has_screen)
    say("From another machine, first run there: " + tunnel_command(listener.port()));
}

}  // namespace schedwhy::cli
