#include "import/ctf/ctf_folders.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "import/binary/byte_reader.hpp"

namespace schedwhy::imports {
namespace {

namespace fs = std::filesystem;

// Metadata is plain, or cut up into packets. CTF 2 has JSON, with a record separator before each part.
constexpr std::string_view kVersion2Start = "\x1e{";

std::optional<ByteOrder> order_of_packet(std::string_view head) {
  if (head.starts_with("\x57\x1d\xd1\x75")) return ByteOrder{false};
  if (head.starts_with("\x75\xd1\x1d\x57")) return ByteOrder{true};
  return std::nullopt;
}

// Returns CTF's major version. It fails for a truncated metadata packet, on which Babeltrace 2.0 waits for
// ever.
Result<int> check_metadata(const fs::path& folder) {
  constexpr std::size_t kHeaderSize = 37, kSizesAt = 24, kMajorAt = 35;
  const fs::path path = folder / "metadata";
  const Descriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!file) return system_error("Cannot open " + path.string());
  std::error_code error;
  const std::uint64_t size = fs::file_size(path, error);
  std::string header;
  if (error || !read_at(file.get(), 0, kHeaderSize, header)) return damaged_metadata(folder);
  const std::optional<ByteOrder> order = order_of_packet(header);
  if (!order) return header.starts_with(kVersion2Start.front()) ? 2 : 1;
  for (std::uint64_t at = 0; at < size;) {
    if (!read_at(file.get(), at, kHeaderSize, header) || header.size() < kHeaderSize)
      return damaged_metadata(folder);
    const std::uint32_t content_size = order->load<std::uint32_t>(&header[kSizesAt]) / 8;
    const std::uint32_t packet_size = order->load<std::uint32_t>(&header[kSizesAt + 4]) / 8;
    if (content_size < kHeaderSize || content_size > packet_size || content_size > size - at)
      return damaged_metadata(folder);
    at += packet_size;
  }
  return header[kMajorAt];
}

}  // namespace

Error damaged_metadata(const fs::path& folder) {
  return {folder.string() +
          " cannot be read as CTF: its file metadata is cut short or damaged. Copy it again."};
}

CtfFolders CtfFolders::find(const store::InputFile& input) {
  CtfFolders found;
  std::error_code error, ignored;
  if (!input.is_folder()) {
    const std::string_view head = input.head();
    // journalctl's json-seq starts like CTF 2, and has no preamble.
    const bool is_version_2 = head.starts_with(kVersion2Start) && head.find("\"preamble\"") != head.npos;
    const bool is_metadata = head.starts_with("/* CTF") || is_version_2 || order_of_packet(head);
    if (is_metadata && input.path() != "-")
      found.traces = {fs::absolute(input.path(), ignored).parent_path()};
    return found;
  }
  fs::recursive_directory_iterator entry(input.path(), fs::directory_options::skip_permission_denied, error);
  for (int count = 0; !error && entry != fs::end(entry) && !found.is_too_large; entry.increment(error)) {
    found.is_too_large = ++count > kMostEntries;
    if (entry->path().filename() == "metadata" && entry->is_regular_file(ignored))
      found.traces.push_back(entry->path().parent_path());
    if (entry->is_directory(ignored) && access(entry->path().c_str(), R_OK | X_OK) != 0)
      found.unreadable.push_back(entry->path());
  }
  if (error) found.unreadable.emplace_back(input.path());
  std::ranges::sort(found.traces);
  return found;
}

Result<CtfOutline> CtfOutline::of(const fs::path& folder) {
  CtfOutline outline;
  outline.is_version_2 = TRY(check_metadata(folder)) == 2;
  std::error_code error, ignored;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::end(entry);
       entry.increment(error)) {
    if (!entry->is_regular_file(ignored)) continue;
    if (const std::uint64_t size = entry->file_size(error); !error) outline.bytes += size;
    // The library opens an index without checking its type, and would block on a pipe.
    const fs::path index = folder / "index" / (entry->path().filename().string() + ".idx");
    if (fs::is_other(index, ignored))
      return Error{index.string() + " is a pipe or a device, and not an index. Delete it."};
  }
  return outline;
}

}  // namespace schedwhy::imports
