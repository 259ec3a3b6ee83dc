// Waits on descriptors, and for children.
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <poll.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstddef>
#include <cstdio>
#include <cstdlib>

#include "planted/scenes.hpp"

using planted::need;

[[gnu::noinline]] void read_byte(int from) {
  char byte = 0;
  need(read(from, &byte, 1) == 1);
}

[[gnu::noinline]] void lock_whole_file(int file) { need(flock(file, LOCK_EX) == 0); }

[[gnu::noinline]] void lock_range(int file) {
  struct flock range{};
  range.l_type = F_WRLCK;
  need(fcntl(file, F_OFD_SETLKW, &range) == 0);
}

[[gnu::noinline]] void poll_one(int descriptor, int milliseconds) {
  pollfd wanted{descriptor, POLLIN, 0};
  need(poll(&wanted, 1, milliseconds) >= 0);
}

[[gnu::noinline]] void reap(pid_t child) { need(waitpid(child, nullptr, 0) == child); }

namespace planted {
namespace {

void write_byte(int to) { need(write(to, "\n", 1) == 1); }

int opened(const char* path, int flags = O_RDWR | O_CREAT) {
  const int file = open(path, flags, 0600);
  need(file >= 0);
  return file;
}

int new_fifo(const char* path) {
  need(mkfifo(path, 0600) == 0);
  return opened(path, O_RDWR);
}

void read_from_peer(const char* name, int from, int to) {
  plant_with_peer(name, [from] { read_byte(from); }, [to] { write_byte(to); });
}

void contend_for_file(const char* name, const char* path, void (*lock)(int), bool is_deleted = false) {
  const int held = opened(path);
  const int wanted = opened(path);
  if (is_deleted) need(unlink(path) == 0);
  lock(held);
  // The children of other scenes share the descriptor, so closing it would not be enough.
  plant(
      name, [=] { lock(wanted); },
      [held] {
        struct flock range{};
        range.l_type = F_UNLCK;
        need(flock(held, LOCK_UN) == 0 && fcntl(held, F_OFD_SETLK, &range) == 0);
      });
}

struct Endpoint {
  int socket = -1;
  sockaddr_storage address{};
  socklen_t size = sizeof address;

  sockaddr* name() { return reinterpret_cast<sockaddr*>(&address); }
};

// Prints the port after `name`.
Endpoint bind_to_loopback(const char* name, int family, int type) {
  Endpoint end{socket(family, type, 0)};
  auto& old_form = reinterpret_cast<sockaddr_in&>(end.address);
  end.address.ss_family = family;
  if (family == AF_INET) old_form.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  if (family == AF_INET6) reinterpret_cast<sockaddr_in6&>(end.address).sin6_addr = in6addr_loopback;
  need(bind(end.socket, end.name(), end.size) == 0 && getsockname(end.socket, end.name(), &end.size) == 0 &&
       (type != SOCK_STREAM || listen(end.socket, 0) == 0));
  dprintf(STDOUT_FILENO, "{\"name\": \"%s\", \"port\": %d}\n", name, ntohs(old_form.sin_port));
  return end;
}

int connected_to(Endpoint server, int type = SOCK_STREAM) {
  const int client = socket(server.address.ss_family, type, 0);
  need(connect(client, server.name(), server.size) == 0);
  return client;
}

void read_reply(const char* name, int family, int type) {
  const Endpoint server = bind_to_loopback(name, family, type);
  Endpoint client{connected_to(server, type)};
  if (type == SOCK_STREAM)
    return read_from_peer(name, client.socket, accept(server.socket, nullptr, nullptr));
  need(getsockname(client.socket, client.name(), &client.size) == 0 &&
       connect(server.socket, client.name(), client.size) == 0);
  read_from_peer(name, client.socket, server.socket);
}

void start_sockets() {
  start([] { read_reply("tcp", AF_INET, SOCK_STREAM); });
  start([] { read_reply("tcp6", AF_INET6, SOCK_STREAM); });
  start([] { read_reply("udp", AF_INET, SOCK_DGRAM); });
  start([] { read_reply("udp6", AF_INET6, SOCK_DGRAM); });
  start([] {
    Endpoint server{socket(AF_UNIX, SOCK_STREAM, 0), {}, sizeof(sockaddr_un)};
    reinterpret_cast<sockaddr_un&>(server.address) = {AF_UNIX, "service.sock"};
    need(bind(server.socket, server.name(), server.size) == 0 && listen(server.socket, 1) == 0);
    const int client = connected_to(server);
    read_from_peer("unix", client, accept(server.socket, nullptr, nullptr));
  });
  start([] {
    const Endpoint server = bind_to_loopback("accept", AF_INET, SOCK_STREAM);
    plant(
        "accept", [&] { need(accept(server.socket, nullptr, nullptr) >= 0); }, [&] { connected_to(server); });
  });
  start([] {
    // The first connection fills the backlog, so the second has to try again after a second.
    const Endpoint server = bind_to_loopback("connect", AF_INET, SOCK_STREAM);
    connected_to(server);
    poll_one(server.socket, -1);
    plant(
        "connect", [&] { connected_to(server); },
        [&] { need(accept(server.socket, nullptr, nullptr) >= 0); });
  });
}

void fill(int pipe) {
  const std::string bytes(fcntl(pipe, F_GETPIPE_SZ), 'x');
  need(write(pipe, bytes.data(), bytes.size()) > 0);
}

void drain(int pipe) {
  std::string bytes(fcntl(pipe, F_GETPIPE_SZ), 'x');
  need(read(pipe, bytes.data(), bytes.size()) > 0);
}

void start_copies() {
  start([] {
    const int in = new_fifo("empty.fifo");
    const int out = new_fifo("roomy.fifo");
    plant("splice-in", [=] { need(splice(in, nullptr, out, nullptr, 1, 0) == 1); }, [in] { write_byte(in); });
  });
  start([] {
    const int in = new_fifo("ready.fifo");
    const int out = new_fifo("full.fifo");
    write_byte(in);
    fill(out);
    plant("splice-out", [=] { need(splice(in, nullptr, out, nullptr, 1, 0) == 1); }, [out] { drain(out); });
  });
  start([] {
    const int in = opened("sent.txt");
    const int out = new_fifo("sink.fifo");
    write_byte(in);
    fill(out);
    off_t offset = 0;
    plant("sendfile", [&] { need(sendfile(out, in, &offset, 1) == 1); }, [out] { drain(out); });
  });
}

void start_pipes() {
  start([] {
    std::array<int, 2> ends{};
    need(pipe(ends.data()) == 0);
    read_from_peer("pipe", ends[0], ends[1]);
  });
  start([] {
    need(mkfifo("cwd.fifo", 0600) == 0);
    plant("open-fifo", [] { opened("./cwd.fifo", O_RDONLY); }, [] { opened("cwd.fifo", O_WRONLY); });
  });
  start([] {
    need(mkdir("folder", 0700) == 0 && mkfifo("folder/at.fifo", 0600) == 0);
    const int folder = opened("folder", O_RDONLY);
    plant(
        "openat-fifo", [folder] { need(openat(folder, "at.fifo", O_RDONLY) >= 0); },
        [] { opened("folder/at.fifo", O_WRONLY); });
  });
  start([] {
    // The second wait has the same registers and the same stack as the first.
    const int reused = new_fifo("first.fifo");
    const int second = new_fifo("second.fifo");
    plant(
        "reused",
        [=] {
          for (int i = 0; i < 2; ++i) {
            read_byte(reused);
            need(dup2(second, reused) == reused);
          }
        },
        [=] {
          write_byte(reused);
          linger();
          linger();
          write_byte(second);
        });
  });
  start([] {
    const int master = posix_openpt(O_RDWR | O_NOCTTY);
    need(master >= 0 && unlockpt(master) == 0);
    const int terminal = opened(ptsname(master), O_RDWR | O_NOCTTY);
    plant("terminal", [terminal] { read_byte(terminal); }, [master] { write_byte(master); });
  });
}

void start_polls() {
  start([] {
    aio_context_t context = 0;
    need(syscall(SYS_io_setup, 1, &context) == 0);
    io_event event{};
    timespec patience{0, 200'000'000};
    run_as("aio", [&] { need(syscall(SYS_io_getevents, context, 1, 1, &event, &patience) == 0); });
  });
  start([] { run_as("poll-timeout", [quiet = new_fifo("quiet.fifo")] { poll_one(quiet, 200); }); });
  start([] {
    const int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    const itimerspec soon{{}, {0, 1'000'000}};
    plant(
        "poll-timerfd", [timer] { poll_one(timer, 600'000); },
        [&] { need(timerfd_settime(timer, 0, &soon, nullptr) == 0); });
  });
}

// The child still has its parent's name when the wait begins.
pid_t fork_sleeper() {
  const pid_t child = fork();
  if (child != 0) return child;
  linger();
  execl("/bin/sleep", "sleep", "0", nullptr);
  _exit(1);
}

void start_children() {
  start([] { run_as("child", [] { reap(fork_sleeper()); }); });
  start([] {
    const pid_t outside = fork();
    if (outside != 0) return reap(outside);
    need(unshare(CLONE_NEWPID) == 0);
    if (const pid_t first = fork(); first != 0) {
      reap(first);
    } else {
      name_thread("contained");
      reap(fork_sleeper());
    }
    _exit(0);
  });
  start([] {
    run_as("vfork", [] {
      static std::array<std::max_align_t, 8192> stack;
      const auto slow_start = [](void*) {
        name_thread("spawned");
        linger();
        return 0;
      };
      reap(clone(slow_start, stack.end(), CLONE_VFORK | SIGCHLD, nullptr));
    });
  });
}

// Removing the object ends the wait, and leaves nothing behind.
void start_system_v() {
  start([] {
    const int set = semget(IPC_PRIVATE, 1, 0600);
    sembuf take{0, -1, 0};
    plant("semaphore", [&] { semop(set, &take, 1); }, [set] { need(semctl(set, 0, IPC_RMID) == 0); });
  });
  start([] {
    const int queue = msgget(IPC_PRIVATE, 0600);
    long type = 0;
    plant(
        "queue", [&] { msgrcv(queue, &type, 0, 0, 0); },
        [queue] { need(msgctl(queue, IPC_RMID, nullptr) == 0); });
  });
}

}  // namespace

// The test makes the two FIFOs, and runs the server.
void ask_server() {
  const int reply = opened("reply", O_RDWR);
  const int request = opened("request", O_WRONLY);
  run_as("client", [=] {
    in_slow_frame([=] {
      write_byte(request);
      read_byte(reply);
    });
  });
}

void start_descriptors() {
  start([] { contend_for_file("flock", "whole.lock", lock_whole_file); });
  start([] { contend_for_file("fcntl", "range.lock", lock_range); });
  start([] { contend_for_file("deleted", "gone.lock", lock_whole_file, true); });
  start_sockets();
  start_pipes();
  start_copies();
  start_polls();
  start_children();
  start_system_v();
}

}  // namespace planted
