#pragma once

#include "cli/command.hpp"
#include "render/output.hpp"

namespace schedwhy::cli {

constexpr std::string_view kWhatItDoes =
    "schedwhy says when each thread of a program was not running, and why.";
Examples first_examples();

// "-o, --output FILE"
std::string form_of(const Option& option);
std::string meaning_of(const Option& option);

void write_overview(Output& out);
void write_help(Output& out, std::string_view name, const Interface& interface);

}  // namespace schedwhy::cli
