#include <gelf.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/c_handle.hpp"
#include "symbols/elf_file.hpp"
#include "symbols/function_name.hpp"
#include "symbols/symbol_table.hpp"
#include "unwind/arm_epilogue.hpp"
#include "unwind/code.hpp"
#include "unwind/source_lines.hpp"

namespace schedwhy::unwind {
namespace {

std::pair<time_t, long> last_change(const ElfFile& file) {
  struct stat status {};
  fstat(file.fd(), &status);
  return {status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

class FileCode final : public Code {
 public:
  FileCode(ElfFile file, std::optional<ElfFile> debug_file)
      : file_(std::move(file)), debug_file_(std::move(debug_file)), changed_(last_change(file_)) {}

  Rule rule_at(std::uint64_t offset, const Machine& machine) override {
    const std::optional<std::uint64_t> address = file_.address_of(offset);
    if (!address || file_.abi().machine != machine.elf_machine) return Unknown{};
    if (!eh_frame_) eh_frame_.emplace(dwarf_getcfi_elf(file_.handle()));
    std::optional<FrameRule> rule = FrameRule::at(eh_frame_->get(), *address, machine);
    if (!rule && has_debug_frame()) rule = FrameRule::at(dwarf_getcfi(dwarf()), *address, machine);
    if (rule) return std::move(*rule);
    if (machine.elf_machine == EM_ARM) {
      const ArmTable table{section(".ARM.exidx"), section(".ARM.extab")};
      if (std::optional<std::string> instructions = table.instructions_at(*address))
        return std::move(*instructions);
    }
    if (is_start_of_thread(*address)) return Outermost{};
    if (machine.elf_machine != EM_ARM) return Unknown{};
    // The caller subtracts one from a return address. No instruction is at an odd address, so an odd one is a
    // return address.
    const bool after_call = *address % 2 != 0;
    ArmEpilogue epilogue = ArmEpilogue::find(
        section(".text"), static_cast<std::uint32_t>(*address + (after_call ? 1 : 0)), after_call);
    if (epilogue.instructions) return std::move(*epilogue.instructions);
    return epilogue.never_returns && after_call ? Rule(Outermost{}) : Unknown{};
  }

  std::vector<SourceFrame> frames_at(std::uint64_t offset) override {
    const std::optional<std::uint64_t> address = file_.address_of(offset);
    if (!lines_) {
      overwritten_ = last_change(file_) != changed_;
      lines_.emplace(overwritten_ ? nullptr : dwarf());
    }
    if (!address || overwritten_) return {};
    std::vector<SourceFrame> frames = lines_->frames_at(*address);
    // Prefer the symbol. It has the class and the namespace, which debug information leaves out of a static
    // function's name.
    std::string symbol = symbol_at(*address);
    if (frames.empty() && !symbol.empty()) frames.emplace_back();
    if (!symbol.empty()) frames.back().function = std::move(symbol);
    return frames;
  }

 private:
  const ElfFile& file_with_debug_info() const {
    return debug_file_ && !file_.address_of_section(".debug_info") ? *debug_file_ : file_;
  }
  bool has_debug_frame() const {
    return file_with_debug_info().address_of_section(".debug_frame").has_value();
  }

  Dwarf* dwarf() {
    if (!dwarf_) dwarf_.emplace(dwarf_begin_elf(file_with_debug_info().handle(), DWARF_C_READ, nullptr));
    return dwarf_->get();
  }

  ArmTable::Section section(std::string_view name) const {
    return {static_cast<std::uint32_t>(file_.address_of_section(name).value_or(0)),
            file_.content_of_section(name)};
  }

  // The loader's entry point has no unwind table. On 32-bit Arm, neither has a program's entry point, nor
  // clone.
  bool is_start_of_thread(std::uint64_t address) {
    // This many bytes from the entry point on are taken to be the entry code.
    constexpr std::uint64_t kLongestEntryCode = 96;
    GElf_Ehdr header{};
    gelf_getehdr(file_.handle(), &header);
    if (header.e_entry != 0 && address - (header.e_entry & ~std::uint64_t{1}) < kLongestEntryCode)
      return true;
    return header.e_machine == EM_ARM && symbol_at(address).ends_with("clone");
  }

  // If the function has several names, this returns the plainest: "read", and not "__GI___libc_read".
  std::string symbol_at(std::uint64_t address) {
    if (!symbols_) symbols_.emplace(file_, debug_file_ ? &*debug_file_ : nullptr);
    const FunctionSymbol* best = symbols_->containing(address);
    if (best == nullptr) return is_in_plt(address) ? "[plt]" : "";
    const auto oddness = [](const FunctionSymbol& symbol) {
      return std::tuple(symbol.old_version, symbol.name.find_first_not_of('_'), symbol.name.size());
    };
    const auto& all = symbols_->functions();
    const auto first = std::ranges::lower_bound(all, best->address, {}, &FunctionSymbol::address);
    const auto end = std::ranges::upper_bound(all, best->address, {}, &FunctionSymbol::address);
    return FunctionName::of(std::ranges::min_element(first, end, {}, oddness)->name).qualified;
  }

  bool is_in_plt(std::uint64_t address) const {
    return std::ranges::any_of(std::array{".plt", ".plt.sec", ".plt.got"}, [&](const char* name) {
      return address - file_.address_of_section(name).value_or(0) < file_.content_of_section(name).size();
    });
  }

  ElfFile file_;
  std::optional<ElfFile> debug_file_;
  std::pair<time_t, long> changed_;
  bool overwritten_ = false;
  std::optional<CHandle<Dwarf_CFI, dwarf_cfi_end>> eh_frame_;
  std::optional<CHandle<Dwarf, dwarf_end>> dwarf_;
  std::optional<SymbolTable> symbols_;
  std::optional<SourceLines> lines_;
};

}  // namespace

std::vector<SourceFrame> Code::frames_at(std::uint64_t /*offset*/) { return {}; }

std::unique_ptr<Code> code_of_file(ElfFile file, std::optional<ElfFile> debug_file) {
  return std::make_unique<FileCode>(std::move(file), std::move(debug_file));
}

std::unique_ptr<Code> code_of_file(ElfFile file) {
  std::optional<ElfFile> debug_file = find_debug_file(file);
  return code_of_file(std::move(file), std::move(debug_file));
}

}  // namespace schedwhy::unwind
