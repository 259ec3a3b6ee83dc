#include "sys/unshared_descriptor.hpp"

#include <pthread.h>
#include <unistd.h>

#include <mutex>
#include <vector>

namespace schedwhy {
namespace {

std::mutex mutex;
// This is indexed by descriptor. It is never destroyed, since helper threads may outlive main.
std::vector<bool>* listed = nullptr;

void close_in_child() {
  for (std::size_t fd = 0; listed != nullptr && fd < listed->size(); ++fd) {
    if ((*listed)[fd]) close(static_cast<int>(fd));
    (*listed)[fd] = false;
  }
  mutex.unlock();
}

}  // namespace

UnsharedDescriptor::UnsharedDescriptor(Descriptor fd) : fd_(std::move(fd)) {
  if (!fd_) return;
  [[maybe_unused]] static const int registered =
      pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, close_in_child);
  const std::lock_guard lock(mutex);
  if (listed == nullptr) listed = new std::vector<bool>();
  listed->resize(std::max<std::size_t>(listed->size(), get() + 1));
  (*listed)[get()] = true;
}

void UnsharedDescriptor::reset() {
  if (!fd_) return;
  {
    const std::lock_guard lock(mutex);
    (*listed)[get()] = false;
  }
  // Close outside the lock, because a close can take long enough to hold up a fork.
  fd_.reset();
}

}  // namespace schedwhy
