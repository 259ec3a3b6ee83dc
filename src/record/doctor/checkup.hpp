#pragma once

#include "query/doctor/checkup.hpp"

namespace schedwhy {

// Reads the machine's settings, and tries to open each source. It changes nothing.
Checkup check_machine();

}  // namespace schedwhy
