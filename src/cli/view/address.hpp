#pragma once

#include "cli/command.hpp"
#include "web/http.hpp"

namespace schedwhy::cli {

// Where the viewer listens, and how the user gets there.
struct ViewAddress {
  static Result<ViewAddress> open(const Argument& listen, const Argument& port);

  // Prints the address, and opens a browser where there is a screen. Otherwise it says how to make a tunnel.
  void announce(bool may_open_browser) const;

  web::Listener listener;
  std::string host;
  std::string token;
  std::string ticket;
};

}  // namespace schedwhy::cli
