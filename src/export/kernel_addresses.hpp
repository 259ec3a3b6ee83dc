#pragma once

#include "event/stacks.hpp"

// A single address of the kernel tells where it was loaded, which defeats KASLR until the next boot.

namespace schedwhy::exports {

// Replaces each one that is written out in hexadecimal with "[address]".
void remove_kernel_addresses(std::string& text);
// Those of the locations become 0. Functions keep their names.
void remove_kernel_addresses(StackTable& stacks);

}  // namespace schedwhy::exports
