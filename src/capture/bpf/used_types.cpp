#include "capture/bpf/used_types.hpp"

#include <bpf/btf.h>

#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "base/c_handle.hpp"
#include "base/descriptor.hpp"

namespace schedwhy {
namespace {

// libbpf matches types by their names without a suffix such as "___older". Empty for a type that it would not
// look up.
std::string_view matched_name(const btf& types, std::uint32_t id) {
  const btf_type* type = btf__type_by_id(&types, id);
  if (!btf_is_composite(type) && !btf_is_any_enum(type) && !btf_is_typedef(type)) return {};
  const std::string_view name = btf__name_by_offset(&types, type->name_off);
  return name.substr(0, name.rfind("___"));
}

// Copies types, with all that they contain.
class TypeCopier {
 public:
  TypeCopier(const btf& from, btf& to) : from_(from), to_(to) {}

  bool has_failed() const { return has_failed_; }

  // Returns the id of the copy. The depth of the recursion is that to which the kernel nests its structs.
  std::uint32_t copy(std::uint32_t id) {  // NOLINT(misc-no-recursion)
    if (id == 0) return 0;
    if (const auto known = copies_.find(id); known != copies_.end()) return known->second;
    const btf_type* type = btf__type_by_id(&from_, id);
    const int added = type != nullptr ? btf__add_type(&to_, &from_, type) : -1;
    has_failed_ |= added <= 0;
    if (has_failed_) return 0;
    copies_[id] = added;
    // A copy moves in memory whenever another is added, so it is looked up after each.
    const auto own = [&] { return const_cast<btf_type*>(btf__type_by_id(&to_, added)); };
    if (btf_is_composite(type)) {
      for (int i = 0; i < btf_vlen(type); ++i) {
        const std::uint32_t member = copy(btf_members(type)[i].type);
        btf_members(own())[i].type = member;
      }
    } else if (btf_is_array(type)) {
      const struct btf_array array{copy(btf_array(type)->type), copy(btf_array(type)->index_type),
                                   btf_array(type)->nelems};
      *btf_array(own()) = array;
    } else if (btf_is_ptr(type) || btf_is_mod(type) || btf_is_typedef(type)) {
      const std::uint32_t target = btf_is_ptr(type) || is_function(type->type) ? 0 : copy(type->type);
      own()->type = target;
    }
    return added;
  }

 private:
  bool is_function(std::uint32_t id) const {
    const btf_type* type = btf__type_by_id(&from_, id);
    return type != nullptr && btf_is_func_proto(type);
  }

  const btf& from_;
  btf& to_;
  std::unordered_map<std::uint32_t, std::uint32_t> copies_;
  bool has_failed_ = false;
};

}  // namespace

Result<> write_used_types(const btf& ours, const char* kernel_path, int fd) {
  const CHandle<btf, btf__free> kernel(btf__parse_raw(kernel_path));
  const CHandle<btf, btf__free> used(btf__new_empty());
  if (!kernel || !used) return system_error("Cannot read the kernel's types");
  std::unordered_set<std::string_view> names;
  for (std::uint32_t id = 1; id < btf__type_cnt(&ours); ++id) names.insert(matched_name(ours, id));

  TypeCopier copier(*kernel, *used);
  for (std::uint32_t id = 1, end = btf__type_cnt(kernel.get()); id < end; ++id) {
    if (const std::string_view name = matched_name(*kernel, id); !name.empty() && names.contains(name))
      copier.copy(id);
  }
  std::uint32_t size = 0;
  const void* bytes = copier.has_failed() ? nullptr : btf__raw_data(used.get(), &size);
  if (bytes == nullptr) return system_error("Cannot copy the kernel's types");
  return write_all(fd, {static_cast<const char*>(bytes), size});
}

}  // namespace schedwhy
