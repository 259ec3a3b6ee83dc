#include "sys/random_token.hpp"

#include <fmt/core.h>
#include <sys/random.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdlib>

namespace schedwhy {

std::string random_token() {
  std::array<std::uint64_t, 2> bits{};
  while (getrandom(bits.data(), sizeof bits, 0) != sizeof bits) {
    // Every supported kernel has the call, and no weaker source would be safe.
    if (errno != EINTR) std::abort();
  }
  return fmt::format("{:016x}{:016x}", bits[0], bits[1]);
}

}  // namespace schedwhy
