#pragma once

#include <functional>
#include <optional>

#include "base/descriptor.hpp"
#include "store/unpacker.hpp"

namespace schedwhy::store {

// The input that the user named: a file, a pipe or a folder. gzip and zstd are decompressed on the way.
// Errors are whole sentences. `read` goes through the input once, and `read_at` needs `make_seekable` first.
class InputFile {
 public:
  static constexpr std::size_t kHeadSize = 1 << 16;

  // Bytes that a library unpacks from another file.
  class Source {
   public:
    virtual ~Source() = default;
    // These three work like the InputFile methods of the same names.
    virtual Result<std::size_t> read(std::span<char> room) = 0;
    virtual bool broke_off() const = 0;
    virtual std::uint64_t packed_bytes() const = 0;
  };

  // "-" is stdin. Messages use the path, unless there is a name.
  static Result<InputFile> open(const std::string& path, const std::string& name = {});
  static Result<InputFile> open(std::shared_ptr<Source> source, const std::string& name);

  const std::string& name() const { return name_; }  // for messages
  const std::string& path() const { return path_; }
  bool is_folder() const { return is_folder_; }
  // The first kHeadSize bytes, or all there are. Looking at them consumes nothing.
  std::string_view head() const { return head_; }

  // Reads the next bytes, and returns their number. It fills `room` unless the input ends first.
  Result<std::size_t> read(std::span<char> room);
  // Whether a packed stream ended before its end mark, or in damage.
  bool broke_off() const { return broke_off_ || (source_ && source_->broke_off()); }
  // How much of what the user named has been read so far.
  std::uint64_t packed_bytes() const { return source_ ? source_->packed_bytes() : taken_; }
  // Writes all that is left to read, and returns its size.
  Result<std::uint64_t> copy_to(int fd);

  // Returns the size. A pipe or a compressed file is first copied to an unnamed temporary file.
  Result<std::uint64_t> make_seekable();
  // Gives fewer than `size` bytes if the file ends first.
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
  std::shared_ptr<Source> source_;  // If this is set, it is read instead of the file.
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

// Fails if `packed` bytes have unpacked to far more than any real trace does.
Result<> check_unpacked_size(const std::string& name, std::uint64_t packed, std::uint64_t plain);

}  // namespace schedwhy::store
