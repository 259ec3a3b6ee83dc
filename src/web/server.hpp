#pragma once

#include "web/http.hpp"
#include "web/model_provider.hpp"

namespace schedwhy::web {

// Serves the page on a thread of its own, which never ends. `listener` and `models` must therefore live until
// the process does, which has to leave through _exit.
void start_server(const Listener& listener, ModelProvider& models, const std::string& token,
                  const std::string& ticket);

}  // namespace schedwhy::web
