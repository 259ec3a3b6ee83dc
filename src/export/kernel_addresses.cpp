#include "export/kernel_addresses.hpp"

#include <strings.h>

namespace schedwhy::exports {
namespace {

// The lowest address at which a 32-bit kernel can start. An offset in a file is hardly ever this large.
constexpr std::uint64_t kLowestKernelAddress = 0x4000'0000;

bool may_be_kernel_address(const StackTable& stacks, LocationId id) {
  const auto [module, offset] = stacks.locations[id];
  const bool in_upper_half = offset >> 63 != 0;
  if (module == 0 || stacks.modules[module].kernel || in_upper_half) return true;
  // Text from a 32-bit machine does not say which modules are the kernel's. So a high address counts as the
  // kernel's if it has a function name, since the name is enough to show.
  return offset >= kLowestKernelAddress && !stacks.frames_of(id).empty();
}

}  // namespace

void remove_kernel_addresses(std::string& text) {
  constexpr std::string_view kHexDigits = "0123456789abcdefABCDEF", kInstead = "[address]";
  constexpr std::size_t kDigitsOfAddress = 16;
  std::string kept;
  std::size_t copied = 0;
  for (std::size_t at = 0; (at = text.find_first_of(kHexDigits, at)) != std::string::npos;) {
    const std::size_t end = std::min(text.find_first_not_of(kHexDigits, at), text.size());
    if (end - at == kDigitsOfAddress && strncasecmp(&text[at], "ffff", 4) == 0) {
      const bool has_prefix = std::string_view(text).substr(copied, at - copied).ends_with("0x");
      kept.append(text, copied, at - copied - (has_prefix ? 2 : 0)).append(kInstead);
      copied = end;
    }
    at = end;
  }
  if (copied > 0) text = kept + text.substr(copied);
}

void remove_kernel_addresses(StackTable& stacks) {
  for (LocationId id = 0; id < stacks.locations.size(); ++id) {
    if (may_be_kernel_address(stacks, id)) stacks.locations[id].offset = 0;
  }
  for (std::string& text : stacks.texts) remove_kernel_addresses(text);
}

}  // namespace schedwhy::exports
