#pragma once

#include <map>
#include <memory>
#include <optional>

#include "import/binary/byte_reader.hpp"
#include "unwind/code.hpp"

namespace schedwhy::imports {

// The symbols that simpleperf stores in its perf.data: those of the functions that its samples hit.
class EmbeddedSymbols {
 public:
  struct Function {
    std::uint64_t size = 0;
    std::string name;
  };
  using Functions = std::map<std::uint64_t, Function>;  // by their address in the file

  // The features FILE and FILE2. False if one is damaged.
  bool read_files(ByteReader bytes, bool is_protobuf);
  // The records DSO and SYMBOL, which came before those features.
  void read_file_record(ByteReader bytes);
  void read_symbol_record(ByteReader bytes);
  // The record KERNEL_SYMBOL, which is a copy of /proc/kallsyms.
  void read_kallsyms(ByteReader bytes);

  // The Code objects that these return look symbols up on demand, so the symbols can be read later.
  // `mapped_offset` is the file offset of the file's first mapping.
  std::unique_ptr<unwind::Code> code_of_file(const std::string& path, std::uint64_t mapped_offset) const;
  // For a JIT compiler's code, whose symbols have the addresses of the process.
  std::unique_ptr<unwind::Code> code_in_memory(const std::string& path) const;
  std::unique_ptr<unwind::Code> code_of_kernel() const;
  void place_module(std::uint64_t start, const std::string& path) { modules_[start] = path; }

  // Null for a file without symbols.
  const Functions* functions_of(const std::string& path) const;

 private:
  struct File {
    // The address of its first executable byte, and that byte's offset. Old versions leave the offset out.
    std::uint64_t first_address = 0;
    std::optional<std::uint64_t> first_offset;
    Functions functions;
  };

  void read_file(ByteReader& bytes);
  void read_file_message(std::string_view bytes);
  std::vector<unwind::SourceFrame> frames_at_address(const std::string& path, std::uint64_t address) const;
  std::vector<unwind::SourceFrame> frames_at_offset(const std::string& path, std::uint64_t offset,
                                                    std::uint64_t mapped_offset) const;
  std::vector<unwind::SourceFrame> frames_in_kernel(std::uint64_t address) const;

  std::map<std::string, File> files_;
  std::map<std::uint64_t, File*> files_by_id_;
  std::map<std::uint64_t, std::string> modules_;  // by their start
  std::unique_ptr<unwind::Code> kallsyms_;
};

}  // namespace schedwhy::imports
