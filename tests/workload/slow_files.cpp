// As another user, passes its recorder descriptors that take a minute to close.
#include <fcntl.h>
#include <linux/fuse.h>
#include <net/if.h>
#include <netinet/in.h>
#include <poll.h>
#include <sched.h>
#include <schedwhy/mark.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <functional>

#include "workload/marks.hpp"
#include "workload/threads.hpp"

namespace workload {
namespace {

constexpr int kPatience = 60;

void need(bool done) {
  if (!done) std::abort();
}

// Calls `serve` in a child, until the recorder is gone.
void keep_up(const std::function<void()>& serve) {
  const pid_t recorder = getppid();
  if (fork() != 0) return;
  for (const double end = now() + kPatience; now() < end && kill(recorder, 0) == 0;) serve();
  _exit(0);
}

// In a child, whose exit does not linger.
void pass(uid_t user, const std::function<int()>& make) {
  if (fork() == 0) {
    const int file = make();
    need(setuid(user) == 0);
    schedwhy_hello_ hello{};
    need(schedwhy_tell_(&hello, file) != 0);
    _exit(0);
  }
  int status = 0;
  need(wait(&status) > 0 && status == 0);
}

// One that no one accepts from.
int make_server() {
  const int server = socket(AF_INET, SOCK_STREAM, 0);
  ifreq loopback{{"lo"}, {}};
  loopback.ifr_flags = IFF_UP;
  const sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  need(ioctl(server, SIOCSIFFLAGS, &loopback) == 0 &&
       bind(server, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
       listen(server, 8) == 0);
  keep_up([] { nap(0.05); });
  return server;
}

int lingering_socket(int server) {
  sockaddr address{};
  socklen_t size = sizeof address;
  const int link = socket(AF_INET, SOCK_STREAM, 0);
  const linger long_time{1, kPatience};
  need(getsockname(server, &address, &size) == 0 && connect(link, &address, size) == 0 &&
       setsockopt(link, SOL_SOCKET, SO_LINGER, &long_time, sizeof long_time) == 0);
  for (const std::string bytes(1 << 16, 'x'); send(link, bytes.data(), bytes.size(), MSG_DONTWAIT) > 0;) {
  }
  return link;
}

// Answers a flush only to the one that has opened the file.
void serve_fuse(int device) {
  static std::uint32_t opener = 0;
  static std::array<fuse_in_header, 4096> request;
  pollfd ready{device, POLLIN, 0};
  if (poll(&ready, 1, 50) <= 0 || read(device, request.data(), sizeof request) <= 0) return;
  const fuse_in_header& asked = request.front();
  struct {
    fuse_out_header header;
    fuse_init_out init;
  } reply{{sizeof reply.header, 0, asked.unique}, {}};
  if (asked.opcode == FUSE_INIT) {
    reply.header.len = sizeof reply;
    reply.init.major = FUSE_KERNEL_VERSION;
    reply.init.minor = FUSE_KERNEL_MINOR_VERSION;
  } else if (asked.opcode == FUSE_OPEN) {
    reply.header.len += sizeof(fuse_open_out);
    opener = asked.pid;
  } else if (asked.opcode != FUSE_FLUSH) {
    reply.header.error = -ENOSYS;
  } else if (asked.pid != opener) {
    return;
  }
  if (write(device, &reply, reply.header.len) < 0) nap(0.001);
}

// False where the kernel has no FUSE.
bool mount_slow_file(const char* path) {
  const int device = open("/dev/fuse", O_RDWR);
  if (device < 0) return false;
  const std::string options = "fd=" + std::to_string(device) + ",rootmode=100644,user_id=0,group_id=0";
  need(unshare(CLONE_NEWNS) == 0 && mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
       close(creat(path, 0600)) == 0 && mount("slow", path, "fuse", 0, options.c_str()) == 0);
  keep_up([device] { serve_fuse(device); });
  return close(device) == 0;
}

}  // namespace

void pass_slow_files(std::array<double, 2> numbers) {
  const auto user = static_cast<uid_t>(numbers[0]);
  const int server = make_server();
  const auto lingering = [server] { return lingering_socket(server); };
  pass(user, lingering);
  if (mount_slow_file("slow")) pass(user, [] { return open("slow", O_RDONLY); });
  nap(0.15);
  if (fork() == 0) {
    need(setuid(user) == 0);
    SCHEDWHY_INSTANT("honest");
    _exit(0);
  }
  wait(nullptr);
  pass(user, lingering);  // for the recorder's exit
}

}  // namespace workload
