// Each workload has a loop named `victim`, whose last job stalls. Its first number picks the way in which a
// piece of advice is applied, and 0 applies none.
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <schedwhy/mark.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstring>
#include <memory>

#include "workload/causes.hpp"
#include "workload/threads.hpp"

// The tests look for these names.
extern "C" {

pthread_mutex_t prices_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t stock_lock = PTHREAD_MUTEX_INITIALIZER;

// It reads the clock seldom, so that nearly all samples fall into this function itself.
[[gnu::noipa]] void sort_prices(double seconds) {
  for (const double end = workload::now() + seconds; workload::now() < end;) {
    for (unsigned i = 0; i < 100'000; ++i) asm volatile("" : "+r"(i));
  }
}
}

namespace workload {
namespace {

using Numbers = std::array<double, 2>;
using Step = std::function<void()>;

// In seconds. An emulated guest adds delays of its own, so its stalls are longer.
double stall_length() { return getenv("SCHEDWHY_GUEST") != nullptr ? 0.3 : 0.06; }
// Alone on a core this much work is no stall. With a small share of a core it is one.
double brief_work() { return stall_length() / 10; }

int way_of(Numbers numbers) { return static_cast<int>(numbers[0]); }
int first_core() { return allowed_cpus().front(); }
int last_core() { return allowed_cpus().back(); }

void set_nice(int nice) {
  if (setpriority(PRIO_PROCESS, gettid(), nice) != 0) std::abort();
}

void set_policy(int policy, int priority = 0) {
  const sched_param parameters{priority};
  if (sched_setscheduler(0, policy, &parameters) != 0) std::abort();
}

std::jthread start(const char* name, Step body) {
  return std::jthread([name, body = std::move(body)] {
    set_name(name);
    body();
  });
}

// Five brief jobs, and then job 6. `before` runs between the last two.
void run_jobs(const Step& last_job, const Step& before = [] {}) {
  for (int job = 1; job <= 6; ++job) {
    nap(0.001);
    if (job == 6) before();
    SCHEDWHY_FRAME_START("loop");
    job == 6 ? last_job() : spin(50e-6);
    SCHEDWHY_FRAME("loop");
  }
}

// Threads that want a core from `begin` on, for at most five stalls' length or until this object ends.
class Hogs {
 public:
  ~Hogs() { is_over_ = true; }

  void add(const char* name, const Step& settle) {
    threads_.push_back(start(name, [this, settle] {
      settle();
      settled_.give();
      go_.take();
      for (const double end = now() + 5 * stall_length(); !is_over_ && now() < end;) continue;
    }));
    settled_.take();
  }
  void begin() const {
    for (std::size_t i = 0; i < threads_.size(); ++i) go_.give();
  }

 private:
  Pipe settled_;
  Pipe go_;
  std::atomic<bool> is_over_ = false;
  std::vector<std::jthread> threads_;
};

// With these, no other core is idle, and yet each is free for any thread that comes.
void fill_other_cores(Hogs& fillers) {
  for (const int cpu : allowed_cpus()) {
    if (cpu != last_core()) fillers.add("filler", [cpu] { pin(cpu), set_policy(SCHED_IDLE); });
  }
  fillers.begin();
}

// The hogs begin inside the job, so that all of the victim's waiting lies in it.
void work_beside(const Hogs& hogs, const Step& settle) {
  start("victim", [&] {
    settle();
    run_jobs([&] { hogs.begin(), work(brief_work()); });
  });
}

// 1: the function is shorter. 2: another thread calls it.
void own_function(Numbers numbers) {
  const int way = way_of(numbers);
  const Pipe go;
  const std::jthread helper = start("helper", [&] {
    pin(first_core());
    if (way == 2) go.take(), sort_prices(stall_length());
  });
  start("victim", [&] {
    pin(last_core());
    run_jobs([&] { way == 2 ? go.give() : sort_prices(way == 0 ? stall_length() : 0); });
  });
}

// 1: the worker answers sooner.
void slow_worker(Numbers numbers) {
  const Pipe request;
  const Pipe reply;
  const std::jthread worker = start("worker", [&] {
    request.take();
    sort_prices(way_of(numbers) == 0 ? stall_length() : 0);
    reply.give();
  });
  start("victim", [&] { run_jobs([&] { request.give(), reply.take(); }); });
}

void pass_through(pthread_mutex_t& lock) {
  pthread_mutex_lock(&lock);
  pthread_mutex_unlock(&lock);
}

// 1: the holder releases the lock before its slow part. 2: it takes the lock only afterwards.
void slow_holder(Numbers numbers) {
  const int way = way_of(numbers);
  const Pipe go;
  const Pipe begun;
  const std::jthread holder = start("holder", [&] {
    pin(first_core());
    go.take();
    if (way != 2) pthread_mutex_lock(&prices_lock);
    if (way == 1) pthread_mutex_unlock(&prices_lock);
    begun.give();
    sort_prices(stall_length());
    if (way == 2) pthread_mutex_lock(&prices_lock);
    if (way != 1) pthread_mutex_unlock(&prices_lock);
  });
  start("victim", [&] {
    pin(last_core());
    run_jobs([] { pass_through(prices_lock); }, [&] { go.give(), begun.take(); });
  });
}

// 1: the victim sleeps until the worker wakes it.
void spinning(Numbers numbers) {
  const Pipe request;
  const Pipe reply;
  std::atomic<bool> is_done = false;
  const std::jthread worker = start("worker", [&] {
    pin(first_core());
    request.take();
    sort_prices(stall_length());
    is_done = true;
    reply.give();
  });
  start("victim", [&] {
    pin(last_core());
    run_jobs([&] {
      request.give();
      if (way_of(numbers) == 1) return void(reply.take());
      while (!is_done.load(std::memory_order_relaxed)) continue;
    });
  });
}

// 1: both threads take the locks in one order. Otherwise they hang.
void crossed_locks(Numbers numbers) {
  const bool is_ordered = way_of(numbers) == 1;
  const Pipe go;
  const Pipe has_first;
  const Pipe crossing;
  const std::jthread other = start("other", [&] {
    go.take();
    pthread_mutex_lock(is_ordered ? &prices_lock : &stock_lock);
    has_first.give();
    if (!is_ordered) crossing.take();
    pass_through(is_ordered ? stock_lock : prices_lock);
    pthread_mutex_unlock(is_ordered ? &prices_lock : &stock_lock);
  });
  start("victim", [&] {
    run_jobs([&] {
      go.give(), has_first.take();
      pthread_mutex_lock(&prices_lock);
      dprintf(STDOUT_FILENO, "ready\n");
      if (!is_ordered) crossing.give();
      pass_through(stock_lock);
      pthread_mutex_unlock(&prices_lock);
    });
  });
}

// 1: the mutex has priority inheritance. Only the victim is real-time, and it hardly runs.
void inverted(Numbers numbers) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  if (way_of(numbers) == 1) pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
  pthread_mutex_init(&prices_lock, &attributes);
  const Pipe go;
  const Pipe held;
  Hogs hogs;
  hogs.add("hog", [] { pin(last_core()); });
  const std::jthread holder = start("holder", [&] {
    pin(last_core()), set_nice(19);
    go.take();
    pthread_mutex_lock(&prices_lock);
    held.give();
    work(brief_work());
    pthread_mutex_unlock(&prices_lock);
  });
  start("victim", [&] {
    pin(last_core()), set_policy(SCHED_FIFO, 1);
    run_jobs([&] { hogs.begin(), pass_through(prices_lock); }, [&] { go.give(), held.take(); });
  });
}

// 1: the victim may use the idle core too. 2: the hog is moved there.
void confined(Numbers numbers) {
  const int way = way_of(numbers);
  Hogs hogs;
  hogs.add("hog", [way] { pin(way == 2 ? first_core() : last_core()); });
  work_beside(hogs, [way] {
    set_nice(15);
    if (way != 1) pin(last_core());
  });
}

// 1: the victim has the higher real-time priority.
void real_time_rival(Numbers numbers) {
  pin(first_core());
  Hogs fillers;
  fill_other_cores(fillers);
  const Pipe go;
  const std::jthread hog = start("hog", [&] {
    pin(last_core()), set_policy(SCHED_FIFO, 10);
    go.take();
    spin(stall_length());
  });
  nap(brief_work());
  start("victim", [&] {
    pin(last_core()), set_policy(SCHED_FIFO, way_of(numbers) == 1 ? 20 : 5);
    run_jobs([&] { go.give(); });
  });
}

// 1: there is one thread for each core.
void crowded(Numbers numbers) {
  Hogs hogs;
  for (const int cpu : allowed_cpus()) {
    const int count = cpu != last_core() ? 1 : way_of(numbers) == 1 ? 0 : 8;
    for (int i = 0; i < count; ++i) hogs.add("crowd", [cpu] { pin(cpu); });
  }
  work_beside(hogs, [] { pin(last_core()); });
}

// 1: the victim's nice value is 10 below the hog's.
void outweighed(Numbers numbers) {
  const bool is_ahead = way_of(numbers) == 1;
  Hogs fillers;
  fill_other_cores(fillers);
  Hogs hogs;
  hogs.add("hog", [is_ahead] { pin(last_core()), set_nice(is_ahead ? 10 : 0); });
  work_beside(hogs, [is_ahead] { pin(last_core()), set_nice(is_ahead ? 0 : 15); });
}

// The hog is another process. 1: the victim has another core.
void neighbour(Numbers numbers) {
  const Pipe go;
  const pid_t hog = fork();
  if (hog == 0) {
    set_name("hog"), pin(last_core());
    go.take();
    spin(2 * stall_length());
    _exit(0);
  }
  Hogs fillers;
  fill_other_cores(fillers);
  start("victim", [&] {
    pin(way_of(numbers) == 1 ? first_core() : last_core()), set_nice(15);
    run_jobs([&] { go.give(), work(brief_work()); });
  });
  waitpid(hog, nullptr, 0);
}

// 1: the runtime is enough for the job.
void deadline_job(Numbers numbers) {
  start("victim", [&] {
    const auto period = static_cast<std::uint64_t>(2 * brief_work() * 1e9);
    const std::uint64_t runtime = way_of(numbers) == 1 ? period / 5 * 4 : period / 10;
    const struct {
      std::uint32_t size, policy;
      std::uint64_t flags, priorities, runtime, deadline, period;
    } attributes{sizeof attributes, SCHED_DEADLINE, 0, 0, runtime, period, period};
    if (syscall(SYS_sched_setattr, 0, &attributes, 0) != 0) std::abort();
    run_jobs([] { work(brief_work()); });
  });
}

// A real-time thread runs for over two periods of the kernel's limit. 1: it sleeps for a tenth of the time.
void real_time_greed(Numbers numbers) {
  constexpr double kSeconds = 2.5;
  const std::jthread other = start("other", [] { pin(last_core()), spin(kSeconds); });
  start("victim", [&] {
    pin(last_core()), set_policy(SCHED_FIFO, 10);
    for (const double end = now() + kSeconds; now() < end;) {
      spin(0.09);
      if (way_of(numbers) == 1) nap(0.01);
    }
  });
}

// It writes in the current folder, past the page cache. 1: another thread does.
void direct_writes(Numbers numbers) {
  constexpr std::size_t kBytes = 8 << 20;
  const std::unique_ptr<void, decltype(&std::free)> block(std::aligned_alloc(4096, kBytes), std::free);
  std::memset(block.get(), 1, kBytes);
  const int file = open(".", O_TMPFILE | O_WRONLY | O_DIRECT, 0600);
  const auto save = [&] {
    for (const double end = now() + stall_length(); now() < end;) {
      if (pwrite(file, block.get(), kBytes, 0) < 0) std::abort();
    }
  };
  const Pipe go;
  const std::jthread helper = start("helper", [&] {
    if (way_of(numbers) == 1) go.take(), save();
  });
  start("victim", [&] { run_jobs([&] { way_of(numbers) == 1 ? go.give() : save(); }); });
}

// 1: the sleep is shorter.
void long_sleep(Numbers numbers) {
  start("victim", [&] { run_jobs([&] { nap(way_of(numbers) == 1 ? 0.001 : stall_length()); }); });
}

// Another program answers through the FIFOs `request` and `reply` in the current folder.
void ask_peer(Numbers /*numbers*/) {
  const int request = open("request", O_RDWR);
  const int reply = open("reply", O_RDWR);
  start("victim", [&] {
    run_jobs([&] {
      if (char byte = 0; write(request, "\n", 1) != 1 || read(reply, &byte, 1) != 1) std::abort();
    });
  });
}

// The victim gives way to any other thread on the last core, and the rest of the process keeps a recorder
// busy.
void beside_recorder(Numbers /*numbers*/) {
  pin(first_core());
  const Pipe there;
  const Pipe back;
  const std::jthread victim =
      start("victim", [] { pin(last_core()), set_policy(SCHED_IDLE), spin(3 * stall_length()); });
  const std::jthread pong = start("pong", [&] {
    while (there.take() == 0) back.give();
  });
  for (const double end = now() + 3 * stall_length(); now() < end; back.take()) there.give();
  there.give(1);
}

}  // namespace

Workloads remedy_workloads() {
  return {{"own-function", own_function},
          {"slow-worker", slow_worker},
          {"slow-holder", slow_holder},
          {"spinning", spinning},
          {"crossed-locks", crossed_locks},
          {"inverted", inverted},
          {"confined", confined},
          {"real-time-rival", real_time_rival},
          {"crowded", crowded},
          {"outweighed", outweighed},
          {"neighbour", neighbour},
          {"deadline-job", deadline_job},
          {"real-time-greed", real_time_greed},
          {"direct-writes", direct_writes},
          {"ask-peer", ask_peer},
          {"long-sleep", long_sleep},
          {"beside-recorder", beside_recorder}};
}

}  // namespace workload
