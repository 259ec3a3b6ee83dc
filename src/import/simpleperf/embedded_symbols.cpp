// The layouts are those of simpleperf's record_file_reader.cpp, record_file.proto and record.h.

#include "import/simpleperf/embedded_symbols.hpp"

#include <functional>

#include "import/binary/protobuf.hpp"
#include "symbols/function_name.hpp"
#include "unwind/source_lines.hpp"

namespace schedwhy::imports {
namespace {

using Frames = std::vector<unwind::SourceFrame>;

enum FileType : std::uint8_t { kKernelModule = 1, kElf = 2, kDex = 3 };

// simpleperf writes this for an offset that it does not know.
constexpr std::uint64_t kNoOffset = UINT64_MAX;

class LookedUpCode final : public unwind::Code {
 public:
  LookedUpCode(bool by_address, std::function<Frames(std::uint64_t)> look_up) : look_up_(std::move(look_up)) {
    counts_in_addresses = by_address;
  }

  Frames frames_at(std::uint64_t offset) override { return look_up_(offset); }

 private:
  std::function<Frames(std::uint64_t)> look_up_;
};

// Names of C++ functions can be far longer than ByteReader::c_string allows.
std::string take_name(ByteReader& bytes) {
  std::string name(before_zero(ByteReader(bytes).rest()));
  bytes.skip(name.size() + 1);
  return name;
}

}  // namespace

bool EmbeddedSymbols::read_files(ByteReader bytes, bool is_protobuf) {
  while (bytes.left() > 0) {
    ByteReader entry(bytes.take(bytes.u32()), bytes.order());
    if (!bytes.ok()) return false;
    try {
      is_protobuf ? read_file_message(entry.rest()) : read_file(entry);
    } catch (const protozero::exception&) {
      return false;
    }
    if (!entry.ok()) return false;
  }
  return true;
}

void EmbeddedSymbols::read_file(ByteReader& bytes) {
  File& file = files_[take_name(bytes)];
  const std::uint32_t type = bytes.u32();
  file.first_address = bytes.u64();
  for (std::uint32_t count = bytes.u32(); count > 0 && bytes.ok(); --count) {
    const std::uint64_t address = bytes.u64();
    file.functions[address] = {bytes.u32(), take_name(bytes)};
  }
  // The addresses of a dex file are its offsets.
  if (type == kDex) file.first_offset = file.first_address;
  if ((type == kElf || type == kKernelModule) && bytes.left() > 0) file.first_offset = bytes.u64();
}

void EmbeddedSymbols::read_file_message(std::string_view bytes) {
  const pbf_reader message(bytes.data(), bytes.size());
  File& file = files_[std::string(text_in(message, 1))];
  const std::uint64_t type = number_in(message, 2);
  file.first_address = number_in(message, 3);
  file.first_offset =
      type == kDex ? file.first_address : number_in(message_in(message, type == kKernelModule ? 7 : 6), 1);
  for (pbf_reader symbols = message; symbols.next(4, kMessage);) {
    const pbf_reader symbol = symbols.get_message();
    file.functions[number_in(symbol, 1)] = {number_in(symbol, 2), std::string(text_in(symbol, 3))};
  }
}

void EmbeddedSymbols::read_file_record(ByteReader bytes) {
  bytes.skip(8);
  const std::uint64_t id = bytes.u64();
  const std::uint64_t first_address = bytes.u64();
  File& file = files_[take_name(bytes)];
  file.first_address = first_address;
  files_by_id_[id] = &file;
}

void EmbeddedSymbols::read_symbol_record(ByteReader bytes) {
  const std::uint64_t address = bytes.u64();
  const std::uint64_t size = bytes.u64();
  if (const auto file = files_by_id_.find(bytes.u64()); file != files_by_id_.end())
    file->second->functions[address] = {size, take_name(bytes)};
}

void EmbeddedSymbols::read_kallsyms(ByteReader bytes) {
  kallsyms_ = unwind::code_of_kernel(std::string(bytes.take(bytes.u32())));
}

const EmbeddedSymbols::Functions* EmbeddedSymbols::functions_of(const std::string& path) const {
  const auto file = files_.find(path);
  return file != files_.end() && !file->second.functions.empty() ? &file->second.functions : nullptr;
}

Frames EmbeddedSymbols::frames_at_address(const std::string& path, std::uint64_t address) const {
  const Functions* functions = functions_of(path);
  if (functions == nullptr) return {};
  const auto after = functions->upper_bound(address);
  if (after == functions->begin()) return {};
  const auto& [start, function] = *std::prev(after);
  if (address - start >= function.size) return {};
  return {{function.name.starts_with("_Z") ? FunctionName::of(function.name).qualified : function.name}};
}

Frames EmbeddedSymbols::frames_at_offset(const std::string& path, std::uint64_t offset,
                                         std::uint64_t mapped_offset) const {
  const auto found = files_.find(path);
  if (found == files_.end()) return {};
  const File& file = found->second;
  const std::uint64_t first_offset = file.first_offset.value_or(kNoOffset);
  return frames_at_address(
      path, offset - (first_offset == kNoOffset ? mapped_offset : first_offset) + file.first_address);
}

// A module whose file was not on the device has its symbols among the kernel's.
Frames EmbeddedSymbols::frames_in_kernel(std::uint64_t address) const {
  Frames frames = frames_at_address("[kernel.kallsyms]", address);
  if (const auto after = modules_.upper_bound(address); frames.empty() && after != modules_.begin())
    frames = frames_at_offset(std::prev(after)->second, address - std::prev(after)->first, 0);
  return frames.empty() && kallsyms_ ? kallsyms_->frames_at(address) : frames;
}

std::unique_ptr<unwind::Code> EmbeddedSymbols::code_of_file(const std::string& path,
                                                            std::uint64_t mapped_offset) const {
  return std::make_unique<LookedUpCode>(false, [this, path, mapped_offset](std::uint64_t offset) {
    return frames_at_offset(path, offset, mapped_offset);
  });
}

std::unique_ptr<unwind::Code> EmbeddedSymbols::code_in_memory(const std::string& path) const {
  return std::make_unique<LookedUpCode>(
      true, [this, path](std::uint64_t address) { return frames_at_address(path, address); });
}

std::unique_ptr<unwind::Code> EmbeddedSymbols::code_of_kernel() const {
  return std::make_unique<LookedUpCode>(true,
                                        [this](std::uint64_t address) { return frames_in_kernel(address); });
}

}  // namespace schedwhy::imports
