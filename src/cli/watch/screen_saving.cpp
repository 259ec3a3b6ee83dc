#include "cli/watch/screen_saving.hpp"

#include <sys/stat.h>

#include "cli/live/trace_keeper.hpp"
#include "sys/output_file.hpp"

namespace schedwhy::cli {
namespace {

// To create any file as root is to be root.
Result<std::string> harmless_path(const std::string& wish) {
  const std::string folder = wish.substr(0, wish.rfind('/') + 1);
  struct stat status {};
  const bool is_open = folder.empty() || folder == "./" ||
                       (stat(folder.c_str(), &status) == 0 && (status.st_mode & S_IWOTH) != 0);
  if (is_open && wish.ends_with(".schedwhy")) return wish;
  return Error{"The view has given up root, and cannot write " + wish +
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

Result<tui::SavableCapture::Saving> prepare_saving() {
  if (!needs_deputies()) return tui::SavableCapture::Saving(save_ourselves);
  const auto keeper = std::make_shared<TraceKeeper>(TRY(TraceKeeper::prepare(harmless_path, "s")));
  // A trace that belonged to nobody would be open to every service that runs as that user.
  const bool become_its_owner = sudo_user().has_value();
  return tui::SavableCapture::Saving([=](const RecentWindow& window, const std::string& path) -> Result<> {
    if (become_its_owner) {
      if (Result<> saved = save_ourselves(window, path); saved || saved.error().code != EACCES) return saved;
    }
    TRY(keeper->save(window, path));
    return Ok{};
  });
}

}  // namespace schedwhy::cli
