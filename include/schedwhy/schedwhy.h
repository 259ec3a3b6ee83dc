/* libschedwhy: when was a thread not running, and why? docs/library.md is the manual.
 *
 * Times are nanoseconds on CLOCK_MONOTONIC, or on a trace's own clock. A figure that cannot be known is
 * SCHEDWHY_UNKNOWN, never 0. Texts are safe to print, but a `name` is in its own bytes.
 *
 * Every struct starts with its size, and later versions add fields at the end. One that you allocate must be
 * zeroed, with `size` set: in C, `{.size = sizeof x}`. In options, 0 and NULL are the defaults, and so is a
 * null pointer for all of them. Later versions can also add constants to each list.
 *
 * Any thread may make any call, also at the same time, unless the call says otherwise. A handle must not be
 * in use when it is closed, and closing NULL does nothing. No call is safe in a signal handler. A handle
 * belongs to the process that opened it: after fork, the child's calls fail with SCHEDWHY_E_FORKED. */
#ifndef SCHEDWHY_SCHEDWHY_H
#define SCHEDWHY_SCHEDWHY_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define SCHEDWHY_UNKNOWN (-1)
#define SCHEDWHY_FOREVER INT64_MAX /* as a timeout, or as the end of a range */

/* ---- Errors ---- */

/* A call that fails sets the handle or result that it would have made to NULL. */
typedef int32_t schedwhy_status;
enum {
  SCHEDWHY_OK = 0,
  SCHEDWHY_E_FAILED = 1,      /* for a reason with no code of its own */
  SCHEDWHY_E_INVALID = 2,     /* a wrong argument, or a call out of turn */
  SCHEDWHY_E_NOT_FOUND = 3,   /* there is no such process, thread or file */
  SCHEDWHY_E_DENIED = 4,      /* it needs more privilege */
  SCHEDWHY_E_UNSUPPORTED = 5, /* this kernel, source or version of the library cannot do it */
  SCHEDWHY_E_RESOURCES = 6,   /* out of memory, descriptors or disk space */
  SCHEDWHY_E_AGAIN = 7,       /* the answer did not come within the timeout */
  SCHEDWHY_E_FORKED = 8,      /* the handle is the parent process's */
  SCHEDWHY_E_ENDED = 9        /* the watched processes have exited */
};

/* The cause and the way out, for the calling thread's latest failure. Valid until its next one. */
const char* schedwhy_last_error(void);
/* A few words for any status. */
const char* schedwhy_status_text(schedwhy_status status);
/* Of the library that is loaded, like "0.1.0". */
const char* schedwhy_version(void);
int64_t schedwhy_now(void);

/* ---- What the answers are made of ---- */

enum {
  SCHEDWHY_SEES_SWITCHES = 1, /* without them there are totals, and no intervals */
  SCHEDWHY_SEES_WAKEUPS = 2,
  SCHEDWHY_SEES_MIGRATIONS = 4, /* every move, also between two runs */
  SCHEDWHY_SEES_OTHER_THREADS = 8,
  SCHEDWHY_SEES_IOWAIT = 16,
  SCHEDWHY_SEES_THROTTLING = 32,
  SCHEDWHY_SEES_SITES = 64 /* the calls and objects of waits, and in a trace of the tool their stacks */
};

/* Where a handle's facts come from. The texts last as long as the handle. */
typedef struct schedwhy_info {
  uint32_t size;
  uint32_t sees;        /* SCHEDWHY_SEES_ bits */
  const char* source;   /* "bpf", "ftrace", "perf" or "proc"; a trace may name another */
  const char* warnings; /* what the user should know, a line each; often empty */
  int64_t start_ns;
  int64_t end_ns;      /* how far the facts reach */
  int64_t lost_events; /* unknown for a trace that would not show a loss, or that lacks a part */
} schedwhy_info;

enum {
  SCHEDWHY_ACTOR_THREAD = 1,
  SCHEDWHY_ACTOR_IDLE = 2, /* a core with nothing to do */
  SCHEDWHY_ACTOR_INTERRUPT = 3,
  SCHEDWHY_ACTOR_SOFTIRQ = 4,
  SCHEDWHY_ACTOR_TIMER = 5
};

/* Who held a core, or what woke a thread. */
typedef struct schedwhy_actor {
  uint32_t size;
  int32_t kind;   /* SCHEDWHY_ACTOR_ */
  int32_t pid;    /* of a thread */
  int32_t tid;    /* of a thread */
  int32_t number; /* of an interrupt or a softirq */
  const char* name;
} schedwhy_actor;

enum {
  SCHEDWHY_STATE_UNKNOWN = 0,
  SCHEDWHY_STATE_RUNNING = 1,
  SCHEDWHY_STATE_QUEUED = 2,  /* runnable, but not on a core */
  SCHEDWHY_STATE_WAITING = 3, /* it gave up its core, and the source cannot see when it was woken */
  SCHEDWHY_STATE_SLEEPING = 4,
  SCHEDWHY_STATE_BLOCKED = 5,
  SCHEDWHY_STATE_STOPPED = 6
};

enum {
  SCHEDWHY_REASON_NONE = 0,
  /* Why a thread is queued. */
  SCHEDWHY_REASON_PREEMPTED = 1,
  SCHEDWHY_REASON_WOKEN = 2,
  SCHEDWHY_REASON_CREATED = 3,
  SCHEDWHY_REASON_THROTTLED = 4,
  /* Why it is blocked. */
  SCHEDWHY_REASON_IOWAIT = 5,
  /* Why its state is unknown. */
  SCHEDWHY_REASON_NO_EVIDENCE = 6, /* it was not watched then */
  SCHEDWHY_REASON_LOST = 7         /* the events were lost, or are too old */
};

/* A part of one thread's life in one state, cut to the range that was asked for. */
typedef struct schedwhy_interval {
  uint32_t size;
  int32_t state;  /* SCHEDWHY_STATE_ */
  int32_t reason; /* SCHEDWHY_REASON_ */
  int32_t pid;
  int32_t tid;
  int32_t from_cpu; /* the core that it runs on, or last ran on */
  int32_t to_cpu;   /* the core that it runs on, or that it got when the interval ended */
  int64_t start_ns;
  int64_t end_ns;
  const char* name;
  /* These are NULL where they do not apply or were not seen. */
  const schedwhy_actor* by;    /* queued: who held the core that it waited for the longest */
  const schedwhy_actor* waker; /* asleep, or queued after that: what woke it */
  /* Only a history with objects or spans has it, and not for a run. */
  const struct schedwhy_site* site;
} schedwhy_interval;

/* The interval lasts until it returns. Anything but 0 ends the listing, which is no failure. */
typedef int (*schedwhy_interval_fn)(const schedwhy_interval* interval, void* user);

enum {
  /* The kernel's totals alone: `preempted_ns` includes the delay after a wake-up. */
  SCHEDWHY_BASIS_TOTALS = 1,
  /* Each switch: `waiting_ns` includes the delay after a wake-up. */
  SCHEDWHY_BASIS_SWITCHES = 2,
  /* Each switch and each wake-up: the delay is a part of its own. */
  SCHEDWHY_BASIS_WAKEUPS = 3
};

enum {
  SCHEDWHY_VERDICT_UNKNOWN = 0,
  SCHEDWHY_VERDICT_OWN_WORK = 1,
  SCHEDWHY_VERDICT_SCHEDULER = 2, /* it was ready, and had no core */
  SCHEDWHY_VERDICT_WAITING = 3,   /* for a timer, a lock, a device or another thread */
  SCHEDWHY_VERDICT_HARDWARE = 4   /* a job ran on a slow clock or a little core; never in a split */
};

/* Where one thread's wall time went. The parts that are known add up to end_ns - start_ns, exactly. */
typedef struct schedwhy_split {
  uint32_t size;
  int16_t basis;   /* SCHEDWHY_BASIS_ */
  int16_t verdict; /* SCHEDWHY_VERDICT_: the largest part */
  int64_t start_ns;
  int64_t end_ns;
  /* The parts. */
  int64_t running_ns;
  int64_t preempted_ns;
  int64_t waiting_ns;
  int64_t wakeup_delay_ns;
  int64_t unknown_ns;
  /* Counts, which leave out the unknown time. */
  int64_t voluntary;
  int64_t involuntary;
  int64_t migrations; /* changes of core from one run to the next */
  int64_t lost_events;
} schedwhy_split;

typedef struct schedwhy_core_time {
  uint32_t size;
  int32_t cpu;
  int64_t running_ns;
} schedwhy_core_time;

/* How often a thread moved from one core to another. */
typedef struct schedwhy_move {
  uint32_t size;
  int32_t from_cpu;
  int32_t to_cpu;
  int64_t count;
} schedwhy_move;

enum {
  SCHEDWHY_USAGE_BORN = 1, /* inside the window */
  SCHEDWHY_USAGE_ENDED = 2,
  SCHEDWHY_USAGE_MERGED = 4, /* the sum of all ended threads past the limit on rows */
  /* Without switches: the running time that no sample of a thread shows, or a process that has some. Such a
   * process's running_ns and load are whole. Its other figures lack that time, or are unknown. */
  SCHEDWHY_USAGE_UNSAMPLED = 8
};

/* A thread, or a process with its threads summed. The states that are known add up to the lifetime. */
typedef struct schedwhy_usage {
  uint32_t size;
  uint32_t flags; /* SCHEDWHY_USAGE_ bits */
  int32_t pid;
  int32_t tid; /* unknown for a process */
  const char* name;
  double load; /* in cores: 1.5 is one and a half cores busy for the whole window */
  int64_t lifetime_ns;
  int64_t running_ns;
  int64_t queued_ns; /* with switches but no wake-ups: only after a preemption */
  int64_t sleeping_ns;
  int64_t blocked_ns;
  int64_t stopped_ns;
  int64_t unknown_ns;
  int64_t throttled_ns; /* part of queued_ns */
  int64_t iowait_ns;    /* part of blocked_ns */
  int64_t queued_max_ns;
  int64_t voluntary;
  int64_t involuntary;
  int64_t migrations;
  size_t core_count;
  const schedwhy_core_time* const* cores; /* those that it ran on; without switches, where it was sampled */
  size_t thread_count;
  const struct schedwhy_usage* const* threads; /* of a process, the busiest first */
  int64_t idle_ns; /* part of sleeping_ns: it waited for work. Known only in the summary of a trace */
  size_t move_count;
  const schedwhy_move* const* moves; /* they add up to `migrations`; NULL if the source cannot see them */
} schedwhy_usage;

typedef struct schedwhy_remark {
  uint32_t size;
  const char* kind; /* as in the JSON of the commands */
  const char* text;
} schedwhy_remark;

enum {
  SCHEDWHY_SEVERITY_PROBLEM = 1, /* worth an engineer's time */
  SCHEDWHY_SEVERITY_NOTE = 2     /* anything else, also about the trace itself */
};

/* A thread that lost time to a finding. */
typedef struct schedwhy_victim {
  uint32_t size;
  const schedwhy_actor* thread;
  int64_t duration_ns;
} schedwhy_victim;

/* What a thread waits on. */
typedef struct schedwhy_object {
  uint32_t size;
  const char* kind; /* as in the JSON of the commands: "mutex", "file", "socket", ... */
  const char* name; /* a symbol, a path or a peer, in its own bytes; NULL if it is not known */
} schedwhy_object;

/* One thing worth telling, as in the JSON of `schedwhy summary`. What does not apply is unknown, or NULL. */
typedef struct schedwhy_finding {
  uint32_t size;
  int32_t severity; /* SCHEDWHY_SEVERITY_ */
  int64_t start_ns; /* these two are of the worst occurrence */
  int64_t duration_ns;
  int64_t count; /* how often it happened */
  const char* kind;
  const char* text;
  const schedwhy_actor* thread; /* the one that suffered most */
  const schedwhy_actor* by;     /* the one to look at, which may be the same */
  size_t victim_count;
  const schedwhy_victim* const* victims; /* the worst first */
  const schedwhy_object* object;         /* on which `thread` waited */
} schedwhy_finding;

/* Owns all that it points to, and outlives the handle that it came from. */
typedef struct schedwhy_summary {
  uint32_t size;
  const schedwhy_info* info; /* its start and end are the window's */
  size_t process_count;
  const schedwhy_usage* const* processes;
  size_t finding_count;
  const schedwhy_remark* const* findings;         /* of a trace, the most important first */
  const schedwhy_finding* const* finding_details; /* the same findings, with all their fields */
} schedwhy_summary;

void schedwhy_summary_free(const schedwhy_summary* summary);

enum {
  SCHEDWHY_STACK_OWN = 1, /* the program's code, and not a system library's or a runtime's */
  SCHEDWHY_STACK_INLINED = 2
};

/* One function of a stack. */
typedef struct schedwhy_stack_frame {
  uint32_t size;
  uint32_t flags; /* SCHEDWHY_STACK_ bits */
  int32_t line;
  const char* function; /* like "libfoo.so+0x1230" if it has no symbol */
  const char* module;   /* these two are without their folders, and may be NULL */
  const char* file;
} schedwhy_stack_frame;

enum {
  SCHEDWHY_SITE_RUNS = 1,     /* the thread ran there, by samples; otherwise it waited */
  SCHEDWHY_SITE_INFERRED = 2, /* the stack was not checked for all of these waits */
  SCHEDWHY_SITE_PARTIAL = 4,  /* the thread spent a good part of that time elsewhere */
  SCHEDWHY_SITE_CUT_SHORT = 8 /* the stack lacks its outer functions */
};

/* Where one thread spent the time of a cause or of a wait. Whatever is not known is NULL, except for
 * `thread`. */
typedef struct schedwhy_site {
  uint32_t size;
  uint32_t flags; /* SCHEDWHY_SITE_ bits */
  int32_t line;   /* in `file` */
  const schedwhy_actor* thread;
  const schedwhy_object* object;
  const schedwhy_actor* holder; /* of a lock */
  const schedwhy_actor* peer;   /* at the other end of any other object */
  const char* call;             /* the system call */
  const char* function;         /* the innermost of the program's own */
  const char* file;             /* that holds this function */
  const char* span;             /* the innermost that the thread's markers had open */
  size_t stack_count;
  const schedwhy_stack_frame* const* stack; /* innermost first */
} schedwhy_site;

enum {
  SCHEDWHY_CAUSE_INFERRED = 1, /* from samples or names, not from an event */
  SCHEDWHY_CAUSE_VIA_CUT = 2   /* the chain is longer than `via` */
};

/* What stood at the end of a chain of wakers. */
typedef struct schedwhy_cause {
  uint32_t size;
  uint32_t flags; /* SCHEDWHY_CAUSE_ bits */
  int32_t cpu;
  int64_t duration_ns;
  const char* kind; /* as in the JSON of `schedwhy explain`: "own_work", "core_taken", "io", ... */
  const char* text;
  const schedwhy_actor* by; /* may be NULL */
  size_t via_count;
  const schedwhy_actor* const* via; /* the threads in between, from the waker on */
  size_t condition_count;
  const schedwhy_remark* const* conditions; /* what was true meanwhile, such as an idle core */
  const schedwhy_site* site;                /* of the stalled thread; may be NULL */
  size_t chain_count;
  const schedwhy_site* const* chain; /* of the threads that it waited for, from the waker on */
} schedwhy_cause;

enum { SCHEDWHY_PLACE_PREEMPTED = 1 /* the thread did not give up its core there, but lost it */ };

/* A function in which a thread waited or ran, by the stacks of a trace. */
typedef struct schedwhy_code_place {
  uint32_t size;
  uint32_t flags;       /* SCHEDWHY_PLACE_ bits */
  int64_t duration_ns;  /* known only where it waited */
  int64_t samples;      /* these two are known only where it ran */
  double share;         /* from 0 to 1 */
  const char* function; /* the innermost of the program's own */
  const char* call;     /* the function of a system library that it waited in; may be NULL */
  size_t stack_count;
  const char* const* stack; /* the heaviest one, innermost first */
} schedwhy_code_place;

/* Why a range of one thread's time took as long as it did. It owns all that it points to. */
typedef struct schedwhy_explanation {
  uint32_t size;
  int32_t verdict;  /* SCHEDWHY_VERDICT_ */
  int64_t start_ns; /* the range that was asked for, cut to the time of which there are events */
  int64_t end_ns;
  const schedwhy_actor* thread;
  const char* sentence; /* the verdict in words */
  const char* text;     /* all of it, as lines for a log */
  size_t cause_count;
  const schedwhy_cause* const* causes; /* the longest first; they add up to the range */
  size_t advice_count;
  const char* const* advice;
  /* The heaviest first. Each list is NULL if there are no such stacks, as in a history. */
  size_t waited_in_count;
  const schedwhy_code_place* const* waited_in;
  size_t ran_count;
  const schedwhy_code_place* const* ran;
} schedwhy_explanation;

void schedwhy_explanation_free(const schedwhy_explanation* explanation);

/* ---- Was it me? ---- */

/* One thread's own switches. It needs no privilege and no helper thread, and has no lag. */
typedef struct schedwhy_thread schedwhy_thread;

typedef struct schedwhy_thread_options {
  uint32_t size;
  int32_t tid;        /* any thread of this process; by default the calling one */
  const char* source; /* "perf", or "proc" for totals; by default the first that works */
  size_t capacity;    /* how many times off its core it remembers: at least this many, 2,000 by default */
} schedwhy_thread_options;

schedwhy_status schedwhy_thread_open(const schedwhy_thread_options* options, schedwhy_thread** thread);
void schedwhy_thread_close(schedwhy_thread* thread);
schedwhy_status schedwhy_thread_info(schedwhy_thread* thread, schedwhy_info* info);

/* Only the watched thread may call these two, and they allocate nothing. Frames do not nest: a second
 * begin starts the frame anew. */
schedwhy_status schedwhy_frame_begin(schedwhy_thread* thread);
schedwhy_status schedwhy_frame_end(schedwhy_thread* thread, schedwhy_split* frame);

/* Any range, such as a frame's. It ends now at the latest, and what is not remembered is unknown. */
schedwhy_status schedwhy_thread_split(schedwhy_thread* thread, int64_t start_ns, int64_t end_ns,
                                      schedwhy_split* split);
/* In time order, without gaps. With totals it fails with SCHEDWHY_E_UNSUPPORTED. */
schedwhy_status schedwhy_thread_intervals(schedwhy_thread* thread, int64_t start_ns, int64_t end_ns,
                                          schedwhy_interval_fn visit, void* user);

/* The last few seconds of every thread of this process, kept by a helper thread. With privilege it knows who
 * took a core and who woke a thread. */
typedef struct schedwhy_history schedwhy_history;

enum {
  SCHEDWHY_HISTORY_OBJECTS = 1, /* one more helper thread looks every 2 ms at what the threads wait on */
  SCHEDWHY_HISTORY_SPANS = 2    /* it reads this process's markers, and so turns them on */
};

typedef struct schedwhy_history_options {
  uint32_t size;
  uint32_t flags;      /* SCHEDWHY_HISTORY_ bits */
  const char* source;  /* as the commands' --source; by default the best that works */
  size_t buffer_bytes; /* the kernel's buffer for each core */
  int64_t span_ns;     /* how far back it remembers; 10 s by default */
} schedwhy_history_options;

schedwhy_status schedwhy_history_open(const schedwhy_history_options* options, schedwhy_history** history);
void schedwhy_history_close(schedwhy_history* history);
schedwhy_status schedwhy_history_info(schedwhy_history* history, schedwhy_info* info);

/* A history is 10 to 60 ms behind. These wait for it to reach `end_ns`, which is now at the latest, and fail
 * with SCHEDWHY_E_AGAIN after the timeout, which may be 0. A `tid` of 0 is the calling thread. */
schedwhy_status schedwhy_history_split(schedwhy_history* history, int32_t tid, int64_t start_ns,
                                       int64_t end_ns, int64_t timeout_ns, schedwhy_split* split);
schedwhy_status schedwhy_history_intervals(schedwhy_history* history, int32_t tid, int64_t start_ns,
                                           int64_t end_ns, int64_t timeout_ns, schedwhy_interval_fn visit,
                                           void* user);
/* This one waits until 200 ms after `end_ns`, for the samples of quotas and stolen time. */
schedwhy_status schedwhy_history_explain(schedwhy_history* history, int32_t tid, int64_t start_ns,
                                         int64_t end_ns, int64_t timeout_ns,
                                         const schedwhy_explanation** explanation);

/* ---- Which cores? ---- */

typedef struct schedwhy_cores_options {
  uint32_t size;
  uint32_t flags; /* none yet */
  const char* source;
  size_t buffer_bytes;
  int64_t ended_threads; /* how many threads that ended in a window get a row each; 4,096 by default */
} schedwhy_cores_options;

/* Blocks for the window, or until the process exits. The summary has one process. A `pid` of 0 is ours. */
schedwhy_status schedwhy_cores(int32_t pid, int64_t window_ns, const schedwhy_cores_options* options,
                               const schedwhy_summary** summary);

/* The same without blocking for the window. */
typedef struct schedwhy_sampler schedwhy_sampler;

schedwhy_status schedwhy_sampler_open(int32_t pid, const schedwhy_cores_options* options,
                                      schedwhy_sampler** sampler);
void schedwhy_sampler_close(schedwhy_sampler* sampler);
/* The window runs from the end of the one before to just after this call began, so it waits about 10 ms.
 * After the window in which the process exited, it fails with SCHEDWHY_E_ENDED. */
schedwhy_status schedwhy_sampler_sample(schedwhy_sampler* sampler, const schedwhy_summary** summary);

/* ---- Tell me when it is queued ---- */

enum {
  SCHEDWHY_NOTICE_QUEUED = 1,       /* a wait for a core begins, or one that is under way becomes throttled */
  SCHEDWHY_NOTICE_STILL_QUEUED = 2, /* in its place, when the wait reaches longer_than_ns */
  SCHEDWHY_NOTICE_RESUMED = 3,
  SCHEDWHY_NOTICE_END_UNKNOWN = 4, /* the events that would tell the end of the wait are missing */
  /* These are about no thread. */
  SCHEDWHY_NOTICE_EVENTS_LOST = 5, /* by the kernel */
  SCHEDWHY_NOTICE_DROPPED = 6,     /* notices that found the queue full, at this place */
  SCHEDWHY_NOTICE_ENDED = 7        /* the last one: the targets have exited, or the capture has failed */
};

enum {
  SCHEDWHY_FLAG_BY_INFERRED = 1, /* the source shows no switch whole: `by` came on right afterwards */
  SCHEDWHY_FLAG_AT_LEAST = 2     /* the start of the wait was not seen */
};

typedef struct schedwhy_notice {
  uint32_t size;
  int32_t kind;   /* SCHEDWHY_NOTICE_ */
  uint32_t flags; /* SCHEDWHY_FLAG_ bits */
  int32_t reason; /* SCHEDWHY_REASON_PREEMPTED, _WOKEN, _THROTTLED, or _NONE if it was found waiting */
  int32_t pid;
  int32_t tid;
  int32_t cpu; /* the core that it waits for, or has got */
  int64_t time_ns;
  int64_t queued_ns; /* the length of the wait, or of the wait so far */
  int64_t count;     /* of what was lost or dropped */
  const char* name;
  const schedwhy_actor* by;     /* who took its core, or what woke it; NULL if that was not seen */
  const schedwhy_actor* holder; /* still queued: who has the core now; likewise */
} schedwhy_notice;

/* Runs on a thread of the library, one notice at a time. It may close its watch. */
typedef void (*schedwhy_notice_fn)(const schedwhy_notice* notice, void* user);

/* Notices come 10 to 60 ms after the fact. Without wake-ups, only waits after a preemption are seen. */
typedef struct schedwhy_watch schedwhy_watch;

enum {
  SCHEDWHY_WATCH_ALL = 1,       /* the whole system */
  SCHEDWHY_WATCH_NO_INHERIT = 2 /* without child processes, be they there already or started later */
};

typedef struct schedwhy_watch_options {
  uint32_t size;
  uint32_t flags; /* SCHEDWHY_WATCH_ bits */
  const char* source;
  size_t buffer_bytes;
  const int32_t* pids; /* with their descendants; by default this process */
  size_t pid_count;
  int32_t tid;                 /* only this one of their threads */
  uint32_t reasons;            /* only these, as bits: 1 << SCHEDWHY_REASON_PREEMPTED */
  schedwhy_notice_fn callback; /* without one, take the notices with schedwhy_watch_next */
  void* user;
  int64_t longer_than_ns; /* only waits that reach this length */
  int64_t capacity;       /* of the queue; 4,096 notices by default */
} schedwhy_watch_options;

schedwhy_status schedwhy_watch_open(const schedwhy_watch_options* options, schedwhy_watch** watch);
/* Waits for a callback that is under way. None follows. */
void schedwhy_watch_close(schedwhy_watch* watch);
schedwhy_status schedwhy_watch_info(schedwhy_watch* watch, schedwhy_info* info);
/* Readable whenever schedwhy_watch_next would not wait. Only poll it: it stays the library's. */
schedwhy_status schedwhy_watch_fd(schedwhy_watch* watch, int* fd);
/* For one thread at a time: the notice lasts until the next call. Fails with SCHEDWHY_E_AGAIN after the
 * timeout, which may be 0, and after the last notice with SCHEDWHY_E_ENDED or the capture's failure. */
schedwhy_status schedwhy_watch_next(schedwhy_watch* watch, int64_t timeout_ns,
                                    const schedwhy_notice** notice);

/* ---- Recordings and traces ---- */

/* A helper thread that writes a trace file, as `schedwhy record` does. */
typedef struct schedwhy_recording schedwhy_recording;

enum {
  SCHEDWHY_RECORD_ALL = 1,        /* the whole system, with no targets */
  SCHEDWHY_RECORD_NO_INHERIT = 2, /* without child processes, be they there already or started later */
  SCHEDWHY_RECORD_OBJECTS = 4     /* as SCHEDWHY_HISTORY_OBJECTS, for the waits of this process alone */
};

typedef struct schedwhy_recording_options {
  uint32_t size;
  uint32_t flags; /* SCHEDWHY_RECORD_ bits */
  const char* source;
  size_t buffer_bytes;
  const int32_t* pids; /* the targets, with their descendants; by default this process */
  size_t pid_count;
} schedwhy_recording_options;

/* The file is private. An earlier recording of that name is kept as PATH.old. The call fails if the name
 * belongs to any other file that is not empty, or to a recording that is still running. */
schedwhy_status schedwhy_recording_start(const char* path, const schedwhy_recording_options* options,
                                         schedwhy_recording** recording);
/* Completes the file, or reports what ended the recording early. */
schedwhy_status schedwhy_recording_stop(schedwhy_recording* recording);
/* Stops it too. */
void schedwhy_recording_close(schedwhy_recording* recording);
schedwhy_status schedwhy_recording_info(schedwhy_recording* recording, schedwhy_info* info);

/* A trace file. Unlike other handles, it also works after fork. */
typedef struct schedwhy_trace schedwhy_trace;

enum { SCHEDWHY_FILTER_ALL = 1 /* every thread, not only the targets */ };

/* One that matches no thread fails with SCHEDWHY_E_NOT_FOUND. A tid or a name picks threads as the commands'
 * --thread does, so their long sleeps can be findings too. */
typedef struct schedwhy_filter {
  uint32_t size;
  uint32_t flags; /* SCHEDWHY_FILTER_ bits */
  int32_t pid;
  int32_t tid;
  int64_t start_ns; /* on the trace's clock, not from its start */
  int64_t end_ns;
  const char* name;   /* of threads; a shell pattern */
  const char* cgroup; /* threads in or below it */
} schedwhy_filter;

schedwhy_status schedwhy_trace_open(const char* path, schedwhy_trace** trace);
void schedwhy_trace_close(schedwhy_trace* trace);
/* A file that is damaged or was cut short opens, with a warning. */
schedwhy_status schedwhy_trace_info(schedwhy_trace* trace, schedwhy_info* info);
schedwhy_status schedwhy_trace_summary(schedwhy_trace* trace, const schedwhy_filter* filter,
                                       const schedwhy_summary** summary);
/* Each thread's come in time order, without gaps; those of different threads are mixed. */
schedwhy_status schedwhy_trace_intervals(schedwhy_trace* trace, const schedwhy_filter* filter,
                                         schedwhy_interval_fn visit, void* user);
/* The filter must leave one thread. Its range is what is explained. If that is exactly one job of a loop, the
 * verdict is about what took longer than in the typical job. */
schedwhy_status schedwhy_trace_explain(schedwhy_trace* trace, const schedwhy_filter* filter,
                                       const schedwhy_explanation** explanation);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
