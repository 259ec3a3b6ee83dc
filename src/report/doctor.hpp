#pragma once

#include <optional>

#include "query/doctor/checkup.hpp"
#include "query/doctor/self_test.hpp"
#include "render/output.hpp"

namespace schedwhy {

void write_checkup_text(Output& out, const Checkup& machine, const std::optional<SelfTest>& test);
void write_checkup_json(Output& out, const Checkup& machine, const std::optional<SelfTest>& test);

}  // namespace schedwhy
