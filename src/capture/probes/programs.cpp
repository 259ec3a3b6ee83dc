#include "capture/probes/programs.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/nearest_names.hpp"
#include "base/strings.hpp"
#include "sys/memory_maps.hpp"
#include "sys/process.hpp"

namespace schedwhy {
namespace {

Binary share(ElfFile file) { return std::make_shared<const ElfFile>(std::move(file)); }

// Searches PATH as execvp does.
std::optional<std::string> find_in_path(const std::string& name) {
  if (name.find('/') != std::string::npos) return name;
  const char* path = getenv("PATH");
  for (const std::string_view folder : split(path != nullptr ? path : "/bin:/usr/bin", ':')) {
    const std::string file = fmt::format("{}/{}", folder, name);
    std::error_code ignored;
    if (access(file.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(file, ignored)) return file;
  }
  return std::nullopt;
}

bool is_called(const ElfFile& file, const std::string& name) {
  if (name.find('/') != std::string::npos) return file.path() == name;
  const auto fits = [&](std::string_view full) {
    return full == name || full.starts_with(name + ".so") ||
           (name.find(".so") != std::string::npos && full.starts_with(name + "."));
  };
  return fits(file.base_name()) || fits(file.linkage().soname);
}

}  // namespace

Programs::Programs(const std::vector<std::uint32_t>& pids, const std::vector<std::uint32_t>& descendants,
                   const std::vector<std::string>& command) {
  for (const std::uint32_t pid : pids) {
    if (const Result<> added = add_process(pid); !added) unreadable_ = added.error();
  }
  for (const std::uint32_t pid : descendants) (void)add_process(pid);
  if (!pids.empty() || command.empty()) return;
  command_ = command;
  add_command();
}

Result<> Programs::add_process(std::uint32_t pid) {
  const std::string folder = proc_folder_of(pid);
  const std::string root = folder + "/root";
  std::error_code failure;
  const std::string path = std::filesystem::read_symlink(folder + "/exe", failure);
  Result<ElfFile> program = ElfFile::open_at(folder + "/exe", path, root);
  if (failure || !program) {
    const int code = failure ? failure.value() : program.error().code;
    Error error = system_error(fmt::format("Cannot read the program of process {}", pid), code);
    if (code == EACCES) error.message += " Use sudo.";
    return error;
  }
  std::vector<Binary> files{share(std::move(*program))};
  std::set<std::string> seen;
  for (const FileMapping& mapping : file_mappings_of(pid)) {
    if (!mapping.executable || !seen.insert(mapping.path).second) continue;
    // Only root can follow map_files, but it leads even to a library that has been replaced since.
    Result<ElfFile> file = ElfFile::open_at(
        fmt::format("{}/map_files/{:x}-{:x}", folder, mapping.start, mapping.end), mapping.path, root);
    if (!file && !mapping.deleted) file = ElfFile::open(mapping.path, root);
    if (file && file->id() != files.front()->id()) files.push_back(share(std::move(*file)));
  }
  // Processes share most of their libraries. Each open file holds a descriptor, so reuse the ones that are
  // open.
  for (Binary& file : files) {
    for (const std::vector<Binary>& earlier : targets_) {
      const auto same =
          std::ranges::find(earlier, file->id(), [](const Binary& other) { return other->id(); });
      if (same != earlier.end()) file = *same;
    }
  }
  // The workers of a service all run the same files, which need to be searched only once.
  if (std::ranges::count(targets_, files) == 0) targets_.push_back(std::move(files));
  return Ok{};
}

void Programs::add_command() {
  const std::optional<std::string> path = find_in_path(command_.front());
  if (!path) {
    unreadable_ = Error{
        "Cannot find the command '" + command_.front() + "': check the name, or give its path.", ENOENT};
    return;
  }
  Result<ElfFile> program = ElfFile::open(real_path(*path));
  if (!program) {
    unreadable_ = program.error();
    if (unreadable_->code == ENOEXEC)
      unreadable_->message +=
          " For a script, put the program that it runs before the name, as in ./game:NAME.";
    return;
  }
  std::vector<Binary>& files = targets_.emplace_back(1, share(std::move(*program)));
  for (ElfFile& library : search_.libraries_of(*files.front())) files.push_back(share(std::move(library)));
}

Result<std::vector<std::vector<Binary>>> Programs::all() const {
  if (unreadable_) return *unreadable_;
  if (targets_.empty()) {
    return Error{
        "Without a command or -p there is no program to look in: put its path before the name, as in "
        "./game:NAME.",
        EINVAL};
  }
  return targets_;
}

Result<std::vector<Binary>> Programs::named(const std::string& name) const {
  std::vector<Binary> found;
  for (const std::vector<Binary>& files : targets_) {
    const auto file = std::ranges::find_if(files, [&](const Binary& one) { return is_called(*one, name); });
    if (file != files.end()) found.push_back(*file);
  }
  if (found.empty()) found.push_back(TRY(find_elsewhere(name)));
  return found;
}

// Finds a file that no target has mapped yet: one that a wrapper is going to run, or that a program will load
// later.
Result<Binary> Programs::find_elsewhere(const std::string& name) const {
  if (name.find('/') != std::string::npos) return share(TRY(ElfFile::open(real_path(name))));
  std::vector<std::string> paths;
  for (const std::string& word : command_) {
    if (word.ends_with("/" + name)) paths.push_back(word);
  }
  if (const std::optional<std::string> path = find_in_path(name)) paths.push_back(*path);
  paths.push_back(name);
  for (const std::string& path : paths) {
    if (Result<ElfFile> file = ElfFile::open(real_path(path))) return share(std::move(*file));
  }
  if (std::optional<ElfFile> library = search_.find(name, targets_.empty() ? nullptr : targets_[0][0].get()))
    return share(std::move(*library));

  std::vector<std::string> known;
  for (const std::vector<Binary>& files : targets_) {
    for (const Binary& file : files) known.emplace_back(file->base_name());
  }
  return Error{"Cannot find a program or library named '" + name + "': give its path." +
                   did_you_mean(nearest_names(name, known)),
               ENOENT};
}

}  // namespace schedwhy
