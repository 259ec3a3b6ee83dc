#pragma once

#include <cerrno>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

namespace schedwhy {

// Why an operation failed. The message is for the user: it gives the cause, and then what to do.
struct Error {
  std::string message;
  int code = 0;  // errno, where there is one
};

// Returns an error that reads "<what>: <the system's message for code>."
Error system_error(std::string_view what, int code = errno);

struct Ok {};

template <class T = Ok>
class [[nodiscard]] Result {
 public:
  Result(T value) : outcome_(std::move(value)) {}
  Result(Error error) : outcome_(std::move(error)) {}

  explicit operator bool() const { return outcome_.index() == 0; }
  T& operator*() { return std::get<0>(outcome_); }
  const T& operator*() const { return std::get<0>(outcome_); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }
  const Error& error() const { return std::get<1>(outcome_); }

 private:
  std::variant<T, Error> outcome_;
};

}  // namespace schedwhy

// Yields the value of a Result, or returns its error from the calling function.
#define TRY(...)                                                                \
  __extension__({                                                               \
    auto tried_result = (__VA_ARGS__);                                          \
    if (!tried_result) return tried_result.error();                             \
    std::remove_reference_t<decltype(*tried_result)>(std::move(*tried_result)); \
  })
