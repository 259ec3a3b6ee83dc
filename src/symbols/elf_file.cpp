#include "symbols/elf_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <gelf.h>
#include <sys/stat.h>
#include <zlib.h>

#include <cstring>

#include "symbols/elfutils_trees.hpp"

namespace schedwhy {
namespace {

Elf_Scn* find_section(Elf* elf, std::string_view name, GElf_Shdr& header) {
  std::size_t names = 0;
  if (elf_getshdrstrndx(elf, &names) != 0) return nullptr;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    const char* found = gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : nullptr;
    if (found != nullptr && name == found) return section;
  }
  return nullptr;
}

template <class Visit>
void for_each_section(Elf* elf, std::uint32_t type, const Visit& visit) {
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header{};
    if (gelf_getshdr(section, &header) == nullptr || header.sh_type != type) continue;
    if (Elf_Data* data = elf_getdata(section, nullptr); data != nullptr && data->d_buf != nullptr)
      visit(header, *data);
  }
}

Error not_elf(const std::string& path) { return {path + " is not an ELF program or library.", ENOEXEC}; }

std::string_view bytes_of(const Elf_Data& data) {
  return {static_cast<const char*>(data.d_buf), data.d_size};
}
std::string_view until_zero(std::string_view text) { return text.substr(0, text.find('\0')); }

}  // namespace

void ElfFile::Close::operator()(Elf* elf) const { elf_end(elf); }

Result<ElfFile> ElfFile::open(const std::string& path, const std::string& root) {
  return open_at(root + path, path, root);
}

Result<ElfFile> ElfFile::open_at(const std::string& place, const std::string& path, const std::string& root) {
  // Merely opening a device can have an effect. So take an O_PATH descriptor first, and open the file only if
  // it is a regular one.
  const Descriptor held(::open(place.c_str(), O_PATH | O_CLOEXEC));
  struct stat status{};
  if (!held || fstat(held.get(), &status) != 0) return system_error("Cannot read " + path);
  if (!S_ISREG(status.st_mode)) return not_elf(path);
  constexpr int kFlags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
  Descriptor fd(::open(fmt::format("/proc/self/fd/{}", held.get()).c_str(), kFlags));
  if (!fd && errno == ENOENT) fd = Descriptor(::open(place.c_str(), kFlags));  // /proc is not mounted
  if (!fd) return system_error("Cannot read " + path);
  return adopt(std::move(fd), path, root);
}

Result<ElfFile> ElfFile::adopt(Descriptor fd, const std::string& path, const std::string& root) {
  ElfFile file;
  file.path_ = path;
  file.root_ = root;
  file.fd_ = std::move(fd);
  struct stat status{};
  if (fstat(file.fd(), &status) != 0 || !S_ISREG(status.st_mode)) return not_elf(path);
  file.id_ = {status.st_dev, status.st_ino};
  elf_version(EV_CURRENT);
  file.elf_.reset(elf_begin(file.fd(), ELF_C_READ, nullptr));
  if (!file.elf_ || elf_kind(file.handle()) != ELF_K_ELF) return not_elf(path);
  TRY(file.read_headers(status.st_size));
  return file;
}

Result<> ElfFile::read_headers(std::uint64_t file_size) {
  GElf_Ehdr header{};
  std::size_t count = 0;
  if (gelf_getehdr(handle(), &header) == nullptr || elf_getphdrnum(handle(), &count) != 0)
    return Error{path_ + " has damaged ELF headers.", ENOEXEC};
  if (header.e_type != ET_EXEC && header.e_type != ET_DYN)
    return Error{path_ + " is an ELF file, but not a program or a shared library.", ENOEXEC};
  abi_ = {header.e_machine, header.e_ident[EI_CLASS] == ELFCLASS64 ? 8U : 4U};
  GElf_Phdr segment{};
  for (std::size_t i = 0; i < count && gelf_getphdr(handle(), static_cast<int>(i), &segment) != nullptr;
       ++i) {
    if (segment.p_type != PT_LOAD) continue;
    layout_.start = std::min<std::uint64_t>(layout_.start, segment.p_vaddr);
    layout_.end = std::max<std::uint64_t>(layout_.end, segment.p_vaddr + segment.p_memsz);
    if ((segment.p_flags & PF_X) != 0 && !layout_.code_address) {
      layout_.code_offset = segment.p_offset;
      layout_.code_address = segment.p_vaddr;
    }
    if (segment.p_offset > file_size) continue;
    segments_.push_back({segment.p_vaddr, segment.p_offset,
                         std::min<std::uint64_t>(segment.p_filesz, file_size - segment.p_offset),
                         segment.p_flags});
  }
  return Ok{};
}

std::optional<std::uint64_t> ElfFile::offset_of(std::uint64_t address, std::uint32_t flags) const {
  for (const Segment& segment : segments_) {
    if ((segment.flags & flags) == flags && address >= segment.address &&
        address - segment.address < segment.size)
      return segment.offset + (address - segment.address);
  }
  return std::nullopt;
}

std::optional<std::uint64_t> ElfFile::address_of(std::uint64_t offset) const {
  for (const Segment& segment : segments_) {
    if (offset >= segment.offset && offset - segment.offset < segment.size)
      return segment.address + (offset - segment.offset);
  }
  return std::nullopt;
}

std::optional<std::uint64_t> ElfFile::address_of_section(std::string_view name) const {
  GElf_Shdr header{};
  return find_section(handle(), name, header) != nullptr ? std::optional(header.sh_addr) : std::nullopt;
}

std::string_view ElfFile::content_of_section(std::string_view name) const {
  GElf_Shdr header{};
  const Elf_Data* data = elf_getdata(find_section(handle(), name, header), nullptr);
  return data != nullptr && data->d_buf != nullptr ? bytes_of(*data) : std::string_view();
}

std::vector<ElfNote> ElfFile::notes_of(std::string_view owner) const {
  std::vector<ElfNote> notes;
  for_each_section(handle(), SHT_NOTE, [&](const GElf_Shdr&, Elf_Data& data) {
    GElf_Nhdr note{};
    std::size_t name = 0;
    std::size_t content = 0;
    for (std::size_t next = 0; (next = gelf_getnote(&data, next, &note, &name, &content)) != 0;) {
      if (until_zero(bytes_of(data).substr(name, note.n_namesz)) == owner)
        notes.push_back({note.n_type, bytes_of(data).substr(content, note.n_descsz)});
    }
  });
  return notes;
}

std::string ElfFile::build_id() const {
  // A longer id is ignored. The file is untrusted, and the id becomes part of a path.
  constexpr std::size_t kLongest = 64;
  for (const ElfNote& note : notes_of("GNU")) {
    if (note.type != NT_GNU_BUILD_ID || note.content.size() < 2 || note.content.size() > kLongest) continue;
    std::string id;
    for (const char byte : note.content) id += fmt::format("{:02x}", static_cast<unsigned char>(byte));
    return id;
  }
  return {};
}

ElfLinkage ElfFile::linkage() const {
  ElfLinkage linkage;
  for_each_section(handle(), SHT_DYNAMIC, [&](const GElf_Shdr& header, Elf_Data& data) {
    GElf_Dyn entry{};
    for (int i = 0; gelf_getdyn(&data, i, &entry) != nullptr && entry.d_tag != DT_NULL; ++i) {
      const char* text = elf_strptr(handle(), header.sh_link, entry.d_un.d_val);
      if (text == nullptr) continue;
      if (entry.d_tag == DT_NEEDED) linkage.needed.emplace_back(text);
      if (entry.d_tag == DT_SONAME) linkage.soname = text;
      if (entry.d_tag == DT_RPATH) linkage.rpath = text;
      if (entry.d_tag == DT_RUNPATH) linkage.runpath = text;
    }
  });
  return linkage;
}

std::optional<ElfFile> find_debug_file(const ElfFile& file, const std::string& debug_folder) {
  const std::string id = file.build_id();
  std::vector<std::string> paths;
  if (!id.empty())
    paths.push_back(fmt::format("{}/.build-id/{}/{}.debug", debug_folder, id.substr(0, 2), id.substr(2)));
  const std::string link(until_zero(file.content_of_section(".gnu_debuglink")));
  if (!link.empty() && link.find('/') == std::string::npos) {
    const std::string folder = file.path().substr(0, file.path().rfind('/') + 1);
    paths.insert(paths.end(), {folder + link, folder + ".debug/" + link, debug_folder + folder + link});
  }
  for (const std::string& path : paths) {
    Result<ElfFile> debug = ElfFile::open(path, file.root());
    if (!debug && !file.root().empty()) debug = ElfFile::open(path);
    if (debug && debug->id() != file.id() && debug->build_id() == id) return std::move(*debug);
  }
  return std::nullopt;
}

bool is_debug_file_of(const ElfFile& debug, const ElfFile& file) {
  if (const std::string id = file.build_id(); !id.empty()) return debug.build_id() == id;
  // A sparse file could otherwise keep us reading for hours.
  constexpr std::uint64_t kLargest = std::uint64_t{4} << 30;
  constexpr std::size_t kPiece = 1 << 18;
  // The link ends with the checksum.
  const std::string_view link = file.content_of_section(".gnu_debuglink");
  std::uint32_t wanted = 0;
  if (link.size() <= sizeof wanted) return false;
  std::memcpy(&wanted, &link[link.size() - sizeof wanted], sizeof wanted);
  uLong checksum = 0;
  std::string piece;
  for (std::uint64_t at = 0; at < kLargest && read_at(debug.fd(), at, kPiece, piece); at += kPiece) {
    checksum = crc32_z(checksum, reinterpret_cast<const Bytef*>(piece.data()), piece.size());
    if (piece.size() < kPiece) return checksum == wanted;
  }
  return false;
}

}  // namespace schedwhy
