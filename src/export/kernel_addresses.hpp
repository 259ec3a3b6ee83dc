#pragma once

#include "event/stacks.hpp"

// A single address of the kernel tells where it was loaded, which defeats KASLR until the next boot.

namespace schedwhy::exports {

// Replaces each hexadecimal kernel address in the text with "[address]".
void remove_kernel_addresses(std::string& text);
// Sets the kernel addresses of the stacks' locations to 0. Functions keep their names.
void remove_kernel_addresses(StackTable& stacks);

}  // namespace schedwhy::exports
