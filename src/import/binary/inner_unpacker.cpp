#include "import/binary/inner_unpacker.hpp"

#include <fmt/core.h>

namespace schedwhy::imports {
namespace {

// perf's copies of a user stack are mostly the same bytes, so this is higher than the ratio allowed for a
// whole file.
constexpr std::uint64_t kLargestRatio = 2000;

}  // namespace

bool InnerUnpacker::unpack_more(std::string_view& packed, std::string& plain) {
  constexpr std::size_t kStep = 64 << 10;
  if (!stream_) stream_ = std::make_unique<store::Unpacker>(method_);
  plain.resize(plain.size() + kStep);
  std::span<char> room = std::span(plain).last(kStep);
  bool sound = !over_limit_;
  for (std::size_t before = SIZE_MAX; sound && room.size() == kStep && packed.size() < before;) {
    before = packed.size();
    sound = stream_->run(packed, room);
    packed_ += before - packed.size();
  }
  plain.resize(plain.size() - room.size());
  plain_ += kStep - room.size();
  over_limit_ |= plain_ > kLargestBlock + kLargestRatio * packed_;
  return sound && !over_limit_;
}

bool InnerUnpacker::unpack_block(std::string_view packed, std::string& plain) {
  plain.clear();
  bool sound = true;
  for (std::size_t before = SIZE_MAX; sound && plain.size() != before;) {
    before = plain.size();
    sound = unpack_more(packed, plain);
    over_limit_ |= plain.size() > kLargestBlock;
    if (sound && packed.empty() && stream_->at_stream_end()) return !over_limit_;
  }
  stream_.reset();
  return false;
}

Result<> InnerUnpacker::check_limit(const std::string& file_name) const {
  if (!over_limit_) return Ok{};
  return Error{
      fmt::format("{} unpacks to over {} times its size, or to over 64 MB at once. No recording does: it is "
                  "damaged.",
                  file_name, kLargestRatio)};
}

}  // namespace schedwhy::imports
