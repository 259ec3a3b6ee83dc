#pragma once

#include <cstddef>

namespace schedwhy {

// For a program of our own: raises the soft limit on open files to the hard one, and claims all of it.
void raise_descriptor_limit();

// How many open files a source may plan on. Inside someone else's program, half of its limit.
std::size_t descriptor_budget();

// For a child, before exec: a program that uses select() breaks above the limit that it expects.
void restore_descriptor_limit();

}  // namespace schedwhy
