#include "import/archive/archive.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <filesystem>
#include <map>

#include "import/archive/libarchive.hpp"

namespace schedwhy::imports {
namespace {

using store::InputFile;

std::string_view format_of(std::string_view head) {
  using namespace std::string_view_literals;
  constexpr std::size_t kTarMagicAt = 257;
  if (head.starts_with("\xfd\x37zXZ\0"sv)) return "xz";
  if (head.starts_with("BZh") && head.size() > 4 && head.substr(4).starts_with("1AY&SY")) return "bzip2";
  if (head.starts_with("\x04\x22\x4d\x18")) return "lz4";
  if (head.starts_with("PK\x03\x04")) return "zip";
  const std::string_view magic = head.substr(std::min(head.size(), kTarMagicAt), 8);
  return magic.starts_with("ustar\0"sv) || magic == "ustar  \0"sv ? "tar" : "";
}

// Goes through an archive once, so that it may come from a pipe. Reading gives the bytes of the current
// member.
class ArchiveReader final : public InputFile::Source {
 public:
  // `unpacked` counts the bytes unpacked so far. Nested archives share the counter, so that one limit covers
  // them all.
  ArchiveReader(const Libarchive& library, InputFile packed, std::shared_ptr<std::uint64_t> unpacked)
      : library_(library),
        packed_(std::move(packed)),
        unpacked_(std::move(unpacked)),
        handle_(library.read_new(), library.read_free) {}

  Result<> open() {
    // If libarchive was built without a filter, it would run an external program for it. It says so with a
    // warning, which is refused here.
    for (const auto support : {library_.read_support_filter_xz, library_.read_support_filter_bzip2,
                               library_.read_support_filter_lz4, library_.read_support_format_zip_streamable,
                               library_.read_support_format_tar, library_.read_support_format_raw}) {
      if (support(handle_.get()) != ARCHIVE_OK) return refusal();
    }
    if (library_.read_open(handle_.get(), this, nullptr, supply, nullptr) != ARCHIVE_OK) return refusal();
    return Ok{};
  }

  // Returns the path of the next regular file, or nothing if the archive ends or breaks off.
  Result<std::optional<std::string>> next_member() {
    // Read the rest of the current member here. libarchive would skip it without our limit on unpacked bytes.
    while (in_member_) (void)TRY(read(skipped_));
    for (archive_entry* entry = nullptr; !broke_off_;) {
      const int status = library_.read_next_header(handle_.get(), &entry);
      if (failure_) return *failure_;
      broke_off_ = status < ARCHIVE_WARN || status == ARCHIVE_RETRY;
      if (broke_off_ || status == ARCHIVE_EOF) break;
      in_member_ = true;
      const char* path = library_.entry_pathname(entry);
      if (library_.entry_filetype(entry) == AE_IFREG) return {path != nullptr ? path : "?"};
      while (in_member_) (void)TRY(read(skipped_));
    }
    return {std::nullopt};
  }

  // Whether this is a single compressed file, and not an archive of named files.
  bool is_bare() const { return library_.format(handle_.get()) == ARCHIVE_FORMAT_RAW; }

  Result<std::size_t> read(std::span<char> room) override {
    std::size_t filled = 0;
    while (in_member_ && filled < room.size()) {
      const la_ssize_t got = library_.read_data(handle_.get(), &room[filled], room.size() - filled);
      if (failure_) return *failure_;
      broke_off_ = got < 0;
      in_member_ = got > 0;
      if (got > 0) filled += static_cast<std::size_t>(got);
    }
    *unpacked_ += filled;
    TRY(store::check_unpacked_size(packed_.name(), packed_bytes(), *unpacked_));
    return filled;
  }
  bool broke_off() const override { return broke_off_ || packed_.broke_off(); }
  std::uint64_t packed_bytes() const override { return packed_.packed_bytes(); }

  Error refusal() const {
    if (failure_) return *failure_;
    const char* cause = library_.error_string(handle_.get());
    return {fmt::format("{} cannot be unpacked: {}. Use a sound copy, or unpack it first.", packed_.name(),
                        cause != nullptr ? cause : "it is cut short")};
  }

 private:
  static la_ssize_t supply(archive* /*handle*/, void* self, const void** bytes) {
    auto& reader = *static_cast<ArchiveReader*>(self);
    const Result<std::size_t> got = reader.packed_.read(reader.block_);
    if (!got) reader.failure_ = got.error();
    *bytes = reader.block_.data();
    return got ? static_cast<la_ssize_t>(*got) : ARCHIVE_FATAL;
  }

  Libarchive library_;
  InputFile packed_;
  std::shared_ptr<std::uint64_t> unpacked_;
  std::string block_ = std::string(InputFile::kHeadSize, '\0');
  std::string skipped_ = block_;
  std::optional<Error> failure_;  // in reading `packed_`
  bool in_member_ = false;
  bool broke_off_ = false;
  std::unique_ptr<archive, decltype(&archive_read_free)> handle_;
};

// Writes out the files of a CTF trace. Their paths are untrusted, so folders and streams are given numbers.
class CtfCopy {
 public:
  static bool is_part(const std::filesystem::path& path, std::string_view head) {
    return path.filename() == "metadata" || head.starts_with("\xc1\x1f\xfc\xc1") ||
           head.starts_with("\xc1\xfc\x1f\xc1");
  }

  Result<> add(const std::filesystem::path& path, InputFile& member) {
    // This stops a forged archive from filling the disk with empty files.
    constexpr std::size_t kMostFiles = 100'000;
    if (++files_ > kMostFiles) return Error{member.name() + " holds too many files. Unpack it first."};
    if (!folder) folder = std::make_unique<store::ScratchFolder>();
    const std::size_t number = numbers_.try_emplace(path.parent_path(), numbers_.size()).first->second;
    const std::string parent = fmt::format("{}/{}", folder->path, number);
    const bool is_metadata = path.filename() == "metadata";
    has_metadata |= is_metadata;
    const std::string name = is_metadata ? parent + "/metadata" : fmt::format("{}/{}", parent, files_);
    Descriptor file;
    if (!folder->path.empty() && (mkdir(parent.c_str(), 0700) == 0 || errno == EEXIST))
      file = Descriptor(::open(name.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
    if (!file) return system_error("Cannot make a working copy of " + member.name());
    (void)TRY(member.copy_to(file.get()));
    return Ok{};
  }

  std::unique_ptr<store::ScratchFolder> folder;
  bool has_metadata = false;

 private:
  std::map<std::filesystem::path, std::size_t> numbers_;
  std::size_t files_ = 0;
};

// Looks for the one trace in an archive, and in the archives and packed files inside it.
class TraceSearch {
 public:
  TraceSearch(const Libarchive& library, std::string name,
              const std::function<bool(const InputFile&)>& is_trace)
      : library_(library), name_(std::move(name)), is_trace_(is_trace) {}

  // `place` is the archive's path inside the others. It is empty for what the user named.
  Result<> search(InputFile archive, const std::string& place, int depth) {
    // An archive can be made to hold itself.
    constexpr int kDeepest = 4;
    if (depth == kDeepest) {
      unreadable_ = Error{
          fmt::format("{} has archives within archives, over {} deep. Unpack it first.", name_, kDeepest)};
      return Ok{};
    }
    const auto reader = std::make_shared<ArchiveReader>(library_, std::move(archive), unpacked_);
    if (const Result<> opened = reader->open(); !opened) {
      unreadable_ = opened.error();
      return Ok{};
    }
    while (const std::optional<std::string> name = TRY(reader->next_member())) {
      InputFile member = TRY(InputFile::open(reader, name_));
      if (member.head().empty() && reader->broke_off()) break;
      const std::string path = reader->is_bare() ? place : place.empty() ? *name : place + "/" + *name;
      if (is_archive(member)) {
        TRY(search(std::move(member), path, depth + 1));
      } else if (reader->is_bare() && place.empty()) {
        // This is the only file, so it can be read as a stream, without a copy.
        found_ = std::move(member);
      } else {
        TRY(take(std::move(member), path));
      }
      if (found_ && reader->is_bare() && place.empty()) return Ok{};
    }
    if (reader->broke_off()) unreadable_ = reader->refusal();
    return Ok{};
  }

  Result<Unpacked> finish() {
    if (found_ && ctf_.has_metadata) return ambiguous("a folder of CTF");
    if (found_) return Unpacked{std::move(*found_)};
    if (ctf_.has_metadata)
      return Unpacked{TRY(InputFile::open(ctf_.folder->path, name_)), std::move(ctf_.folder),
                      unreadable_.has_value()};
    return unreadable_.value_or(Error{name_ + " is an archive, and none of the files in it is a trace."});
  }

 private:
  Result<> take(InputFile member, const std::string& path) {
    if (CtfCopy::is_part(path, member.head())) return ctf_.add(path, member);
    if (!is_trace_(member)) return Ok{};
    if (found_) return ambiguous(path);
    (void)TRY(member.make_seekable());
    found_ = std::move(member);
    found_path_ = path;
    return Ok{};
  }

  Error ambiguous(std::string_view other) const {
    return {fmt::format("{} holds several traces, such as {} and {}. Unpack it, and name one of them.", name_,
                        found_path_, other)};
  }

  Libarchive library_;
  std::string name_;
  const std::function<bool(const InputFile&)>& is_trace_;
  std::shared_ptr<std::uint64_t> unpacked_ = std::make_shared<std::uint64_t>();
  std::optional<InputFile> found_;
  std::string found_path_;
  CtfCopy ctf_;
  std::optional<Error> unreadable_;  // why a part could not be searched
};

}  // namespace

bool is_archive(const InputFile& input) { return !format_of(input.head()).empty(); }

Result<Unpacked> unpack(InputFile archive, const std::function<bool(const InputFile&)>& is_trace) {
  const std::string name = archive.name();
  const Result<Libarchive> library = Libarchive::load();
  if (!library)
    return Error{
        fmt::format("{} is packed as {}, {}", name, format_of(archive.head()), library.error().message)};
  TraceSearch search(*library, name, is_trace);
  TRY(search.search(std::move(archive), "", 0));
  return search.finish();
}

}  // namespace schedwhy::imports
