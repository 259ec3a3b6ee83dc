#include "capture/probes/semaphore.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <system_error>

#include "sys/process.hpp"

namespace schedwhy {
namespace {

bool add_to_count(int memory, std::uint64_t address, int step) {
  std::uint16_t count = 0;
  // The memory of an exited process reads as empty, which sets no errno.
  errno = ESRCH;
  if (pread(memory, &count, sizeof count, static_cast<off_t>(address)) != sizeof count) return false;
  if (count == (step < 0 ? 0 : UINT16_MAX)) return true;
  count += step;
  return pwrite(memory, &count, sizeof count, static_cast<off_t>(address)) == sizeof count;
}

// On overlayfs and btrfs, stat gives another device than /proc/PID/maps does. Overlayfs may also add high
// bits to the inode.
bool maps_file(const FileMapping& mapping, const ElfFile& file) {
  if (FileId{mapping.device, mapping.inode} == file.id()) return true;
  return static_cast<std::uint32_t>(mapping.inode ^ file.id().inode) == 0 &&
         (mapping.path == file.path() || mapping.path == real_path(file.path()));
}

}  // namespace

std::optional<std::uint64_t> find_address(const std::vector<FileMapping>& mappings, const ElfFile& file,
                                          std::uint64_t offset, Segment segment) {
  std::optional<std::uint64_t> address;
  for (const FileMapping& mapping : mappings) {
    const bool suits = segment == Segment::code ? mapping.executable : mapping.writable && !mapping.shared;
    if (suits && offset >= mapping.offset && offset - mapping.offset < mapping.end - mapping.start &&
        maps_file(mapping, file))
      address = mapping.start + (offset - mapping.offset);
    // lld puts two writable segments into one page of the file, and the program's data is in the second. So
    // for data, the last match wins.
    if (address && segment == Segment::code) break;
  }
  return address;
}

Result<std::unique_ptr<RaisedSemaphore>> RaisedSemaphore::raise(const ProbeSite& site, std::uint32_t pid,
                                                                std::uint64_t address) {
  Descriptor memory(open((proc_folder_of(pid) + "/mem").c_str(), O_RDWR | O_CLOEXEC));
  if (!memory || !add_to_count(memory.get(), address, 1))
    return Error{std::generic_category().message(errno), errno == ENOENT ? ESRCH : errno};
  return std::unique_ptr<RaisedSemaphore>(new RaisedSemaphore(site, pid, address, std::move(memory)));
}

RaisedSemaphore::~RaisedSemaphore() {
  // After a dlclose, something else may be mapped at the address.
  if (find_address(file_mappings_of(pid_), *site_.file, site_.semaphore_offset, Segment::data) == address_)
    add_to_count(memory_.get(), address_, -1);
}

}  // namespace schedwhy
