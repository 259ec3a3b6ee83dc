// Code that only a list of addresses and names describes.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/descriptor.hpp"
#include "base/strings.hpp"
#include "symbols/function_name.hpp"
#include "sys/files.hpp"
#include "sys/process.hpp"
#include "unwind/code.hpp"
#include "unwind/perf_map_file.hpp"
#include "unwind/source_lines.hpp"

namespace schedwhy::unwind {
namespace {

std::optional<std::uint64_t> parse_hex(std::string_view text) {
  return parse_number<std::uint64_t>(text.starts_with("0x") ? text.substr(2) : text, 16);
}

class KernelCode final : public Code {
 public:
  explicit KernelCode(std::optional<std::string> text) : text_(std::move(text)) {
    counts_in_addresses = true;
  }

  std::vector<SourceFrame> frames_at(std::uint64_t address) override {
    // kallsyms has no sizes, and leaves out code such as BPF trampolines. So an address this far past a
    // symbol is taken not to belong to it.
    constexpr std::uint64_t kLongestFunction = 1 << 16;
    if (!std::exchange(is_read_, true)) read();
    const auto after = std::ranges::upper_bound(symbols_, address, {}, &Symbol::address);
    if (after == symbols_.begin() || address - after[-1].address > kLongestFunction || after[-1].name.empty())
      return {};
    return {{FunctionName::of(after[-1].name).qualified}};
  }

 private:
  struct Symbol {
    std::uint64_t address;
    std::string_view name;  // empty for data
  };

  // If we may not know the kernel's addresses, kallsyms shows them all as 0.
  void read() {
    if (!text_) text_ = read_small_file("/proc/kallsyms").value_or("");
    for (const std::string_view line : split(*text_, '\n')) {
      const auto [digits, rest] = split_once(line, ' ');
      const auto [type, name] = split_once(rest, ' ');
      const std::uint64_t address = parse_hex(digits).value_or(0);
      const bool is_code = type == "t" || type == "T" || type == "w" || type == "W";
      // Skip the linker's section markers, since each shares its address with a real function.
      if (address != 0 && !name.ends_with("_text_end") && !name.ends_with("_text_start"))
        symbols_.push_back({address, is_code ? split_once(name, '\t').first : ""});
    }
    std::ranges::stable_sort(symbols_, {}, &Symbol::address);
  }

  std::optional<std::string> text_;
  std::vector<Symbol> symbols_;
  bool is_read_ = false;
};

// A larger file is ignored, because the whole of it is read into memory.
constexpr off_t kLargestPerfMap = 256 << 20;

class JitCode final : public PerfMapCode {
 public:
  explicit JitCode(std::uint32_t pid) : file_(pid) {}

  std::vector<SourceFrame> frames_at(std::uint64_t address) override {
    update(file_.open_if_changed());
    return PerfMapCode::frames_at(address);
  }

 private:
  PerfMapFile file_;
};

}  // namespace

PerfMapFile::PerfMapFile(std::uint32_t pid) : name_(fmt::format("perf-{}.map", pid)) {
  const std::string process = proc_folder_of(pid);
  const std::string status = read_small_file(process + "/status").value_or("");
  folder_ = Descriptor(open((process + "/root/tmp").c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!folder_) folder_ = Descriptor(open("/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (const auto ids = find_line(status, "NStgid:"))
    name_ = fmt::format("perf-{}.map", ids->substr(ids->rfind('\t') + 1));
  if (const auto ids = find_line(status, "Uid:")) owner_ = parse_number<uid_t>(split_once(*ids, '\t').first);
}

PerfMapFile::Version PerfMapFile::version_of(const struct stat& file) {
  return {file.st_ino, file.st_size, file.st_mtim.tv_sec, file.st_mtim.tv_nsec};
}

// Anyone can put a file of this name in /tmp, or a link to a file that only root may read.
bool PerfMapFile::is_sound(const struct stat& file) const {
  return S_ISREG(file.st_mode) && file.st_nlink == 1 && file.st_size <= kLargestPerfMap &&
         (!owner_ || file.st_uid == owner_);
}

Descriptor PerfMapFile::open_if_changed() {
  struct stat status{};
  if (!folder_ || fstatat(folder_.get(), name_.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0 ||
      version_of(status) == version_ || !is_sound(status))
    return {};
  Descriptor file(openat(folder_.get(), name_.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  if (!file || fstat(file.get(), &status) != 0 || !is_sound(status)) return {};
  version_ = version_of(status);
  return file;
}

std::vector<SourceFrame> PerfMapCode::frames_at(std::uint64_t address) {
  if (const Descriptor file = std::move(unread_); file) read_new_lines(file.get());
  std::optional<SourceFrame> frame = map_.frame_at(address);
  if (!frame) return {};
  return {std::move(*frame)};
}

// Node appends to its map, and a JVM writes all of it anew. If the bytes that we took last are still in
// their place, the file has only grown.
void PerfMapCode::read_new_lines(int file) {
  constexpr std::size_t kComparedBytes = 4096;
  // A process that keeps rewriting its map must not keep us reading, or fill our memory.
  constexpr std::size_t kMostBytesInAll = 512 << 20;
  struct stat status{};
  if (fstat(file, &status) != 0 || status.st_size > kLargestPerfMap) return;
  const auto size = static_cast<std::size_t>(status.st_size);
  std::string text;
  if (size < taken_ || !read_at(file, taken_ - last_taken_.size(), last_taken_.size(), text) ||
      text != last_taken_) {
    taken_ = 0;
    last_taken_.clear();
  }
  if (bytes_read_ + (size - taken_) > kMostBytesInAll || !read_at(file, taken_, size - taken_, text)) return;
  bytes_read_ += text.size();
  const std::size_t count = map_.add_lines(text);
  taken_ += count;
  const std::size_t kept = std::min(count, kComparedBytes);
  last_taken_.append(text, count - kept, kept);
  last_taken_.erase(0, last_taken_.size() - std::min(last_taken_.size(), kComparedBytes));
}

std::unique_ptr<Code> code_of_kernel() { return std::make_unique<KernelCode>(std::nullopt); }
std::unique_ptr<Code> code_of_kernel(std::string kallsyms) {
  return std::make_unique<KernelCode>(std::move(kallsyms));
}
std::unique_ptr<Code> code_of_jit(std::uint32_t pid) { return std::make_unique<JitCode>(pid); }

}  // namespace schedwhy::unwind
