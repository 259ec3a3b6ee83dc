#pragma once

#include <algorithm>
#include <memory>
#include <memory_resource>
#include <string_view>
#include <vector>

namespace schedwhy::api {

// Holds the C structs of one answer, which point to each other and are freed together.
class Arena {
 public:
  template <class T>
  const T* keep(T value) {
    static_assert(std::is_trivially_destructible_v<T>);
    value.size = sizeof value;
    return allocator().new_object<T>(value);
  }

  const char* text(std::string_view bytes) {
    char* copy = allocator().allocate_object<char>(bytes.size() + 1);
    copy[bytes.copy(copy, bytes.size())] = '\0';
    return copy;
  }

  // A list holds pointers, so that its items can grow in a later version.
  // It is never null, even if it is empty.
  template <class T>
  const T* const* list(const std::vector<const T*>& items) {
    const T** copy = allocator().allocate_object<const T*>(std::max<std::size_t>(items.size(), 1));
    std::ranges::copy(items, copy);
    return copy;
  }

 private:
  std::pmr::polymorphic_allocator<> allocator() { return &memory_; }

  std::pmr::monotonic_buffer_resource memory_{std::pmr::new_delete_resource()};
};

// The C struct that the caller gets, with all that it points to.
template <class Root>
struct Answer : Root {
  Answer() : Root{} { this->size = sizeof(Root); }
  static void free(const Root* root) { delete static_cast<const Answer*>(root); }

  Arena arena;
};

}  // namespace schedwhy::api
