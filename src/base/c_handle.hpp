#pragma once

#include <memory>

namespace schedwhy {

template <auto Release>
struct ReleaseWith {
  template <class T>
  void operator()(T* handle) const {
    Release(handle);
  }
};

// Owns a C library's object: CHandle<ZSTD_CCtx, ZSTD_freeCCtx>.
template <class T, auto Release>
using CHandle = std::unique_ptr<T, ReleaseWith<Release>>;

}  // namespace schedwhy
