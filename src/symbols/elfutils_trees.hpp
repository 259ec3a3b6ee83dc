#pragma once

#include <elfutils/version.h>
#include <search.h>

// The static archives of elfutils 0.192, which Debian 13 has, call six functions that they lack, so no static
// program links. Each takes a struct that starts with the root of a tsearch tree. Its lock is not needed,
// since no two of our threads share a handle. Only elf_file.cpp includes this, which every user of elfutils
// links.

#if _ELFUTILS_VERSION == 192
// NOLINTBEGIN(misc-definitions-in-headers)
extern "C" {

using TreeOrder = int (*)(const void*, const void*);

[[gnu::weak]] void eu_search_tree_init(void** root) { *root = nullptr; }
[[gnu::weak]] void* eu_tsearch(const void* key, void** root, TreeOrder order) {
  return tsearch(key, root, order);
}
[[gnu::weak]] void* eu_tfind(const void* key, void** root, TreeOrder order) {
  return tfind(key, root, order);
}
[[gnu::weak]] void* eu_tdelete(const void* key, void** root, TreeOrder order) {
  return tdelete(key, root, order);
}
[[gnu::weak]] void eu_tdestroy(void** root, void (*free_key)(void*)) {
  tdestroy(*root, free_key);
  *root = nullptr;
}
[[gnu::weak]] void eu_search_tree_fini(void** root, void (*free_key)(void*)) { eu_tdestroy(root, free_key); }
}
// NOLINTEND(misc-definitions-in-headers)
#endif
