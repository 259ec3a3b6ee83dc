#pragma once

#include <memory>
#include <mutex>

#include "web/http.hpp"
#include "web/model.hpp"
#include "web/page.hpp"

namespace schedwhy::web {

// Where the page's trace comes from. A live capture has a new one now and then, each with a higher number.
class Shelf {
 public:
  struct News {
    std::int64_t generation = 0;  // 0 until there is a trace
    double progress = 0;
    bool live = false;
    bool ended = false;
    std::string error = {};
  };

  virtual ~Shelf() = default;
  virtual News news() = 0;
  // Null for one that has been dropped.
  virtual std::shared_ptr<const Model> find(std::int64_t generation) = 0;
};

// The routes, and who may use them. docs/viewer.md lists them.
class Site {
 public:
  Site(Shelf& shelf, bool is_loopback, std::string token, std::string ticket)
      : shelf_(shelf), is_loopback_(is_loopback), token_(std::move(token)), ticket_(std::move(ticket)) {}

  // On any thread.
  HttpResponse answer(const HttpRequest& request);

 private:
  bool is_our_host(std::string_view host) const;
  bool takes_ticket(std::string_view ticket);

  Shelf& shelf_;
  bool is_loopback_;
  std::string token_;
  // For the browser that we start. Any user can read its command line, so this works once.
  std::string ticket_;
  std::atomic<bool> ticket_is_spent_ = false;
  Nanos start_ = monotonic_now();
};

}  // namespace schedwhy::web
