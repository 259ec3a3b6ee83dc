#include "tui/held_output.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <termios.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "render/figures.hpp"
#include "sys/privileges.hpp"
#include "tui/rescue.hpp"

namespace schedwhy::tui {
namespace {

using Block = std::array<char, 8192>;

// The end of the output, which is always kept: more than a terminal scrolls back, and little for any disk.
constexpr std::uint64_t kTail = 4 << 20;
// A command that prints for days must not fill the disk, so the output takes at most this part of its room.
constexpr std::uint64_t kPartsOfFreeSpace = 4;

HeldOutput* holder = nullptr;

// /var/tmp is on a disk where /tmp may be memory.
Descriptor unnamed_file() {
  for (const char* folder : {static_cast<const char*>(secure_getenv("TMPDIR")), "/var/tmp", "/tmp"}) {
    if (folder == nullptr) continue;
    if (Descriptor file(open(folder, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600)); file) return file;
  }
  return Descriptor(memfd_create("output", MFD_CLOEXEC));
}

std::uint64_t room_for(int file) {
  struct statvfs disk{};
  if (fstatvfs(file, &disk) != 0) return kTail;
  return std::max(kTail, std::uint64_t{disk.f_bavail} * disk.f_frsize / kPartsOfFreeSpace);
}

// A session keeps the signal blocked, so it shows only as pending. This and `send` are safe in a signal
// handler.
bool is_interrupted() {
  sigset_t pending;
  return sigpending(&pending) == 0 && sigismember(&pending, SIGINT) == 1;
}

void send(int fd, const char* bytes, ssize_t size) {
  for (ssize_t sent = 0; size > 0 && (sent = write(fd, bytes, size)) > 0; size -= sent) bytes += sent;
}

std::string without_escapes(std::string_view line) {
  while (line.ends_with('\r')) line.remove_suffix(1);
  line.remove_prefix(line.rfind('\r') + 1);  // a progress bar shows its last state
  std::string text;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line.substr(at).starts_with("\033[")) {
      for (at += 2; at < line.size() && line[at] < '@';) ++at;
    } else if (line[at] == '\t') {
      text.append(8 - text.size() % 8, ' ');
    } else {
      text += line[at];
    }
  }
  return text;
}

}  // namespace

Result<std::unique_ptr<HeldOutput>> HeldOutput::begin() {
  std::unique_ptr<HeldOutput> held(new HeldOutput());
  constexpr int kFlags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  held->near_end_ = Descriptor(posix_openpt(kFlags | O_NONBLOCK));
  if (held->near_end_ && unlockpt(held->near_end_.get()) == 0)
    held->far_end_ = Descriptor(ioctl(held->near_end_.get(), TIOCGPTPEER, kFlags));
  if (std::array<int, 2> ends{}; !held->far_end_ && pipe2(ends.data(), O_CLOEXEC) == 0) {  // no /dev/pts
    held->near_end_ = Descriptor(ends[0]);
    held->far_end_ = Descriptor(ends[1]);
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
  }
  held->file_ = unnamed_file();
  held->stop_ = Descriptor(eventfd(0, EFD_CLOEXEC));
  const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  if (!held->far_end_ || !held->file_ || !held->stop_ || !nothing)
    return system_error("Cannot keep the command's output");

  held->room_ = room_for(held->file_.get());

  const int far_end = held->far_end_.get();
  if (termios modes{}; tcgetattr(far_end, &modes) == 0) {
    modes.c_oflag &= ~OPOST;  // the real terminal will see to that
    tcsetattr(far_end, TCSANOW, &modes);
  }
  if (winsize size{}; ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0) ioctl(far_end, TIOCSWINSZ, &size);
  // Without this, a command that runs as the caller of sudo could not open /dev/stderr.
  if (const auto user = sudo_user()) [[maybe_unused]]
    const int changed = fchown(far_end, user->uid, -1);

  for (int fd = 0; fd <= STDERR_FILENO; ++fd) {
    if (isatty(fd) == 0) continue;
    held->originals_[fd] = Descriptor(fcntl(fd, F_DUPFD_CLOEXEC, 0));
    if (held->originals_[fd]) dup2(fd == STDIN_FILENO ? nothing.get() : far_end, fd);
  }

  // The thread inherits the mask, and must take no signal.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  held->pump_ = std::thread(&HeldOutput::pump, held.get());
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  holder = held.get();
  after_rescue(write_out_after_crash);
  return held;
}

HeldOutput::~HeldOutput() {
  if (!pump_.joinable()) return;
  release();
  eventfd_write(stop_.get(), 1);
  pump_.join();
  // This is more than a terminal buffers. There is a limit because a child of the command may write for ever.
  for (int blocks = 0; blocks < 64 && move_some();) ++blocks;
}

void HeldOutput::pump() {
  std::array<pollfd, 2> inputs{{{near_end_.get(), POLLIN, 0}, {stop_.get(), POLLIN, 0}}};
  while (poll(inputs.data(), inputs.size(), -1) < 0 || inputs[1].revents == 0) move_some();
}

bool HeldOutput::move_some() {
  const std::lock_guard lock(mutex_);
  Block block;
  const ssize_t size = read(near_end_.get(), block.data(), block.size());
  if (size <= 0) return false;
  if (released_) {
    send(STDOUT_FILENO, block.data(), size);
  } else {
    const ssize_t kept = std::max<ssize_t>(write(file_.get(), block.data(), size), 0);
    size_ += kept;
    dropped_ += size - kept;
    if (size_ - begin_ > room_ + kTail / 4) {
      begin_ = size_ - room_;
      fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(begin_));
    }
  }
  return true;
}

std::uint64_t HeldOutput::write_out() const {
  const bool was_interrupted = is_interrupted();
  std::uint64_t skipped = 0;
  Block block;
  for (std::uint64_t at = begin_;;) {
    // A terminal takes minutes for a gigabyte, so Ctrl-C skips to the end.
    if (at + kTail < size_ && !was_interrupted && is_interrupted()) {
      skipped = size_ - kTail - at;
      at += skipped;
    }
    const ssize_t size = pread(file_.get(), block.data(), block.size(), static_cast<off_t>(at));
    if (size <= 0) return skipped;
    send(originals_[STDOUT_FILENO].get(), block.data(), size);
    at += size;
  }
}

void HeldOutput::write_out_after_crash() {
  holder->write_out();
  Block block;
  send(holder->originals_[STDOUT_FILENO].get(), block.data(),
       read(holder->near_end_.get(), block.data(), block.size()));
}

void HeldOutput::release() {
  if (released_) return;
  after_rescue(nullptr);
  // What we wrote last must reach the terminal before whatever we print next.
  for (int blocks = 0; blocks < 64 && move_some();) ++blocks;
  const std::lock_guard lock(mutex_);
  released_ = true;
  for (int fd = 0; fd <= STDERR_FILENO; ++fd) {
    if (originals_[fd]) dup2(originals_[fd].get(), fd);
  }
  const std::uint64_t skipped = write_out();
  file_.reset();
  const auto warn = [](std::uint64_t bytes, const char* why) {
    if (bytes == 0) return;
    (void)write_all(STDERR_FILENO,
                    "schedwhy: warning: " + format_bytes(bytes) + " of the command's output " + why + "\n");
  };
  warn(skipped, "were skipped on Ctrl-C.");
  warn(begin_ + dropped_, "are lost, for lack of room. Set TMPDIR, or redirect it.");
}

std::vector<std::string> HeldOutput::last_lines(std::size_t most_bytes) const {
  const std::uint64_t end = size_;
  const auto size = static_cast<std::size_t>(std::min<std::uint64_t>(end, most_bytes));
  std::string bytes;
  std::vector<std::string> lines;
  if (!read_at(file_.get(), end - size, size, bytes)) return lines;
  for (std::size_t at = 0; at < bytes.size();) {
    const std::size_t stop = std::min(bytes.find('\n', at), bytes.size());
    lines.push_back(without_escapes(std::string_view(bytes).substr(at, stop - at)));
    at = stop + 1;
  }
  if (size < end && lines.size() > 1) lines.erase(lines.begin());  // it starts in mid-line
  return lines;
}

}  // namespace schedwhy::tui
