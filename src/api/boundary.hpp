#pragma once

#include <pthread.h>
#include <schedwhy/schedwhy.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <memory>

#include "base/result.hpp"
#include "base/time.hpp"

// What every function of the C interface does on its way in and out.

namespace schedwhy::api {

// Error codes beside errno's, for the statuses that errno has no word for.
constexpr int kMisuse = -100;
constexpr int kForked = -101;
constexpr int kEnded = -102;
constexpr int kTooEarly = -103;

inline Error misuse(std::string message) { return {std::move(message), kMisuse}; }

// Keeps the message for schedwhy_last_error.
schedwhy_status fail(const Error& error);
// Call it inside a catch block.
Error current_exception_as_error() noexcept;

// Runs `call`, which returns a Result. Neither an exception nor a thread's cancellation unwinds through it.
template <class Call>
schedwhy_status guarded(Call call) noexcept {
  int cancellable = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
  schedwhy_status status = SCHEDWHY_OK;
  try {
    if (const Result<> result = call(); !result) status = fail(result.error());
  } catch (...) {
    status = fail(current_exception_as_error());
  }
  pthread_setcancelstate(cancellable, &cancellable);
  return status;
}

// Differs in every child of a fork from that of its ancestors, however the child was made.
std::uint64_t process_generation();

// After a thread's first call, this takes no system call.
std::uint32_t calling_tid();

// The base of what a handle points to.
struct Handle {
  bool inherited() const { return generation != process_generation(); }

  const std::uint64_t generation = process_generation();
};

Error null_argument(const char* name);
Error inherited_handle();

inline Result<> check_handle(const Handle* handle) {
  if (handle == nullptr) return null_argument("The handle");
  if (handle->inherited()) return inherited_handle();
  return Ok{};
}

// A child leaves an inherited handle as it is. Its threads are missing, its locks may be held, its kernel
// objects are the parent's, and the addresses of its perf buffers may by now hold something else.
template <class T>
void close_handle(T* handle) noexcept {
  (void)guarded([handle]() -> Result<> {
    if (handle != nullptr && !handle->inherited()) delete handle;
    return Ok{};
  });
}

// Runs `make`, which returns a Result of a unique_ptr, and hands its object to the caller.
template <class T, class Make>
schedwhy_status hand_out(T** out, Make make) noexcept {
  return guarded([&]() -> Result<> {
    if (out == nullptr) return null_argument("The place for the result");
    *out = nullptr;
    *out = TRY(make()).release();
    return Ok{};
  });
}

// The size of a struct that the caller allocates, in the first release. Fields are only ever added after it.
template <class T>
constexpr std::size_t kFirstSize = sizeof(T);

Result<> check_size(const void* given, std::size_t least);
Result<> check_unknown_fields(const void* given, std::size_t known);
Result<> check_flags(std::uint32_t flags, std::uint32_t known);
Result<> check_not_negative(std::int64_t value, const char* name);

// The fields that the caller's version lacks are 0.
template <class Options>
Result<Options> read_options(const Options* given) {
  Options options{};
  if (given == nullptr) return options;
  TRY(check_size(given, kFirstSize<Options>));
  TRY(check_unknown_fields(given, sizeof options));
  std::memcpy(&options, given, std::min<std::size_t>(given->size, sizeof options));
  return options;
}

template <class T>
Result<> check_result(const T* out) {
  if (out == nullptr) return null_argument("The place for the result");
  return check_size(out, kFirstSize<T>);
}

// Afterwards `size` says how much was filled in, which tells a newer caller what this version lacks.
template <class T>
Result<> write_result(T* out, T value) {
  TRY(check_result(out));
  value.size = static_cast<std::uint32_t>(std::min<std::size_t>(out->size, sizeof value));
  std::memcpy(out, &value, value.size);
  return Ok{};
}

// Checks the caller's range, and cuts it off at the present.
Result<TimeRange> past_range(Nanos start, Nanos end);
Result<Nanos> deadline_after(Nanos timeout);
inline auto as_time_point(Nanos time) {
  return std::chrono::steady_clock::time_point(std::chrono::nanoseconds(time));
}

}  // namespace schedwhy::api
