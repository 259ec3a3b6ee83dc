#include "record/saving/window_saving.hpp"

#include <sys/stat.h>

#include "record/saving/trace_keeper.hpp"
#include "sys/output_file.hpp"

namespace schedwhy {
namespace {

// Whoever can have root create any file can become root. So the deputy creates only traces, and only in the
// current folder or in one that anyone may write to.
Result<std::string> check_harmless_path(const std::string& path) {
  const std::string folder = path.substr(0, path.rfind('/') + 1);
  struct stat status{};
  const bool is_open = folder.empty() || folder == "./" ||
                       (stat(folder.c_str(), &status) == 0 && (status.st_mode & S_IWOTH) != 0);
  if (is_open && path.ends_with(".schedwhy")) return path;
  return Error{"The view has given up root, and cannot write " + path +
                   ". Give a name that ends with .schedwhy, in this folder or in /tmp.",
               EACCES};
}

Result<> save_ourselves(const RecentWindow& window, const std::string& path) {
  OutputFile file = TRY(OutputFile::create(path, std::nullopt, TraceKeeper::rules("s")));
  if (const Result<> written = window.write_to(file.fd()); !written)
    return Error{"Cannot write " + path + ": " + written.error().message + "."};
  return file.publish();
}

}  // namespace

Result<SaveWindow> prepare_window_saving() {
  if (!needs_deputies()) return SaveWindow(save_ourselves);
  const auto keeper = std::make_shared<TraceKeeper>(TRY(TraceKeeper::prepare(check_harmless_path, "s")));
  // Without sudo we become the user nobody. A trace of that user's would be open to every service that runs
  // as nobody, so the deputy then creates all files.
  const bool runs_as_owner = sudo_user().has_value();
  return SaveWindow([=](const RecentWindow& window, const std::string& path) -> Result<> {
    if (runs_as_owner) {
      if (Result<> saved = save_ourselves(window, path); saved || saved.error().code != EACCES) return saved;
    }
    TRY(keeper->save(window, path));
    return Ok{};
  });
}

}  // namespace schedwhy
