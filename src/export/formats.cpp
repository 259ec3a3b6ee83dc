#include "export/formats.hpp"

namespace schedwhy::exports {

std::span<const Format> formats() {
  using enum Format::Holds;
  static constexpr Format kFormats[] = {
      {"folded", stacks, false, write_folded},
      {"pprof", stacks, true, write_pprof},
  };
  return kFormats;
}

}  // namespace schedwhy::exports
