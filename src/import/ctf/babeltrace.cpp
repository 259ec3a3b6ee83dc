#if __has_include(<babeltrace2/babeltrace.h>)

#include "import/ctf/babeltrace.hpp"

#include <dlfcn.h>

#include "import/system_libraries.hpp"

namespace schedwhy::imports {

Result<Babeltrace> Babeltrace::load() {
  const Error missing{
      "Reading CTF needs libbabeltrace2 and its ctf plugin: sudo apt install libbabeltrace2-0"};
  if (!can_load_system_libraries())
    return Error{"The static binary cannot read CTF. Use the Debian package, or build from source."};
  void* library = dlopen("libbabeltrace2.so.0", RTLD_NOW | RTLD_GLOBAL);
  if (library == nullptr) return missing;
  Babeltrace bt;
  bool whole = true;
#define SCHEDWHY_FIND(name)                                                   \
  bt.name = reinterpret_cast<decltype(bt.name)>(dlsym(library, "bt_" #name)); \
  whole = whole && bt.name != nullptr;
  SCHEDWHY_BABELTRACE_FUNCTIONS(SCHEDWHY_FIND)
#undef SCHEDWHY_FIND
  // Search only the system's plugin folder, since this may be running under sudo.
  const bt_plugin* plugin = nullptr;
  if (!whole || bt.plugin_find("ctf", BT_FALSE, BT_FALSE, BT_TRUE, BT_TRUE, BT_FALSE, &plugin) !=
                    BT_PLUGIN_FIND_STATUS_OK)
    return missing;
  bt.ctf_files = bt.plugin_borrow_source_component_class_by_name_const(plugin, "fs");
  if (bt.ctf_files == nullptr) return missing;
  return bt;
}

std::string Babeltrace::take_error() const {
  const bt_error* error = current_thread_take_error();
  if (error == nullptr) return "no reason given";
  std::string message =
      error_get_cause_count(error) > 0 ? error_cause_get_message(error_borrow_cause_by_index(error, 0)) : "";
  error_release(error);
  return message;
}

}  // namespace schedwhy::imports

#endif
