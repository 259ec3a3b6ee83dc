#include "import/binary/file_window.hpp"

#include "import/binary/byte_reader.hpp"

namespace schedwhy::imports {

void FileWindow::load(std::uint64_t offset, std::uint64_t size) {
  constexpr std::size_t kUsualSize = 128 << 10;
  start_ = offset;
  if (size <= kLargestView && !failure_) {
    const Result<> done =
        input_.read_at(offset, std::max(static_cast<std::size_t>(size), kUsualSize), buffer_);
    if (done) return;
    failure_ = done.error();
  }
  buffer_.clear();
}

ByteReader::ByteReader(FileWindow& file, std::uint64_t offset, ByteOrder order)
    : file_(&file), position_(offset), end_(file.size()), order_(order) {
  if (offset > end_) fail();
}

std::string_view ByteReader::last_from_file(std::uint64_t size) {
  const std::string_view bytes = file_->view(position_ - size, size);
  if (bytes.size() == size) return bytes;
  fail();
  return {};
}

std::string_view ByteReader::c_string() {
  constexpr std::uint64_t kLongest = 4096;
  const std::uint64_t start = position_;
  const std::string_view ahead = take(std::min(left(), kLongest));
  const std::size_t zero = ahead.find('\0');
  if (zero == std::string_view::npos) {
    fail();
    return {};
  }
  position_ = start + zero + 1;
  return ahead.substr(0, zero);
}

}  // namespace schedwhy::imports
