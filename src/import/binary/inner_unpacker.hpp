#pragma once

#include <string>

#include "base/result.hpp"
#include "store/unpacker.hpp"

namespace schedwhy::imports {

// Undoes the compression inside a file, and keeps the total in proportion to the file's size.
class InnerUnpacker {
 public:
  using Method = store::Unpacker::Method;
  static constexpr std::size_t kLargestBlock = 64 << 20;

  explicit InnerUnpacker(Method method = Method::zstd) : method_(method) {}

  // All are false for damaged bytes, and past the limit.
  [[nodiscard]] bool unpack_block(std::string_view packed, std::string& plain);
  [[nodiscard]] bool unpack_block(std::string_view packed, std::uint32_t size, std::string& plain) {
    return size <= kLargestBlock && unpack_block(packed, plain) && plain.size() == size;
  }
  // Appends a little of a stream, and takes what it used off `packed`. Appends nothing once that is spent.
  [[nodiscard]] bool unpack_more(std::string_view& packed, std::string& plain);

  // An error if the limit was met.
  Result<> check_limit(const std::string& file_name) const;

 private:
  Method method_;
  std::unique_ptr<store::Unpacker> stream_;
  std::uint64_t packed_ = 0;
  std::uint64_t plain_ = 0;
  bool over_limit_ = false;
};

}  // namespace schedwhy::imports
