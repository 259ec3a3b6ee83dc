#pragma once

#include <array>
#include <bit>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "event/checkpoint.hpp"

// Turns the results of analyses into bytes and back. A type lists its fields once, for both directions, in a
// method `code(coder)` or a function `code(coder, value)`. The bytes have no tags, because only a program
// with the same rules ever reads them.

namespace schedwhy {

// The last value of each enum that is coded. Other files add theirs.
constexpr State last_of(State /*type*/) { return State::dead; }
constexpr Detail last_of(Detail /*type*/) { return Detail::hidden; }
constexpr WakerKind last_of(WakerKind /*type*/) { return WakerKind::timer; }
constexpr EventKind last_of(EventKind /*type*/) { return EventKind{kEventKinds - 1}; }
constexpr WaitCall last_of(WaitCall /*type*/) { return WaitCall::yield; }

class Coder {
 public:
  // What the ids in the bytes must stay below. The bytes are untrusted.
  struct Bounds {
    std::size_t threads = 0;
    std::size_t cpus = 0;
  };

  template <class... Values>
  static std::string encode(const Values&... values) {
    Coder coder;
    // Encoding changes nothing, but shares its code with decoding.
    coder(const_cast<Values&>(values)...);
    return std::move(coder.written_);
  }
  // Returns false if the bytes are not such values. The values are then of no use.
  template <class... Values>
  [[nodiscard]] static bool decode(std::string_view bytes, Bounds bounds, Values&... values) {
    Coder coder;
    coder.reads_ = true;
    coder.unread_ = bytes;
    coder.bounds_ = bounds;
    coder(values...);
    return coder.is_sound_ && coder.unread_.empty();
  }

  template <class... Fields>
  void operator()(Fields&... fields) {
    (one(fields), ...);
  }
  // The same for the fields of an aggregate, in their order. It does not compile if one is left out.
  template <class Whole, class... Fields>
  void all(Whole& /*whole*/, Fields&... fields) {
    static_assert(requires { Whole{fields...}; } && !requires { Whole{fields..., {}}; });
    (one(fields), ...);
  }

  bool reads() const { return reads_; }
  const Bounds& bounds() const { return bounds_; }
  void expect(bool holds) { is_sound_ &= holds; }
  void expect_thread(ThreadId id) { expect(id < bounds_.threads); }
  void expect_cpu(std::size_t cpu) { expect(cpu < bounds_.cpus); }
  void expect_time(Nanos time) { expect(time >= 0); }

 private:
  void number(std::uint64_t& value);
  void signed_number(std::int64_t& value);
  void text(std::string& value);
  // Codes a number of elements, each of which takes at least a byte.
  std::size_t count(std::size_t size);

  template <class T>
  void one(T& value) {
    if constexpr (std::is_enum_v<T>) {
      auto plain = static_cast<std::underlying_type_t<T>>(value);
      one(plain);
      if (!reads_) return;
      expect(static_cast<T>(plain) <= last_of(value));
      value = std::min(static_cast<T>(plain), last_of(value));
    } else if constexpr (std::is_same_v<T, double>) {
      auto bits = std::bit_cast<std::uint64_t>(value);
      number(bits);
      if (reads_) value = std::bit_cast<double>(bits);
    } else if constexpr (std::is_integral_v<T>) {
      integer(value);
    } else if constexpr (requires { value.code(*this); }) {
      value.code(*this);
    } else if constexpr (requires { typename T::mapped_type; }) {
      map(value);
    } else {
      code(*this, value);
    }
  }
  void one(std::string& value) { text(value); }
  template <class First, class Second>
  void one(std::pair<First, Second>& pair) {
    (*this)(pair.first, pair.second);
  }
  template <class T, std::size_t Size>
  void one(std::array<T, Size>& values) {
    for (T& value : values) one(value);
  }
  template <class T>
  void one(std::optional<T>& value) {
    bool is_set = value.has_value();
    one(is_set);
    if (is_set) one(value ? *value : value.emplace());
  }
  template <class T>
  void one(std::vector<T>& values) {
    const std::size_t size = count(values.size());
    if (reads_) values.clear();
    for (std::size_t place = 0; place < size && (is_sound_ || !reads_); ++place)
      one(reads_ ? values.emplace_back() : values[place]);
  }

  template <class T>
  void integer(T& value) {
    std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t> wide = value;
    if constexpr (std::is_signed_v<T>) {
      signed_number(wide);
    } else {
      number(wide);
    }
    if (!reads_) return;
    value = static_cast<T>(wide);
    expect(static_cast<decltype(wide)>(value) == wide);
  }
  template <class Map>
  void map(Map& entries) {
    std::vector<std::pair<typename Map::key_type, typename Map::mapped_type>> list(entries.begin(),
                                                                                   entries.end());
    one(list);
    if (reads_) entries = Map(std::make_move_iterator(list.begin()), std::make_move_iterator(list.end()));
  }

  bool reads_ = false;
  bool is_sound_ = true;  // It means nothing while encoding.
  std::string written_;
  std::string_view unread_;
  Bounds bounds_;
};

void code(Coder& coder, TimeRange& range);
void code(Coder& coder, CpuSet& cpus);
void code(Coder& coder, Waker& waker);
void code(Coder& coder, Event& event);
void code(Coder& coder, KernelCounters& counters);
void code(Coder& coder, ThreadState& state);
void code(Coder& coder, CoreState& core);
void code(Coder& coder, Checkpoint::Entry& entry);
void code(Coder& coder, Checkpoint& checkpoint);

}  // namespace schedwhy
