#pragma once

#include <cstddef>

namespace schedwhy {

// Raises the soft limit on open files to the hard one, and lets `descriptor_budget` use all of it. Only our
// own programs may call this, and not the library.
void raise_descriptor_limit();

// How many open files a source may plan on. Inside someone else's program, that is half of its limit.
std::size_t descriptor_budget();

// A reader of /proc keeps files open to read them faster. Each holds a page of kernel memory, so there is an
// upper limit.
constexpr std::size_t kMostOpenProcFiles = 16384;
// Such a reader leaves this much of the budget to the rest of the program.
constexpr std::size_t kReservedDescriptors = 64;

// Call this in a child before exec. A program that uses select() breaks if it gets descriptors above the
// limit that it expects.
void restore_descriptor_limit();

}  // namespace schedwhy
