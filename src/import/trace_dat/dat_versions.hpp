#pragma once

#include "import/trace_dat/dat_layout.hpp"

namespace schedwhy::imports {

// Both continue after the page size in the file's header, and read as much as the file has.
void read_dat_version_6(FileWindow& file, ByteReader bytes, DatLayout& layout);
Result<> read_dat_version_7(FileWindow& file, ByteReader bytes, DatLayout& layout);

// Version 7 lists a buffer's cores after its pages, so a file that was cut has to be searched for them.
// `start` and `end` are those of the content of the buffer's section.
void infer_dat_cores(FileWindow& file, std::uint64_t start, std::uint64_t end, const DatLayout& layout,
                     DatBuffer& buffer);

}  // namespace schedwhy::imports
