#pragma once

#include <cstddef>

namespace schedwhy {

// Raises our soft limit on open files to the hard one, and returns it.
std::size_t raise_descriptor_limit();

// For a child, before exec: a program that uses select() breaks above the limit that it expects.
void restore_descriptor_limit();

}  // namespace schedwhy
