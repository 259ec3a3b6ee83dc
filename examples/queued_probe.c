/* Prints a line whenever a thread has to wait for a core, from a poll loop of its own.
 *
 *   queued_probe PID [SECONDS]   watches that process, by default until it exits
 *   queued_probe                 watches two threads of its own fight over one core */
#define _GNU_SOURCE
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <schedwhy/schedwhy.h>
#include <stdio.h>
#include <stdlib.h>

/* A thread can give itself any name, so replace the bytes that are not safe to print. */
static void print_name(const char* name) {
  for (; *name != '\0'; ++name) putchar(*name >= ' ' && *name <= '~' ? *name : '?');
}

static void print_notice(const schedwhy_notice* notice) {
  if (notice->kind == SCHEDWHY_NOTICE_DROPPED) printf("%" PRId64 " notices dropped\n", notice->count);
  if (notice->kind == SCHEDWHY_NOTICE_EVENTS_LOST) printf("%" PRId64 " events lost\n", notice->count);
  if (notice->kind != SCHEDWHY_NOTICE_QUEUED && notice->kind != SCHEDWHY_NOTICE_RESUMED) return;

  print_name(notice->name);
  printf(" (pid %" PRId32 ", tid %" PRId32 ") ", notice->pid, notice->tid);
  if (notice->kind == SCHEDWHY_NOTICE_RESUMED) {
    printf("resumed on core %" PRId32 " after %.3f ms\n", notice->cpu, (double)notice->queued_ns / 1e6);
    return;
  }
  printf("queued on core %" PRId32 ": %s", notice->cpu,
         notice->reason == SCHEDWHY_REASON_PREEMPTED   ? "preempted"
         : notice->reason == SCHEDWHY_REASON_THROTTLED ? "throttled"
                                                       : "woken");
  if (notice->by != NULL) {
    printf(notice->flags & SCHEDWHY_FLAG_BY_INFERRED ? " probably by " : " by ");
    print_name(notice->by->name);
  }
  putchar('\n');
}

static void* fight(void* core) {
  pthread_setname_np(pthread_self(), "fighter");
  sched_setaffinity(0, sizeof(cpu_set_t), core);
  for (const int64_t end = schedwhy_now() + 40000000; schedwhy_now() < end;) {
  }
  return NULL;
}

static void start_fight(void) {
  static cpu_set_t core;
  CPU_SET(sched_getcpu(), &core);
  pthread_t thread;
  for (int i = 0; i < 2 && pthread_create(&thread, NULL, fight, &core) == 0; ++i) pthread_detach(thread);
}

int main(int argc, char** argv) {
  const int32_t pid = argc > 1 ? atoi(argv[1]) : 0;
  const double seconds = argc > 2 ? atof(argv[2]) : argc > 1 ? 1e9 : 0.3;
  if (argc > 3 || (argc > 1 && pid <= 0) || !(seconds > 0 && seconds <= 1e9)) {
    fprintf(stderr, "Usage: queued_probe [PID [SECONDS]]\n");
    return 2;
  }

  const schedwhy_watch_options options = {.size = sizeof options, .pids = &pid, .pid_count = 1};
  schedwhy_watch* watch;
  struct pollfd ready = {.events = POLLIN};
  schedwhy_status status = schedwhy_watch_open(&options, &watch);
  if (status == SCHEDWHY_OK) status = schedwhy_watch_fd(watch, &ready.fd);
  if (status == SCHEDWHY_OK && pid == 0) start_fight();

  const int64_t end = schedwhy_now() + (int64_t)(seconds * 1e9);
  while ((status == SCHEDWHY_OK || status == SCHEDWHY_E_AGAIN) && schedwhy_now() < end) {
    poll(&ready, 1, 100); /* a real program has its own descriptors here too */
    const schedwhy_notice* notice;
    while ((status = schedwhy_watch_next(watch, 0, &notice)) == SCHEDWHY_OK && notice->time_ns < end)
      print_notice(notice);
    fflush(stdout);
  }
  const int failed = status != SCHEDWHY_OK && status != SCHEDWHY_E_AGAIN && status != SCHEDWHY_E_ENDED;
  if (failed) fprintf(stderr, "queued_probe: %s\n", schedwhy_last_error());
  schedwhy_watch_close(watch);
  return failed;
}
