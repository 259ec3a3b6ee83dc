#include "capture/ftrace/drain.hpp"

#include <sys/uio.h>

namespace schedwhy {

Result<std::size_t> drain_pipe(int pipe, const FtraceFormat& format, Nanos kernel_time, FtraceRing& ring) {
  // The kernel fills each buffer of a readv with one page.
  constexpr std::size_t kMostPages = 16;
  // With large pages, one call takes fewer of them, to stay within this size.
  constexpr std::size_t kBytesPerRead = 64 << 10;
  const std::size_t page_size = format.page_size;
  const std::size_t count = std::clamp<std::size_t>(kBytesPerRead / page_size, 1, kMostPages);
  for (std::size_t total = 0;;) {
    FtracePages pages = ring.take_spare();
    pages.storage.resize(count * page_size);
    std::array<iovec, kMostPages> buffers{};
    for (std::size_t i = 0; i < count; ++i) buffers[i] = {&pages.storage[i * page_size], page_size};
    const ssize_t got = readv(pipe, buffers.data(), static_cast<int>(count));
    // A core has no buffer until it first comes online.
    if (got < 0 && errno != EAGAIN && errno != ENODEV) return system_error("Cannot read the trace buffer");
    pages.size = std::max<ssize_t>(got, 0);
    total += pages.size;
    // A busy core keeps writing, so the pipe may never be empty. Stop at the first page that starts late
    // enough.
    const bool done =
        pages.size < pages.storage.size() ||
        FtracePage(std::span(pages.storage).last(page_size), format.word_size).time() >= kernel_time;
    ring.add(std::move(pages));
    if (done) return total;
  }
}

}  // namespace schedwhy
