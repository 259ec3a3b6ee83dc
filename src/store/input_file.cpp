#include "store/input_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/scratch_file.hpp"

namespace schedwhy::store {

Result<> check_unpacked_size(const std::string& name, std::uint64_t packed, std::uint64_t plain) {
  if (!unpacks_too_far(packed, plain)) return Ok{};
  return Error{fmt::format(
      "{} unpacks to over {} times its size, which no trace does. To try anyway, unpack it first.", name,
      kMostUnpackedRatio)};
}

Result<InputFile> InputFile::open(std::shared_ptr<Source> source, const std::string& name) {
  InputFile input;
  input.path_ = "-";
  input.name_ = name;
  input.source_ = std::move(source);
  TRY(input.read_head());
  return input;
}

Result<InputFile> InputFile::open(const std::string& path, const std::string& name) {
  const bool from_stdin = path == "-";
  InputFile input;
  input.path_ = path;
  input.name_ = !name.empty() ? name : from_stdin ? "Standard input" : path;
  input.file_ = Descriptor(from_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                      : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!input.file_ || fstat(input.file_.get(), &status) != 0) {
    Error error = system_error("Cannot open " + input.name_);
    if (error.code == ENOENT) error.message += " Name a trace, or make one with: schedwhy record -- COMMAND";
    if (error.code == EACCES) error.message += " A trace is private: read it as the user who recorded it.";
    return error;
  }
  input.is_folder_ = S_ISDIR(status.st_mode);
  // The files of tracefs and /proc claim to be empty.
  if (S_ISREG(status.st_mode) && status.st_size > 0) input.size_ = status.st_size;
  if (!input.is_folder_) TRY(input.read_head());
  return input;
}

Result<> InputFile::read_head() {
  head_.resize(kHeadSize);
  head_.resize(TRY(read_raw(head_)));
  const bool gzip = head_.starts_with("\x1f\x8b");
  if (!gzip && !head_.starts_with("\x28\xb5\x2f\xfd")) return Ok{};
  unpacker_ = std::make_unique<Unpacker>(gzip ? Unpacker::Method::deflate : Unpacker::Method::zstd);
  packed_ = std::exchange(head_, std::string(kHeadSize, '\0'));
  head_.resize(TRY(read_unpacked(head_)));
  if (head_.empty() && broke_off_)
    return Error{fmt::format("{} cannot be unpacked. Check it with: {} -t", name_, gzip ? "gzip" : "zstd")};
  return Ok{};
}

void InputFile::count(std::size_t bytes) {
  taken_ += bytes;
  if (on_progress) on_progress(taken_, size_);
}

Result<std::size_t> InputFile::read_raw(std::span<char> room) {
  std::size_t filled = source_ ? TRY(source_->read(room)) : 0;
  while (!source_ && filled < room.size()) {
    const ssize_t got = ::read(file_.get(), &room[filled], room.size() - filled);
    if (got == 0) break;
    if (got < 0 && errno != EINTR) return system_error("Cannot read " + name_);
    if (got > 0) filled += got;
  }
  count(filled);
  return filled;
}

Result<std::size_t> InputFile::read_unpacked(std::span<char> room) {
  const std::size_t wanted = room.size();
  while (!room.empty() && !broke_off_) {
    if (packed_used_ == packed_.size()) {
      packed_.resize(kHeadSize);
      packed_.resize(TRY(read_raw(packed_)));
      packed_used_ = 0;
    }
    std::string_view packed = std::string_view(packed_).substr(packed_used_);
    const bool was_whole = unpacker_->at_stream_end();
    const std::size_t room_before = room.size();
    // Tape archivers and some servers pad a file with zeros.
    if (was_whole && packed.find_first_not_of('\0') == std::string_view::npos) break;
    const bool sound = unpacker_->run(packed, room);
    packed_used_ = packed_.size() - packed.size();
    broke_off_ = !sound || (packed_.empty() && room.size() == room_before && !unpacker_->at_stream_end());
  }
  unpacked_ += wanted - room.size();
  TRY(check_unpacked_size(name_, packed_bytes(), unpacked_));
  return wanted - room.size();
}

Result<std::size_t> InputFile::read(std::span<char> room) {
  const std::size_t from_head = head_.copy(room.data(), room.size(), head_used_);
  head_used_ += from_head;
  room = room.subspan(from_head);
  return from_head + TRY(unpacker_ ? read_unpacked(room) : read_raw(room));
}

Result<std::uint64_t> InputFile::copy_to(int fd) {
  std::string buffer(kHeadSize, '\0');
  std::uint64_t size = 0;
  while (const std::size_t got = TRY(read(buffer))) {
    if (const Result<> written = write_all(fd, {buffer.data(), got}); !written)
      return scratch_write_failure(name_, written.error());
    size += got;
  }
  return size;
}

Result<std::uint64_t> InputFile::make_seekable() {
  if (size_ && !unpacker_) return *size_;
  Descriptor copy = TRY(create_scratch_file());
  const std::uint64_t size = TRY(copy_to(copy.get()));
  // Make `read` start from the beginning again.
  head_used_ = 0;
  if (lseek(copy.get(), static_cast<off_t>(head_.size()), SEEK_SET) < 0)
    return system_error("Cannot read the working copy of " + name_);
  file_ = std::move(copy);
  broke_off_ = broke_off();
  source_.reset();
  unpacker_.reset();
  size_ = size;
  taken_ = 0;
  return size;
}

Result<> InputFile::read_at(std::uint64_t offset, std::size_t size, std::string& bytes) {
  const std::uint64_t end = size_.value_or(0);
  offset = std::min(offset, end);
  const auto there = static_cast<std::size_t>(std::min<std::uint64_t>(size, end - offset));
  if (const Result<> got = schedwhy::read_at(file_.get(), offset, there, bytes); !got)
    return Error{"Cannot read " + name_ + ": " + got.error().message + ".", got.error().code};
  count(bytes.size());
  return Ok{};
}

}  // namespace schedwhy::store
