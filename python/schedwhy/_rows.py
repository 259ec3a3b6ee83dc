"""The rows of a trace. Their fields are the columns of `schedwhy sql`, which docs/export.md describes.

Times are nanoseconds on the trace's clock. None means that the source could not see a value, or that it does
not apply. Names and paths come from the recorded programs, and are not to be trusted.
"""

from dataclasses import dataclass
from typing import Optional


@dataclass(frozen=True)
class Info:
    """How a trace was recorded, and what it lacks. The filters do not change it."""

    source: str
    start_ns: int
    end_ns: int
    cpus: Optional[int]
    switches: Optional[int]
    lost_events: Optional[int]
    complete: bool
    uncounted_losses: Optional[int]
    gaps: Optional[int]
    late_events: Optional[int]
    marks: int
    lost_marks: Optional[int]
    samples: int
    lost_samples: Optional[int]
    sites: Optional[str]
    dropped_stacks: Optional[int]
    sees_frequency: bool
    sees_idle_exits: bool
    firmware_limits: Optional[int]
    damaged_places: int
    sampled: bool
    clock: Optional[str]
    wall_clock_start_ns: Optional[int]
    online_cpus: Optional[list[int]]
    wakers_inferred: bool
    host: Optional[str]
    kernel: Optional[str]
    architecture: Optional[str]
    command: list[str]
    warnings: list[str]


@dataclass(frozen=True)
class Finding:
    """One thing worth telling. Problems come first."""

    host: Optional[str]
    thread_id: Optional[int]
    pid: Optional[int]
    tid: Optional[int]
    name: Optional[str]
    rank: int
    kind: str
    severity: str
    text: str
    start_ns: Optional[int]
    duration_ns: Optional[int]
    count: Optional[int]
    by_thread_id: Optional[int]
    by_pid: Optional[int]
    by_tid: Optional[int]
    by_name: Optional[str]
    object_kind: Optional[str]
    object_name: Optional[str]


@dataclass(frozen=True)
class Thread:
    """Where one thread's time went."""

    host: Optional[str]
    pid: Optional[int]
    tid: Optional[int]
    name: Optional[str]
    lifetime_ns: int
    running_ns: Optional[int]
    queued_ns: Optional[int]
    sleeping_ns: Optional[int]
    blocked_ns: Optional[int]
    stopped_ns: Optional[int]
    unknown_ns: Optional[int]
    throttled_ns: Optional[int]
    iowait_ns: Optional[int]
    preempted_ns: Optional[int]
    kernel_queued_ns: Optional[int]
    queued_count: Optional[int]
    queued_p50_ns: Optional[int]
    queued_p99_ns: Optional[int]
    queued_max_ns: Optional[int]
    voluntary: Optional[int]
    involuntary: Optional[int]
    migrations: Optional[int]
    cores: Optional[str]
    container_pid: Optional[int]
    cgroup: Optional[str]
    container_tid: Optional[int]
    kernel_running_ns: Optional[int]
    kernel_voluntary: Optional[int]
    kernel_involuntary: Optional[int]
    kernel_migrations: Optional[int]
    id: int
    target: bool
    policy: Optional[str]
    priority: Optional[int]
    affinity: Optional[str]
    title: Optional[str]
    comm: Optional[str]
    container: Optional[str]
    pod: Optional[str]
    unit: Optional[str]
    idle_ns: Optional[int]


@dataclass(frozen=True)
class Wait:
    """One thread's waits at one site."""

    host: Optional[str]
    thread_id: int
    pid: Optional[int]
    tid: Optional[int]
    name: Optional[str]
    rank: int
    object_kind: Optional[str]
    object_name: Optional[str]
    call: Optional[str]
    function: Optional[str]
    source: Optional[str]
    kernel_function: Optional[str]
    idle: Optional[bool]
    count: int
    duration_ns: int
    max_ns: int
    max_start_ns: int
    timeouts: Optional[int]
    inferred_ns: Optional[int]
    peer_pid: Optional[int]
    peer_tid: Optional[int]
    peer_name: Optional[str]
    peer_inferred: Optional[bool]
    stack: Optional[str]


@dataclass(frozen=True)
class Job:
    """One frame, request or iteration."""

    host: Optional[str]
    thread_id: int
    pid: Optional[int]
    tid: Optional[int]
    name: Optional[str]
    boundaries: str
    number: int
    release_ns: Optional[int]
    start_ns: Optional[int]
    end_ns: Optional[int]
    response_ns: Optional[int]
    running_ns: Optional[int]
    queued_ns: Optional[int]
    sleeping_ns: Optional[int]
    blocked_ns: Optional[int]
    stopped_ns: Optional[int]
    unknown_ns: Optional[int]
    missed: Optional[bool]
    deadline_ns: Optional[int]
    whole: bool
    estimated: bool
    period_ns: Optional[int]
    release_delay_ns: Optional[int]
    feeder_tid: Optional[int]
    minor_faults: Optional[int]
    major_faults: Optional[int]
    loop: Optional[str]


@dataclass(frozen=True)
class Flow:
    """One piece of work on its way through several threads, with the thread in which it began."""

    host: Optional[str]
    thread_id: int
    pid: Optional[int]
    tid: Optional[int]
    name: Optional[str]
    number: int
    flow_name: Optional[str]
    flow_id: Optional[str]
    inferred: bool
    exact: bool
    start_ns: int
    end_ns: int
    latency_ns: Optional[int]
    latency_at_least_ns: Optional[int]
    in_queue_ns: Optional[int]
    queued_ns: Optional[int]
    running_ns: Optional[int]
    waiting_ns: Optional[int]
    unknown_ns: Optional[int]
