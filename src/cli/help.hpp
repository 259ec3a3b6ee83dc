#pragma once

#include <span>

#include "cli/command.hpp"
#include "render/output.hpp"

namespace schedwhy::cli {

void write_overview(Output& out, std::span<const CommandEntry> commands);
void write_help(Output& out, std::string_view name, const Interface& interface);

}  // namespace schedwhy::cli
