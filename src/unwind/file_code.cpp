#include <fmt/core.h>
#include <gelf.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/c_handle.hpp"
#include "symbols/elf_file.hpp"
#include "symbols/function_name.hpp"
#include "symbols/symbol_index.hpp"
#include "unwind/arm_epilogue.hpp"
#include "unwind/code.hpp"
#include "unwind/function_ranges.hpp"
#include "unwind/go_function.hpp"
#include "unwind/mini_debug_info.hpp"
#include "unwind/source_lines.hpp"

namespace schedwhy::unwind {
namespace {

std::pair<time_t, long> last_change(const ElfFile& file) {
  struct stat status{};
  fstat(file.fd(), &status);
  return {status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

std::string folder_of(const ElfFile& file) {
  std::error_code ignored;
  return std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", file.fd()), ignored).parent_path();
}

// libdw reads and unpacks every section that it knows at once, but skips one that is marked as empty. This
// marks those that say nothing of functions and lines, in our copy of the headers.
void hide_unused_debug_sections(Elf* elf) {
  constexpr std::array kUnused{".debug_loc", ".debug_mac", ".debug_pub"};
  std::size_t names = 0;
  if (elf_getshdrstrndx(elf, &names) != 0) return;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header{};
    const char* name = gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : nullptr;
    const auto starts_name = [&](const char* start) { return std::string_view(name).starts_with(start); };
    if (name == nullptr || std::ranges::none_of(kUnused, starts_name)) continue;
    header.sh_type = SHT_NOBITS;
    gelf_update_shdr(section, &header);
  }
}

class FileCode final : public Code {
 public:
  FileCode(ElfFile file, std::optional<ElfFile> debug_file)
      : file_(std::move(file)), debug_file_(std::move(debug_file)), changed_(last_change(file_)) {}

  Rule rule_at(std::uint64_t offset, const Machine& machine) override {
    const std::optional<std::uint64_t> address = file_.address_of(offset);
    if (!address || file_.abi().machine != machine.elf_machine) return Unknown{};
    if (const std::optional<GoFunction> function = go_function_at(*address))
      return function->rule_at(*address, machine);
    if (!eh_frame_) eh_frame_.emplace(dwarf_getcfi_elf(file_.handle()));
    std::optional<FrameRule> rule = FrameRule::at(eh_frame_->get(), *address, machine);
    if (!rule && has_debug_frame()) rule = FrameRule::at(dwarf_getcfi(dwarf()), *address, machine);
    if (rule) return std::move(*rule);
    if (machine.elf_machine == EM_ARM) {
      if (std::optional<std::string> instructions = arm_table().instructions_at(*address))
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
    overwritten_ = overwritten_ || last_change(file_) != changed_;
    if (overwritten_) return {};
    if ((offset & kVariableBit) != 0) return variable_at(offset & ~kVariableBit);
    const std::optional<std::uint64_t> address = file_.address_of(offset);
    if (!address) return {};
    if (const std::optional<GoFunction> function = go_function_at(*address))
      return function->frames_at(*address);
    if (!lines_) lines_.emplace(dwarf(), folder_of(file_with_debug_info()));
    std::vector<SourceFrame> frames = lines_->frames_at(*address);
    if (frames.empty()) frames.emplace_back();
    // Prefer the symbol. It has the class and the namespace, which debug information leaves out of a static
    // function's name.
    std::string& outermost = frames.back().function;
    if (std::string symbol = symbol_at(*address); !symbol.empty()) outermost = std::move(symbol);
    if (outermost.empty()) outermost = name_by_unwind_table(*address);
    if (outermost.empty()) frames.pop_back();
    return frames;
  }

 private:
  // The check can read the whole file, so it waits until the file is needed.
  const ElfFile* debug_file() {
    if (!std::exchange(is_debug_file_checked_, true) && debug_file_ && !is_debug_file_of(*debug_file_, file_))
      debug_file_.reset();
    return debug_file_ ? &*debug_file_ : nullptr;
  }
  const ElfFile& file_with_debug_info() {
    return !file_.address_of_section(".debug_info") && debug_file() != nullptr ? *debug_file() : file_;
  }
  bool has_debug_frame() { return file_with_debug_info().address_of_section(".debug_frame").has_value(); }

  Dwarf* dwarf() {
    if (!dwarf_) {
      Elf* const elf = file_with_debug_info().handle();
      hide_unused_debug_sections(elf);
      dwarf_.emplace(dwarf_begin_elf(elf, DWARF_C_READ, nullptr));
    }
    return dwarf_->get();
  }

  std::optional<GoFunction> go_function_at(std::uint64_t address) {
    if (!std::exchange(is_go_sought_, true)) go_ = GoModule::find(file_);
    return go_ ? GoFunction::containing(*go_, address) : std::nullopt;
  }

  ArmTable arm_table() const { return {section(".ARM.exidx"), section(".ARM.extab")}; }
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

  std::vector<const ElfFile*> files_with_symbols() {
    if (has_all_symbols(file_)) return {&file_};
    if (debug_file() != nullptr && has_all_symbols(*debug_file())) return {&file_, debug_file()};
    if (!mini_debug_info_) mini_debug_info_ = mini_debug_info_of(file_);
    if (mini_debug_info_) return {&file_, &*mini_debug_info_};
    return {&file_};
  }

  std::string symbol_at(std::uint64_t address) {
    if (!functions_) functions_.emplace(files_with_symbols(), SymbolKind::function);
    if (const ElfSymbol* symbol = functions_->containing(address))
      return FunctionName::of(symbol->name()).qualified;
    return is_in_plt(address) ? "[plt]" : "";
  }

  // The frame's line is the offset into the variable.
  std::vector<SourceFrame> variable_at(std::uint64_t address) {
    if (!variables_) variables_.emplace(files_with_symbols(), SymbolKind::variable);
    const ElfSymbol* symbol = variables_->containing(address);
    if (symbol == nullptr || address - symbol->address > UINT32_MAX) return {};
    return {{variable_name_of(symbol->name()), "", static_cast<std::uint32_t>(address - symbol->address)}};
  }

  // Names a function that has no symbol by the file offset of its start, so that its addresses share one row.
  std::string name_by_unwind_table(std::uint64_t address) {
    if (!ranges_) ranges_.emplace(file_);
    std::optional<std::uint64_t> start = ranges_->start_of(address);
    if (!start && file_.abi().machine == EM_ARM) start = arm_table().start_of(address);
    const std::optional<std::uint64_t> offset = start ? file_.offset_of(*start, PF_X) : std::nullopt;
    return offset ? fmt::format("{}+{:#x}", file_.base_name(), *offset) : "";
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
  bool is_debug_file_checked_ = false;
  bool is_go_sought_ = false;
  std::optional<GoModule> go_;
  std::optional<ElfFile> mini_debug_info_;
  std::optional<CHandle<Dwarf_CFI, dwarf_cfi_end>> eh_frame_;
  std::optional<CHandle<Dwarf, dwarf_end>> dwarf_;
  std::optional<SymbolIndex> functions_;
  std::optional<SymbolIndex> variables_;
  std::optional<FunctionRanges> ranges_;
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
