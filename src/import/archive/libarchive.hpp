#pragma once

#include <archive.h>
#include <archive_entry.h>

#include "base/result.hpp"

// clang-format off
#define SCHEDWHY_LIBARCHIVE_FUNCTIONS(EACH) \
  EACH(entry_filetype) EACH(entry_pathname) EACH(error_string) EACH(format) EACH(read_data) EACH(read_free) \
  EACH(read_new) EACH(read_next_header) EACH(read_open) EACH(read_support_filter_bzip2) \
  EACH(read_support_filter_lz4) EACH(read_support_filter_xz) EACH(read_support_format_raw) \
  EACH(read_support_format_tar) EACH(read_support_format_zip_streamable)
// clang-format on

namespace schedwhy::imports {

// libarchive, loaded when a file needs it. It brings libxml2 and ICU, which would slow the start of every
// command.
struct Libarchive {
  // The error's message says what is missing, and is written to end the caller's sentence.
  static Result<Libarchive> load();

// NOLINTNEXTLINE(bugprone-macro-parentheses): a name
#define SCHEDWHY_DECLARE(name) decltype(&archive_##name) name = nullptr;
  SCHEDWHY_LIBARCHIVE_FUNCTIONS(SCHEDWHY_DECLARE)
#undef SCHEDWHY_DECLARE
};

}  // namespace schedwhy::imports
