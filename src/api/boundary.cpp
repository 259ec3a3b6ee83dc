#include "api/boundary.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <system_error>

#include "render/escape.hpp"

namespace schedwhy::api {
namespace {

// It is an array, so that reporting an error allocates nothing and a thread needs no destructor at its end.
thread_local std::array<char, 1024> last_error;

schedwhy_status status_of(int code) {
  switch (code) {
    case kMisuse: return SCHEDWHY_E_INVALID;
    case kForked: return SCHEDWHY_E_FORKED;
    case kEnded: return SCHEDWHY_E_ENDED;
    case kTooEarly: return SCHEDWHY_E_AGAIN;
    case ESRCH:
    case ENOENT: return SCHEDWHY_E_NOT_FOUND;
    case EPERM:
    case EACCES:
    case EROFS: return SCHEDWHY_E_DENIED;
    case ENOTSUP:
    case ENOSYS: return SCHEDWHY_E_UNSUPPORTED;
    case ENOMEM:
    case EMFILE:
    case ENFILE:
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
    case E2BIG:
    case EAGAIN: return SCHEDWHY_E_RESOURCES;
    default: return SCHEDWHY_E_FAILED;
  }
}

void keep_message(const std::string& message) {
  last_error[message.copy(last_error.data(), last_error.size() - 1)] = '\0';
}

std::uint32_t size_field(const void* given) {
  std::uint32_t size = 0;
  std::memcpy(&size, given, sizeof size);
  return size;
}

using Generation = std::atomic<std::uint32_t>;

// A word that the kernel zeroes in the child of a fork. Null before Linux 4.14.
Generation* map_wiped_word() {
  void* page = mmap(nullptr, sizeof(Generation), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED || madvise(page, sizeof(Generation), MADV_WIPEONFORK) != 0) return nullptr;
  return new (page) Generation(0);
}

}  // namespace

schedwhy_status fail(const Error& error) {
  try {
    keep_message(printable(error.message));
  } catch (const std::bad_alloc&) {
    keep_message(error.message);
  }
  return status_of(error.code);
}

Error current_exception_as_error() noexcept {
  try {
    try {
      throw;
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& thrown) {
      return {fmt::format("An exception ended the call: {}.", thrown.what())};
    } catch (...) {
      return {"An exception ended the call."};
    }
  } catch (const std::bad_alloc&) {
    return {"Out of memory.", ENOMEM};  // short enough to need none
  }
}

std::uint64_t process_generation() {
  static Generation* const current = map_wiped_word();
  static Generation last(0);  // a child inherits it, and so counts on from its ancestors
  if (current == nullptr) return getpid();
  std::uint32_t generation = current->load(std::memory_order_relaxed);
  if (generation == 0) current->compare_exchange_strong(generation, ++last);
  return current->load(std::memory_order_relaxed);
}

std::uint32_t calling_tid() {
  thread_local std::uint64_t generation = 0;
  thread_local std::uint32_t tid = 0;
  if (const std::uint64_t now = process_generation(); std::exchange(generation, now) != now) tid = gettid();
  return tid;
}

Error null_argument(const char* name) { return misuse(fmt::format("{} is NULL.", name)); }

Error inherited_handle() {
  return {"This handle was opened before a fork, and is the parent's: open another in the child.", kForked};
}

Result<> check_size(const void* given, std::size_t least) {
  constexpr std::uint32_t kLargest = 4096;
  const std::uint32_t size = size_field(given);
  if (size >= least && size <= kLargest) return Ok{};
  return misuse(fmt::format("A struct says that its size is {}: zero it, and set size to its sizeof.", size));
}

Result<> check_unknown_fields(const void* given, std::size_t known) {
  const std::string_view bytes(static_cast<const char*>(given), size_field(given));
  if (bytes.find_first_not_of('\0', known) == std::string_view::npos) return Ok{};
  return Error{"An option is set that libschedwhy " SCHEDWHY_VERSION " does not have: install a newer one.",
               ENOTSUP};
}

Result<> check_flags(std::uint32_t flags, std::uint32_t known) {
  if ((flags & ~known) == 0) return Ok{};
  return Error{
      fmt::format("libschedwhy " SCHEDWHY_VERSION " has no flag {:#x}: install a newer one.", flags & ~known),
      ENOTSUP};
}

Result<> check_not_negative(std::int64_t value, const char* name) {
  if (value >= 0) return Ok{};
  return misuse(fmt::format("{} is {}, and must not be negative.", name, value));
}

Result<TimeRange> past_range(Nanos start, Nanos end) {
  TRY(check_not_negative(start, "start_ns"));
  const TimeRange range{start, std::min(end, monotonic_now())};
  if (range.start <= range.end) return range;
  return misuse(end < start ? "The range ends before it starts."
                            : "The range starts in the future: times are on CLOCK_MONOTONIC.");
}

Result<Nanos> deadline_after(Nanos timeout) {
  TRY(check_not_negative(timeout, "timeout_ns"));
  return std::min(monotonic_now() + std::min(timeout, kEndOfTime), kEndOfTime);
}

}  // namespace schedwhy::api

const char* schedwhy_last_error() { return schedwhy::api::last_error.data(); }

const char* schedwhy_status_text(schedwhy_status status) {
  switch (status) {
    case SCHEDWHY_OK: return "success";
    case SCHEDWHY_E_FAILED: return "failed";
    case SCHEDWHY_E_INVALID: return "invalid call";
    case SCHEDWHY_E_NOT_FOUND: return "not found";
    case SCHEDWHY_E_DENIED: return "permission denied";
    case SCHEDWHY_E_UNSUPPORTED: return "not supported";
    case SCHEDWHY_E_RESOURCES: return "out of resources";
    case SCHEDWHY_E_AGAIN: return "no answer yet";
    case SCHEDWHY_E_FORKED: return "the parent's handle";
    case SCHEDWHY_E_ENDED: return "ended";
    default: return "unknown status";
  }
}

const char* schedwhy_version() { return SCHEDWHY_VERSION; }

int64_t schedwhy_now() { return schedwhy::monotonic_now(); }
