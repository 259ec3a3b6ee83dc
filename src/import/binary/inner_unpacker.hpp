#pragma once

#include <string>

#include "base/result.hpp"
#include "store/unpacker.hpp"

namespace schedwhy::imports {

// Decompresses the compressed parts of a file. It limits their total size in proportion to the file's, to
// guard against a decompression bomb.
class InnerUnpacker {
 public:
  using Method = store::Unpacker::Method;
  static constexpr std::size_t kLargestBlock = 64 << 20;

  explicit InnerUnpacker(Method method = Method::zstd) : method_(method) {}

  // These return false if the bytes are damaged or a limit is exceeded.
  [[nodiscard]] bool unpack_block(std::string_view packed, std::string& plain);
  [[nodiscard]] bool unpack_block(std::string_view packed, std::uint32_t size, std::string& plain) {
    return size <= kLargestBlock && unpack_block(packed, plain) && plain.size() == size;
  }
  // Appends the next piece of a stream to `plain`, and removes the bytes that it used from `packed`. It
  // appends nothing once the input is used up.
  [[nodiscard]] bool unpack_more(std::string_view& packed, std::string& plain);

  // Fails if a limit was exceeded.
  Result<> check_limit(const std::string& file_name) const;

 private:
  Method method_;
  std::unique_ptr<store::Unpacker> stream_;
  std::uint64_t packed_ = 0;
  std::uint64_t plain_ = 0;
  bool over_limit_ = false;
};

}  // namespace schedwhy::imports
