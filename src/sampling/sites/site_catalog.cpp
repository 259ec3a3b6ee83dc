#include "sampling/sites/site_catalog.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include "sampling/python/stacks.hpp"
#include "sampling/sites/futex_kinds.hpp"
#include "sampling/sites/kernel_waits.hpp"
#include "sys/helper_list.hpp"
#include "unwind/source_lines.hpp"

namespace schedwhy::sampling {
namespace {

// Once the sites take this much memory, a new one keeps only its call and the kind of its object.
constexpr std::size_t kMostSiteBytes = 100'000'000;
// An endless capture reuses ids only once it has this many.
constexpr std::size_t kSitesBeforeReuse = 1 << 14;

std::pair<std::uint64_t, std::uint64_t> key_of(const Site& site, const SiteCatalog::Seen& seen) {
  const SiteStack none;
  const SiteStack& stack = seen.stack ? *seen.stack : none;
  // A thread of Python 3.13 waits for all locks on one futex.
  const python::Lock* lock = stack.python ? stack.python->lock_at(seen.object.address) : nullptr;
  const std::array<std::uint64_t, 6> numbers{
      site.call,
      static_cast<std::uint64_t>(site.object.kind) << 8 | static_cast<std::uint64_t>(seen.object.futex),
      site.stack,
      stack.is_ready ? 0 : stack.serial,
      lock != nullptr ? lock->address : seen.object.address,
      site.object.name.size()};
  std::string key(reinterpret_cast<const char*>(numbers.data()), sizeof numbers);
  key += site.object.name;
  key.append(reinterpret_cast<const char*>(stack.kernel_frames.data()),
             stack.kernel_frames.size() * sizeof(std::uint64_t));
  for (const std::string& function : stack.kernel_functions) key += function;
  key += stack.faulted_file;
  const XXH128_hash_t hash = XXH3_128bits(key.data(), key.size());
  return {hash.low64, hash.high64};
}

// Until a site has its final names, all that was seen of it is kept too. Sites can share a stack, so this
// errs on the high side.
std::size_t bytes_of_site(const Site& site, const SiteCatalog::Seen& seen) {
  constexpr std::size_t kBytesInTables = 400;
  std::size_t bytes = kBytesInTables + site.object.name.size() + seen.object.object.name.size();
  if (!seen.stack) return bytes;
  for (const std::string& function : seen.stack->kernel_functions)
    bytes += sizeof(std::string) + function.size();
  return bytes + seen.stack->kernel_frames.size() * sizeof(std::uint64_t) +
         2 * seen.stack->faulted_file.size();
}

// A sample gave the stack of this wait, and nothing gave its call.
bool has_only_stack(const SiteCatalog::Seen& seen) {
  return seen.is_wait && seen.stack && !seen.call && seen.object.object.kind == ObjectKind::unknown;
}

}  // namespace

SiteCatalog::SiteCatalog(CodeFiles& files, LiveCode& code, Options options)
    : files_(files), code_(code), options_(options) {}

void SiteCatalog::store(SiteId id, Site site) {
  const bool is_swap = site.object.kind == ObjectKind::page && site.object.name == kSwap;
  if (options_.anonymous_objects && is_named_privately(site.object.kind) && !is_swap)
    site.object.name.clear();
  if (id == table_->sites.size() || site != table_->sites[id]) interner_.set_site(id, std::move(site));
}

Site SiteCatalog::first_form(const Seen& seen, Unnamed& unnamed) {
  Site site{.object = seen.object.object};
  if (seen.call) {
    const SystemCall call = system_call(*seen.call);
    site.call = interner_.text(call.name.empty() ? fmt::format("syscall_{}", call.number) : call.name);
    site.object = object_in_call(call, std::move(site.object));
  }
  if (seen.stack) {
    site.stack = seen.stack->stack;
    site.cut_short = seen.stack->cut_short;
  }
  if (seen.object.futex == FutexUse::none) return site;
  if (python_ != nullptr) unnamed.python = python_->process_of(seen.pid);
  // Python's objects need no symbols, so a live view can have them at once.
  if (std::optional<WaitObject> object =
          python_ != nullptr ? python_->object_of(unnamed.python.get(), seen.stack.get(), seen.object)
                             : std::nullopt) {
    site.object = std::move(*object);
    return site;
  }
  site.object.kind = seen.object.object.kind != ObjectKind::unknown ? seen.object.object.kind
                     : seen.object.futex == FutexUse::owned         ? ObjectKind::mutex
                                                                    : ObjectKind::futex;
  if (!site.object.name.empty()) return site;
  site.object.name = fmt::format("{:#x}", seen.object.address);
  if (const LiveCode::Module* module = code_.module_at(seen.pid, seen.object.address)) {
    unnamed.module = module->file.code;
    unnamed.linked_address = seen.object.address - module->bias;
    site.object.name =
        fmt::format("{}+{:#x}", module->path.substr(module->path.rfind('/') + 1), unnamed.linked_address);
  }
  return site;
}

SiteId SiteCatalog::intern(const Seen& seen, Nanos time) {
  Unnamed unnamed{kNoSite, seen};
  Site site = first_form(seen, unnamed);
  Key key = key_of(site, seen);
  if (bytes_ >= kMostSiteBytes && !ids_.contains(key)) {
    ++nameless_;
    site = {site.call, {site.object.kind}};
    unnamed = {};
    key = key_of(site, unnamed.seen);
  }
  const auto [entry, is_new] = ids_.try_emplace(key, free_.empty() ? entries_.size() : free_.back());
  const SiteId id = entry->second;
  if (!is_new) {
    touch(id, time);
    return id;
  }
  if (free_.empty()) {
    entries_.emplace_back();
  } else {
    free_.pop_back();
  }
  const SiteStacks::Handle stack = unnamed.seen.stack;
  entries_[id] = {key, bytes_of_site(site, unnamed.seen), time,
                  !stack || stack->is_incomplete || (stack->is_ready && stack->stack == kNoStack)};
  bytes_ += entries_[id].bytes;
  entries_[id].later_name = unnamed.seen.object.later_name;
  store(id, std::move(site));
  if (stack && !stack->is_ready) stackless_.emplace_back(id, stack);
  if (stack && stack->is_of_a_run && !stack->kernel_frames.empty())
    fewest_kernel_frames_ = std::min(fewest_kernel_frames_, stack->kernel_frames.size());
  unnamed.id = id;
  if (unnamed.seen.object.futex != FutexUse::none || unnamed.seen.object.later_name ||
      has_only_stack(unnamed.seen) ||
      (stack && stack->kernel_frames.size() + stack->kernel_functions.size() > 0))
    unnamed_.push_back(std::move(unnamed));
  return id;
}

SiteStacks::Handle SiteCatalog::late_stack(SiteId id) const {
  const auto late = std::ranges::find(stackless_, id, [](const auto& waiting) { return waiting.first; });
  return late == stackless_.end() ? nullptr : late->second;
}

void SiteCatalog::update_stacks() {
  std::erase_if(stackless_, [this](const auto& waiting) {
    const auto& [id, stack] = waiting;
    if (!stack->is_ready) return false;
    Site site = table_->sites[id];
    site.stack = stack->stack;
    site.cut_short = stack->cut_short;
    entries_[id].is_incomplete |= stack->is_incomplete;
    store(id, std::move(site));
    return true;
  });
}

// Returns false if the name of its variable is late.
bool SiteCatalog::name_futex(const Unnamed& unnamed, Site& site) {
  const SeenObject& seen = unnamed.seen.object;
  if (std::optional<WaitObject> object =
          python_ != nullptr ? python_->object_of(unnamed.python.get(), unnamed.seen.stack.get(), seen)
                             : std::nullopt) {
    site.object = std::move(*object);
    return true;
  }
  const FutexRole role = seen.object.kind != ObjectKind::unknown
                             ? FutexRole{seen.object.kind}
                             : role_of_futex(*table_, site.stack, seen.futex);
  site.object.kind = role.kind;
  if (!role.is_the_object) site.object.name.clear();
  if (!role.is_the_object || !seen.object.name.empty()) return true;
  if (role.into_object != 0 && seen.address < role.into_object) {
    site.object.name.clear();
    return true;
  }
  if (unnamed.module == nullptr) {
    if (role.into_object != 0) {
      site.object.name = fmt::format("{:#x}", seen.address - role.into_object);
      return true;
    }
    // Both futexes of a condition or of a read-write lock get one name.
    if (role.kind == ObjectKind::condition || role.kind == ObjectKind::rwlock)
      site.object.name = fmt::format("{:#x}", seen.address & ~std::uint64_t{7});
    return true;
  }
  const std::uint64_t address = unnamed.linked_address - role.into_object;
  const std::vector<unwind::SourceFrame> variable = unnamed.module->frames_at(unwind::kVariableBit | address);
  // The start of a Go lock is known exactly, so it is named as a plain futex is.
  const ObjectKind named_as = role.into_object != 0 ? ObjectKind::futex : role.kind;
  if (!variable.empty() && !variable[0].function.empty()) {
    site.object.name = futex_name(named_as, variable[0].function, variable[0].line);
  } else if (role.into_object != 0) {
    site.object.name =
        fmt::format("{}+{:#x}", site.object.name.substr(0, site.object.name.rfind('+')), address);
  }
  return !unnamed.module->is_late();
}

// The shortest stacks of runs hold only the interrupt that took the sample.
bool SiteCatalog::needs_kernel_names(const Seen& seen) const {
  return seen.stack && !seen.stack->kernel_frames.empty() &&
         (!seen.stack->is_of_a_run || seen.call || seen.stack->kernel_frames.size() != fewest_kernel_frames_);
}

// Reading kallsyms takes longer than a capture may pause, so a thread does it.
bool SiteCatalog::has_kernel_names(bool waits) {
  if (!kernel_read_.valid())
    kernel_read_ = std::async(std::launch::async | std::launch::deferred, [this] {
      const ListedThread listed(Helper::Kind::separate);
      kernel_->frames_at(0);
    });
  const std::future_status status = kernel_read_.wait_for(std::chrono::seconds(0));
  if (status == std::future_status::ready) return true;
  if (!waits && status == std::future_status::timeout) return false;
  const Waiting waiting;
  kernel_read_.wait();
  return true;
}

void SiteCatalog::add_kernel_stack(const Seen& seen, Site& site) {
  const SiteStack& stack = *seen.stack;
  if (!stack.kernel_frames.empty() && !needs_kernel_names(seen)) return;
  std::vector<std::string> functions = stack.kernel_functions;
  for (const std::uint64_t address : stack.kernel_frames) {
    // These are return addresses, which can lie just past the end of their function.
    for (unwind::SourceFrame& frame : kernel_->frames_at(address - 1))
      functions.push_back(std::move(frame.function));
  }
  KernelWait wait = read_kernel_stack(functions, {.in_call = seen.call.has_value(),
                                                  .is_running = stack.is_of_a_run,
                                                  .of_call = site.object,
                                                  .kind_of_argument = seen.object.object.kind,
                                                  .faulted_file = stack.faulted_file});
  if (!stack.is_of_a_run) site.kernel_function = interner_.text(wait.function);
  site.object = std::move(wait.object);
}

bool SiteCatalog::name_sites(bool waits_for_kernel) {
  update_stacks();
  if (!files_.maker().name_locations()) return false;
  for (; !unnamed_.empty(); unnamed_.pop_front()) {
    const Unnamed& unnamed = unnamed_.front();
    const Seen& seen = unnamed.seen;
    if (seen.stack && !seen.stack->is_ready) return false;
    if (needs_kernel_names(seen) && !has_kernel_names(waits_for_kernel)) return false;
    Site site = table_->sites[unnamed.id];
    if (seen.object.futex != FutexUse::none && !name_futex(unnamed, site)) return false;
    if (seen.object.later_name) site.object.name = *seen.object.later_name;
    if (seen.stack) add_kernel_stack(seen, site);
    // Left without a kind, a long wait for a lock would pass for the thread's wait for work.
    if (has_only_stack(seen) && site.object.kind == ObjectKind::unknown) {
      const ObjectKind kind = role_of_futex(*table_, site.stack, FutexUse::none).kind;
      if (is_lock(kind)) site.object.kind = kind;
    }
    store(unnamed.id, std::move(site));
  }
  return stackless_.empty();
}

void SiteCatalog::free_unused(Nanos now) {
  if (options_.reuse_after == 0 || (entries_.size() < kSitesBeforeReuse && bytes_ < kMostSiteBytes)) return;
  for (const Unnamed& unnamed : unnamed_) touch(unnamed.id, now);
  for (const auto& [id, stack] : stackless_) touch(id, now);
  for (SiteId id = 1; id < entries_.size(); ++id) {
    Entry& entry = entries_[id];
    if (entry.bytes == 0 || now - entry.last_used < options_.reuse_after) continue;
    ids_.erase(entry.key);
    bytes_ -= std::exchange(entry.bytes, 0);
    free_.push_back(id);
    ++generation_;
  }
}

}  // namespace schedwhy::sampling
