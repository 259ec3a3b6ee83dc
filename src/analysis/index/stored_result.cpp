#include "analysis/index/stored_result.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include "analysis/index/rules.hpp"

namespace schedwhy {

void code(Coder& coder, Selection& selection) {
  coder.all(selection, selection.threads, selection.cpus, selection.window, selection.every_thread,
            selection.named);
}

std::string key_of_result(std::string_view pass, std::string_view arguments) {
  return index_key(fmt::format("{} {:016x}", pass, XXH3_64bits(arguments.data(), arguments.size())));
}

}  // namespace schedwhy
