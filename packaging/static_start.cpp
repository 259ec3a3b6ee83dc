#include <nss.h>

#include <initializer_list>

namespace {

// A static program that loads the name service modules of another C library crashes.
[[gnu::constructor]] void look_up_names_in_files_only() {
  for (const char* database : {"passwd", "group", "initgroups"}) __nss_configure_lookup(database, "files");
}

}  // namespace
