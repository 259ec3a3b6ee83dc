#include "record/watch/line_output.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <condition_variable>
#include <deque>
#include <mutex>

#include "record/session/background.hpp"

namespace schedwhy {
namespace {

// Lines are handed over at this size even within one poll, so that the reader can start. It fits a pipe's
// buffer.
constexpr std::size_t kFlushBytes = 60'000;

// Blocks even if another program has made the descriptor non-blocking. Returns 0 or the errno.
int write_blocking(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(fd, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (errno == EAGAIN) {
      pollfd writable{fd, POLLOUT, 0};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

// The whole lines that fit one atomic write, or one line that does not.
std::string_view first_piece(std::string_view lines) {
  const std::size_t last = lines.rfind('\n', PIPE_BUF - 1);
  return lines.substr(0, (last != std::string_view::npos ? last : lines.find('\n')) + 1);
}

}  // namespace

struct LineOutput::Shared {
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::string> waiting;
  std::atomic<bool> closed = false;
  std::atomic<std::size_t> unwritten_bytes = 0;
  std::atomic<std::size_t> unwritten_lines = 0;
  std::atomic<int> failure = 0;
};

Result<LineOutput> LineOutput::open(int fd) {
  LineOutput output;
  output.shared_ = std::make_shared<Shared>();
  // It cannot be joined, since a write may never return.
  TRY(start_thread([fd, shared = output.shared_] { write_until_closed(fd, shared); })).detach();
  return output;
}

LineOutput::~LineOutput() {
  if (!shared_) return;
  const std::lock_guard lock(shared_->mutex);
  shared_->closed = true;
  shared_->changed.notify_one();
}

void LineOutput::write_until_closed(int fd, const std::shared_ptr<Shared>& shared) {
  for (;;) {
    std::unique_lock lock(shared->mutex);
    shared->changed.wait(lock, [&] { return shared->closed || !shared->waiting.empty(); });
    if (shared->closed) return;
    const std::string lines = std::move(shared->waiting.front());
    shared->waiting.pop_front();
    lock.unlock();
    for (std::string_view rest = lines; !rest.empty() && !shared->closed;) {
      const std::string_view piece = first_piece(rest);
      shared->failure = write_blocking(fd, piece);
      if (shared->failure != 0) return;
      rest.remove_prefix(piece.size());
      shared->unwritten_lines -= std::ranges::count(piece, '\n');
      shared->unwritten_bytes -= piece.size();
    }
  }
}

bool LineOutput::has_room() const { return shared_->unwritten_bytes + added_.size() < kCapacity; }

void LineOutput::add(std::string_view line) {
  added_.append(line) += '\n';
  if (added_.size() >= kFlushBytes) flush();
}

void LineOutput::flush() {
  if (added_.empty()) return;
  shared_->unwritten_bytes += added_.size();
  shared_->unwritten_lines += std::ranges::count(added_, '\n');
  {
    const std::lock_guard lock(shared_->mutex);
    shared_->waiting.push_back(added_);  // a copy has no spare capacity
  }
  shared_->changed.notify_one();
  added_.clear();
}

bool LineOutput::drained() const { return shared_->unwritten_bytes == 0 || failure() != 0; }

std::int64_t LineOutput::unwritten() const { return static_cast<std::int64_t>(shared_->unwritten_lines); }

int LineOutput::failure() const { return shared_->failure; }

}  // namespace schedwhy
