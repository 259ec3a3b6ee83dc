#include "support/http.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

#include <cstdint>
#include <stdexcept>

#include "base/descriptor.hpp"

namespace schedwhy::test {

std::string http_get(int port, const std::string& target) {
  const Descriptor connection(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in address{.sin_family = AF_INET,
                            .sin_port = htons(static_cast<std::uint16_t>(port)),
                            .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const std::string request = "GET " + target + " HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n\r\n";
  std::string answer;
  if (connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      send(connection.get(), request.data(), request.size(), MSG_NOSIGNAL) != std::ssize(request) ||
      !read_to_end(connection.get(), answer) || !answer.starts_with("HTTP/1.1 200"))
    throw std::runtime_error("GET " + target + " failed: " + answer);
  return answer.substr(answer.find("\r\n\r\n") + 4);
}

}  // namespace schedwhy::test
