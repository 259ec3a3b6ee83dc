// Waits for pages, memory, disks and the kernel's own locks.
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <thread>

#include "planted/scenes.hpp"

using planted::need;

namespace {
const auto kPage = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}

[[gnu::noinline]] void touch_pages(volatile char* pages, std::size_t bytes) {
  for (std::size_t at = 0; at < bytes; at += kPage) pages[at] = 1;
}

[[gnu::noinline]] void append_from(int file, const char* bytes, std::size_t size) {
  need(write(file, bytes, size) == static_cast<ssize_t>(size));
}

[[gnu::noinline]] void sync_journal(int file) { need(fsync(file) == 0); }

[[gnu::noinline]] void load_pages(int file, std::size_t bytes) {
  char byte = 0;
  for (std::size_t at = 0; at < bytes; at += kPage) need(pread(file, &byte, 1, static_cast<off_t>(at)) == 1);
}

namespace planted {
namespace {

// Without a file, the pages are anonymous.
char* map_pages(std::size_t bytes, int file = -1) {
  void* pages =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | (file < 0 ? MAP_ANONYMOUS : 0), file, 0);
  need(pages != MAP_FAILED);
  return static_cast<char*>(pages);
}

int open_for_writing(const char* path) {
  const int file = open(path, O_RDWR | O_CREAT, 0600);
  need(file >= 0);
  return file;
}

// A fault on this page waits until `supply` is called.
class WithheldPage {
 public:
  explicit WithheldPage(int file = -1) : bytes_(map_pages(kPage, file)) {
    uffdio_api api{UFFD_API, 0, 0};
    uffdio_register wanted{range(), UFFDIO_REGISTER_MODE_MISSING, 0};
    need(ioctl(faults_, UFFDIO_API, &api) == 0 && ioctl(faults_, UFFDIO_REGISTER, &wanted) == 0);
  }

  char* bytes() const { return bytes_; }
  void await_fault() const {
    pollfd fault{faults_, POLLIN, 0};
    need(poll(&fault, 1, -1) == 1);
  }
  void supply() const {
    uffdio_zeropage zeros{range(), 0, 0};
    need(ioctl(faults_, UFFDIO_ZEROPAGE, &zeros) == 0);
  }

 private:
  uffdio_range range() const { return {reinterpret_cast<std::uintptr_t>(bytes_), kPage}; }

  int faults_ = static_cast<int>(syscall(SYS_userfaultfd, O_NONBLOCK));
  char* bytes_;
};

void fault_on(const char* name, int file) {
  const WithheldPage page(file);
  plant(name, [&] { touch_pages(page.bytes(), 1); }, [&] { page.supply(); });
}

// A write keeps the file's locks while it waits for the page that it copies from.
void write_behind_another(const char* name, int first, int second) {
  const WithheldPage page;
  std::thread writer([&] {
    name_thread("writer");
    append_from(first, page.bytes(), 1);
  });
  page.await_fault();
  plant(name, [second] { append_from(second, "x", 1); }, [&] { page.supply(); });
  writer.join();
}

void set(const std::string& path, const std::string& value) {
  need(static_cast<bool>(std::ofstream(path) << value << std::flush));
}

}  // namespace

void start_kernel_waits() {
  start([] { fault_on("anonymous-page", -1); });
  start([] {
    const int file = memfd_create("table", 0);
    need(ftruncate(file, static_cast<off_t>(kPage)) == 0);
    fault_on("memfd-page", file);
  });
  start([] { write_behind_another("inode-lock", open_for_writing("log.txt"), open_for_writing("log.txt")); });
  start([] {
    const int file = open_for_writing("shared.txt");
    write_behind_another("position-lock", file, file);
  });
}

void wait_for_disk() {
  const std::size_t bytes = 64 * kPage;
  const int file = open_for_writing("journal.dat");
  append_from(file, std::string(bytes, 'x').data(), bytes);
  run_as("fsync", [file] { sync_journal(file); });
  // Each page must come from the disk by itself, and be waited for.
  const auto with_cold_file = [=](const char* name, const std::function<void(char*)>& use) {
    char* const pages = map_pages(bytes, file);
    need(posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED) == 0 &&
         posix_fadvise(file, 0, 0, POSIX_FADV_RANDOM) == 0 && madvise(pages, bytes, MADV_RANDOM) == 0);
    run_as(name, [&] { use(pages); });
    munmap(pages, bytes);
  };
  with_cold_file("read", [=](char*) { load_pages(file, bytes); });
  with_cold_file("file-page", [=](char* pages) { touch_pages(pages, bytes); });
  with_cold_file("page-in-call", [=](char* pages) { append_from(memfd_create("copy", 0), pages, bytes); });
}

// `limit` is the cgroup's file that holds the child back, until it is set to `lifted`.
void exceed_limit(const std::string& cgroup, const std::string& limit, const std::string& lifted) {
  constexpr std::size_t kBytes = 32 << 20;
  const pid_t child = fork();
  if (child == 0) {
    char* const pages = map_pages(kBytes);
    madvise(pages, kBytes, MADV_NOHUGEPAGE);
    set(cgroup + "/cgroup.procs", "0");
    name_thread("limited");
    touch_pages(pages, kBytes);
    _exit(0);
  }
  // Joining the cgroup can block too, so the child's name shows when that is over.
  for (std::string name; name != "limited"; usleep(5000)) {
    std::ifstream("/proc/" + std::to_string(child) + "/comm") >> name;
    need(waitpid(child, nullptr, WNOHANG) == 0);
  }
  await_state(child, "DZ");
  linger();
  set(cgroup + "/" + limit, lifted);
  need(waitpid(child, nullptr, 0) == child);
}

void swap_in(const std::string& cgroup) {
  constexpr std::size_t kBytes = 2 << 20;
  set(cgroup + "/cgroup.procs", "0");
  char* const pages = map_pages(kBytes);
  madvise(pages, kBytes, MADV_NOHUGEPAGE);
  touch_pages(pages, kBytes);
  need(madvise(pages, kBytes, MADV_PAGEOUT) == 0);
  // The pages stay in the swap cache until they have been written, and are then reclaimed. The kernel reports
  // an error if it finds less than it was asked for.
  for (int i = 0; i < 3; ++i) {
    linger();
    std::ofstream(cgroup + "/memory.reclaim") << kBytes;
  }
  run_as("swapped", [=] { touch_pages(pages, kBytes); });
}

}  // namespace planted
