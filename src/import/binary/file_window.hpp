#pragma once

#include "store/input_file.hpp"

namespace schedwhy::imports {

// Gives random access to a file through a buffer. A read error looks like the end of the file, and `status`
// reports it.
class FileWindow {
 public:
  // This bounds the memory that a damaged size field can ask for.
  static constexpr std::size_t kLargestView = 256 << 20;

  FileWindow(store::InputFile& input, std::uint64_t size) : input_(input), size_(size) {}

  // The view is shorter if the file ends first, and empty if `size` is above kLargestView. It is valid until
  // the next call.
  std::string_view view(std::uint64_t offset, std::uint64_t size) {
    if (offset < start_ || offset - start_ > buffer_.size() || size > buffer_.size() - (offset - start_))
        [[unlikely]]
      load(offset, size);
    return std::string_view(buffer_).substr(static_cast<std::size_t>(offset - start_),
                                            static_cast<std::size_t>(size));
  }

  // Like `view`, but it gives only what is in memory already.
  std::string_view loaded(std::uint64_t offset, std::uint64_t size) const {
    if (offset < start_ || offset - start_ > buffer_.size()) return {};
    const std::string_view rest = std::string_view(buffer_).substr(static_cast<std::size_t>(offset - start_));
    return rest.substr(0, static_cast<std::size_t>(std::min<std::uint64_t>(size, rest.size())));
  }

  std::uint64_t size() const { return size_; }
  const std::string& name() const { return input_.name(); }
  Result<> status() const { return failure_ ? Result<>(*failure_) : Ok{}; }

 private:
  void load(std::uint64_t offset, std::uint64_t size);

  store::InputFile& input_;
  std::uint64_t size_;
  std::uint64_t start_ = 0;
  std::string buffer_;
  std::optional<Error> failure_;
};

}  // namespace schedwhy::imports
