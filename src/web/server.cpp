#include "web/server.hpp"

#include <thread>

#include "web/routes.hpp"

namespace schedwhy::web {

void start_server(const Listener& listener, ModelProvider& models, const std::string& token,
                  const std::string& ticket) {
  std::thread([&listener, &models, token, ticket] {
    Routes routes(models, listener.is_loopback(), token, ticket);
    listener.serve([&routes](const HttpRequest& request) { return routes.answer(request); });
  }).detach();
}

}  // namespace schedwhy::web
