#pragma once

#include <atomic>

#include "web/http.hpp"
#include "web/model_provider.hpp"

namespace schedwhy::web {

// The routes, and who may use them. docs/viewer.md lists them.
class Routes {
 public:
  Routes(ModelProvider& models, bool is_loopback, std::string token, std::string ticket)
      : models_(models), is_loopback_(is_loopback), token_(std::move(token)), ticket_(std::move(ticket)) {}

  // It may be called from any thread.
  HttpResponse answer(const HttpRequest& request);

 private:
  bool is_our_host(std::string_view host) const;
  bool takes_ticket(std::string_view ticket);

  ModelProvider& models_;
  bool is_loopback_;
  std::string token_;
  // The browser that we start gets this ticket instead of the token. Any user can read the browser's command
  // line, so the ticket works only once.
  std::string ticket_;
  std::atomic<bool> ticket_is_spent_ = false;
  Nanos start_ = monotonic_now();
};

}  // namespace schedwhy::web
