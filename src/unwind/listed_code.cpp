// Code that only a list of addresses and names describes.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>

#include "base/descriptor.hpp"
#include "base/strings.hpp"
#include "symbols/function_name.hpp"
#include "sys/files.hpp"
#include "sys/process.hpp"
#include "unwind/code.hpp"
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

class JitCode final : public Code {
 public:
  // The folder is opened now, because a container's /tmp cannot be reached once the process has gone.
  explicit JitCode(std::uint32_t pid) : name_(fmt::format("perf-{}.map", pid)) {
    counts_in_addresses = true;
    const std::string process = proc_folder_of(pid);
    const std::string status = read_small_file(process + "/status").value_or("");
    folder_ = Descriptor(open((process + "/root/tmp").c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!folder_) folder_ = Descriptor(open("/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (const auto ids = find_line(status, "NStgid:"))
      name_ = fmt::format("perf-{}.map", ids->substr(ids->rfind('\t') + 1));
    if (const auto ids = find_line(status, "Uid:"))
      owner_ = parse_number<uid_t>(split_once(*ids, '\t').first);
  }

  std::vector<SourceFrame> frames_at(std::uint64_t address) override {
    if (folder_) read();
    auto after = functions_.upper_bound(address);
    if (after == functions_.begin() || address >= (--after)->second.end) return {};
    return {{after->second.name}};
  }

 private:
  struct Function {
    std::uint64_t end;
    std::string name;
  };

  // The file is checked first. Anyone can put a file of this name in /tmp, or a link to a file that only root
  // may read.
  void read() {
    // A larger file is ignored, because the whole of it is read into memory.
    constexpr off_t kLargest = 256 << 20;
    const Descriptor folder = std::move(folder_);
    const auto is_sound = [&](const struct stat& file) {
      return S_ISREG(file.st_mode) && file.st_nlink == 1 && file.st_size <= kLargest &&
             (!owner_ || file.st_uid == owner_);
    };
    struct stat status {};
    if (fstatat(folder.get(), name_.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0 || !is_sound(status)) return;
    const Descriptor file(
        openat(folder.get(), name_.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    std::string text;
    if (!file || fstat(file.get(), &status) != 0 || !is_sound(status) ||
        !read_at(file.get(), 0, status.st_size, text))
      return;
    for (const std::string_view line : split(text, '\n')) {
      const auto [first, rest] = split_once(line, ' ');
      const auto [second, name] = split_once(rest, ' ');
      const std::optional<std::uint64_t> start = parse_hex(first);
      const std::optional<std::uint64_t> size = parse_hex(second);
      if (!start || !size || *start + *size <= *start) continue;
      // Later code replaces what was there.
      functions_.erase(functions_.lower_bound(*start), functions_.lower_bound(*start + *size));
      functions_[*start] = {*start + *size, std::string(trim(name))};
    }
  }

  Descriptor folder_;
  std::string name_;
  std::optional<uid_t> owner_;
  std::map<std::uint64_t, Function> functions_;
};

}  // namespace

std::unique_ptr<Code> code_of_kernel() { return std::make_unique<KernelCode>(std::nullopt); }
std::unique_ptr<Code> code_of_kernel(std::string kallsyms) {
  return std::make_unique<KernelCode>(std::move(kallsyms));
}
std::unique_ptr<Code> code_of_jit(std::uint32_t pid) { return std::make_unique<JitCode>(pid); }

}  // namespace schedwhy::unwind
