#include "base/result.hpp"

#include <system_error>

namespace schedwhy {

Error system_error(std::string_view what, int code) {
  return {std::string(what) + ": " + std::generic_category().message(code) + ".", code};
}

}  // namespace schedwhy
