#pragma once

#include <string>

namespace schedwhy::test {

// The body of the answer to a GET from a server on 127.0.0.1. Throws unless the status is 200.
std::string http_get(int port, const std::string& target);

}  // namespace schedwhy::test
