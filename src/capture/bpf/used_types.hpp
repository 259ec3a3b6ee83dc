#pragma once

#include "base/result.hpp"

struct btf;

namespace schedwhy {

// Writes a BTF file with only those types of the kernel that our programs can refer to. libbpf searches all
// types once for each of ours, which takes longer with the kernel's whole file than any other step of a
// start. What a pointer points to is left out, since a relocation never follows one.
Result<> write_used_types(const btf& ours, const char* kernel_path, int fd);

}  // namespace schedwhy
