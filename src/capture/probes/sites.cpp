#include "capture/probes/sites.hpp"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>

#include "base/nearest_names.hpp"
#include "base/strings.hpp"
#include "symbols/function_search.hpp"
#include "symbols/usdt.hpp"
#include "sys/privileges.hpp"
#include "sys/worker.hpp"

namespace schedwhy {
namespace {

// Each site is an event on every core, and the kernel takes tens of milliseconds to remove one.
constexpr std::size_t kMostSites = 64;
// The most names that one message lists.
constexpr std::size_t kMostListed = 6;

// The files to search. They are all opened beforehand, because the search runs as the user nobody.
struct SearchFiles {
  explicit SearchFiles(std::vector<std::vector<Binary>> files_of_targets)
      : targets(std::move(files_of_targets)) {
    for (const std::vector<Binary>& files : targets) {
      for (const Binary& file : files) {
        if (!debug_files.contains(file.get())) debug_files.emplace(file.get(), find_debug_file(*file));
      }
    }
  }

  SymbolTable symbols_of(const ElfFile& file) const {
    const std::optional<ElfFile>& debug = debug_files.at(&file);
    return {file, debug ? &*debug : nullptr};
  }

  std::vector<std::vector<Binary>> targets;
  std::map<const ElfFile*, std::optional<ElfFile>> debug_files;
};

bool can_run_here(ElfAbi abi) {
#if defined(__x86_64__) || defined(__i386__)
  return abi.machine == EM_X86_64 || abi.machine == EM_386;
#elif defined(__aarch64__) || defined(__arm__)
  return abi.machine == EM_AARCH64 || abi.machine == EM_ARM;
#else
  return abi.machine != EM_NONE;
#endif
}

std::string list_some(const std::vector<std::string>& names) {
  const std::span some = std::span(names).first(std::min(names.size(), kMostListed));
  return fmt::format("{}{}", fmt::join(some, "; "), some.size() < names.size() ? "; ..." : "");
}

Result<> add_function(const std::string& name, const Binary& file, const SearchFiles& search_files,
                      FoundSites& found) {
  const FunctionEntries function = find_function(search_files.symbols_of(*file), name);
  for (const FunctionSymbol& entry : function.entries) {
    if (entry.indirect) {
      return Error{
          fmt::format("In {}, {} only picks one of several versions as the program is loaded (it is an "
                      "IFUNC), so no call passes it: mark the version itself, or a caller.",
                      file->path(), name),
          ENOTSUP};
    }
    if (const auto offset = file->offset_of(entry.address, PF_X))
      found.sites.push_back({.file = file, .offset = *offset, .thumb = entry.thumb});
  }
  if (function.signatures.size() > 1) {
    found.notices.push_back(fmt::format(
        "{} stands for {} functions, and a call of any leaves a mark: {}. To pick one, write it in full.",
        name, function.signatures.size(), list_some(function.signatures)));
  }
  if (function.split && !function.entries.empty()) {
    found.notices.push_back(
        fmt::format("The compiler has split {} so as to inline its start, and inlined calls leave no mark: "
                    "declare it with "
                    "__attribute__((noinline)), or build with -fno-partial-inlining.",
                    name));
  }
  return Ok{};
}

Result<> add_usdt(const std::string& name, const Binary& file, const SearchFiles& search_files,
                  FoundSites& found) {
  std::optional<SymbolTable> table;
  for (const UsdtPlace& place : usdt_places(*file)) {
    const std::optional<std::uint64_t> offset = file->offset_of(place.address, PF_X);
    if (place.name != name || !offset) continue;  // the linker may have dropped the code
    ProbeSite site{.file = file, .offset = *offset};
    if (place.semaphore != 0) {
      site.semaphore_offset = file->offset_of(place.semaphore, PF_W).value_or(0);
      if (site.semaphore_offset == 0 || site.semaphore_offset % 2 != 0) {
        return Error{fmt::format("The semaphore of {} is not among the data of {}: define it in the section "
                                 ".probes, as dtrace -G does.",
                                 name, file->path()),
                     ENOEXEC};
      }
    }
    if (file->abi().machine == EM_ARM) {
      if (!table) table = search_files.symbols_of(*file);
      const FunctionSymbol* function = table->containing(place.address);
      site.thumb = function == nullptr || function->thumb;
    }
    found.sites.push_back(std::move(site));
  }
  return Ok{};
}

void add_names(MarkOrigin origin, const ElfFile& file, const SearchFiles& search_files,
               std::vector<std::string>& names) {
  if (origin == MarkOrigin::function) {
    std::ranges::move(function_names(search_files.symbols_of(file)), std::back_inserter(names));
  } else {
    for (UsdtPlace& place : usdt_places(file)) names.push_back(std::move(place.name));
  }
}

// Returns names that resemble the requested one. Also collects in `names` all the names that it has looked
// at.
std::vector<std::string> find_near(const ProbeRequest& request, const SearchFiles& search_files,
                                   std::vector<std::string>& names) {
  const std::string bare = request.name.substr(0, request.name.rfind('('));
  // The programs are tried before their libraries, which have many more names.
  for (const bool libraries : {false, true}) {
    for (const std::vector<Binary>& files : search_files.targets) {
      for (const Binary& file : libraries ? std::span(files).subspan(1) : std::span(files).first(1)) {
        add_names(request.origin, *file, search_files, names);
        if (bare == request.name || bare.empty()) continue;
        std::vector<std::string> overloads = find_function(search_files.symbols_of(*file), bare).signatures;
        overloads.resize(std::min(overloads.size(), kMostListed));
        if (!overloads.empty()) return overloads;
      }
    }
    if (std::vector<std::string> near = nearest_names(bare, names); !near.empty()) return near;
  }
  return {};
}

Error unknown_name(const ProbeRequest& request, const SearchFiles& search_files) {
  const bool function = request.origin == MarkOrigin::function;
  const ElfFile& first = *search_files.targets.front().front();
  std::vector<std::string> names;
  const std::vector<std::string> near = find_near(request, search_files, names);
  std::string message =
      fmt::format("There is no {} '{}' in {}{}.{}", function ? "function" : "USDT probe", request.name,
                  first.path(), request.binary.empty() ? " or its libraries" : "", did_you_mean(near));
  const bool stripped = function && search_files.symbols_of(first).stripped();
  if (stripped) {
    message += fmt::format(
        " {} is stripped, so only what it exports is known: install its debug symbols, or use a build that "
        "has them.",
        first.base_name());
  }
  if (!near.empty()) return {message, ENOENT};
  if (function && !stripped) message += " A function that the compiler has inlined everywhere has no symbol.";
  if (!function && !names.empty()) {
    std::sort(names.begin(), names.end());
    names.erase(std::unique(names.begin(), names.end()), names.end());
    message += " There are: " + list_some(names) + ".";
  }
  if (request.binary.empty())
    message +=
        " If it is in another file, which this one runs or loads later, write PATH:" + request.name + ".";
  return {message, ENOENT};
}

Result<FoundSites> search(const ProbeRequest& request, const SearchFiles& search_files) {
  FoundSites found;
  const auto has_sites = [&](const Binary& file) {
    return std::ranges::any_of(found.sites,
                               [&](const ProbeSite& site) { return site.file->id() == file->id(); });
  };
  const auto add = request.origin == MarkOrigin::function ? add_function : add_usdt;
  for (const std::vector<Binary>& files : search_files.targets) {
    for (const Binary& file : files) {
      if (!can_run_here(file->abi()))
        return Error{file->path() + " is built for another kind of processor, and cannot be probed.",
                     ENOEXEC};
      if (!has_sites(file)) TRY(add(request.name, file, search_files, found));
      if (has_sites(file)) break;
    }
  }
  if (found.sites.empty()) return unknown_name(request, search_files);
  if (found.sites.size() > kMostSites) {
    return Error{fmt::format("{} is in {} places, and at most {} can be probed: pick a narrower name.",
                             request.name, found.sites.size(), kMostSites),
                 E2BIG};
  }
  return found;
}

// Each item ends with a zero byte. A site is "DESCRIPTOR OFFSET SEMAPHORE THUMB", and a notice starts with
// "#".
std::string pack(const FoundSites& found) {
  std::string bytes;
  for (const ProbeSite& site : found.sites)
    bytes +=
        fmt::format("{} {} {} {:d}", site.file->fd(), site.offset, site.semaphore_offset, site.thumb) + '\0';
  for (const std::string& notice : found.notices) bytes += "#" + notice + '\0';
  return bytes;
}

bool lies_in(const ElfFile& file, std::uint64_t offset, std::uint32_t flags) {
  const std::optional<std::uint64_t> address = file.address_of(offset);
  return address && file.offset_of(*address, flags) == offset;
}

// The worker has read untrusted files, and the kernel will write at these offsets. So check that they lie in
// the right segments of a file that we opened.
std::optional<ProbeSite> unpack_site(std::string_view text, const SearchFiles& search_files) {
  std::vector<std::uint64_t> numbers;
  for (const std::string_view word : split(text, ' '))
    numbers.push_back(parse_number<std::uint64_t>(word).value_or(0));
  if (numbers.size() != 4) return std::nullopt;
  for (const std::vector<Binary>& files : search_files.targets) {
    for (const Binary& file : files) {
      if (std::cmp_equal(file->fd(), numbers[0]) && lies_in(*file, numbers[1], PF_X) &&
          (numbers[2] == 0 || lies_in(*file, numbers[2], PF_W)))
        return ProbeSite{0, file, numbers[1], numbers[2], numbers[3] != 0};
    }
  }
  return std::nullopt;
}

}  // namespace

Result<FoundSites> find_sites(const ProbeRequest& request, const Programs& programs) {
  std::vector<std::vector<Binary>> targets;
  if (request.binary.empty()) {
    targets = TRY(programs.all());
  } else {
    for (const Binary& file : TRY(programs.named(request.binary))) targets.push_back({file});
  }
  const SearchFiles search_files(std::move(targets));
  const std::string answer = TRY(in_a_worker("looks for " + request.name, [&]() -> Result<std::string> {
    TRY(drop_privileges(std::nullopt));
    return pack(TRY(search(request, search_files)));
  }));

  FoundSites found;
  for (const std::string_view part : split(answer, '\0')) {
    if (part.starts_with('#')) {
      found.notices.emplace_back(part.substr(1));
      continue;
    }
    const std::optional<ProbeSite> site = unpack_site(part, search_files);
    if (!site || found.sites.size() == kMostSites)
      return Error{"The file that holds " + request.name + " is damaged: use a sound copy.", ENOEXEC};
    found.sites.push_back(*site);
  }
  return found;
}

}  // namespace schedwhy
