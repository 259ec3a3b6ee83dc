#pragma once

#include <functional>
#include <optional>

#include "base/descriptor.hpp"
#include "store/unpacker.hpp"

namespace schedwhy::store {

// What the user named: a file, a pipe or a folder, with gzip or zstd undone. Errors are whole sentences.
// Either `read` goes through it once, or `make_seekable` comes first.
class InputFile {
 public:
  static constexpr std::size_t kHeadSize = 1 << 16;

  // "-" is stdin.
  static Result<InputFile> open(const std::string& path);

  const std::string& name() const { return name_; }  // for messages
  const std::string& path() const { return path_; }
  bool is_folder() const { return is_folder_; }
  // The first kHeadSize bytes, or all there are. Looking at them consumes nothing.
  std::string_view head() const { return head_; }

  // The next bytes. It fills the room unless the input ends.
  Result<std::size_t> read(std::span<char> room);
  // Whether a packed stream ended before its end mark, or in damage.
  bool broke_off() const { return broke_off_; }

  // Returns the size. A pipe or a packed file is first copied to a nameless file.
  Result<std::uint64_t> make_seekable();
  // Fewer bytes where the file ends.
  Result<> read_at(std::uint64_t offset, std::size_t size, std::string& bytes);
  Descriptor release() { return std::move(file_); }

  // Called after each read with the bytes taken from the file so far, and its size if that is known.
  std::function<void(std::uint64_t done, std::optional<std::uint64_t> size)> on_progress;

 private:
  Result<> read_head();
  Result<std::size_t> read_raw(std::span<char> room);
  Result<std::size_t> read_unpacked(std::span<char> room);
  void count(std::size_t bytes);

  Descriptor file_;
  std::string name_;
  std::string path_;
  bool is_folder_ = false;
  std::optional<std::uint64_t> size_;  // of a regular file
  std::string head_;
  std::size_t head_used_ = 0;
  std::unique_ptr<Unpacker> unpacker_;
  std::string packed_;
  std::size_t packed_used_ = 0;
  std::uint64_t taken_ = 0;
  std::uint64_t unpacked_ = 0;
  bool broke_off_ = false;
};

}  // namespace schedwhy::store
