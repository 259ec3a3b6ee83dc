#include "unit/simulation.hpp"

namespace schedwhy::test {
namespace {

constexpr Tid kMostTids = 12;  // few, so that they are reused

TaskReport describe(Nanos time, CpuId cpu, Tid tid, const std::string& name) {
  TaskReport report{time, cpu, tid, tid, 0, {}};
  report.note.thread.pid = report.note.thread.tid = tid;
  report.note.thread.name = name;
  return report;
}

}  // namespace

Simulation::Simulation(std::uint32_t seed, int steps) : random_(seed) {
  end = kStart - 1;
  for (int i = 0; i < 6; ++i) {
    Task& task = create(any_cpu());
    set(task, std::array{State::queued, State::sleeping, State::blocked}[below(3)]);
    reports.push_back({end, task.cpu,
                       [task](EventBuilder& to, Nanos time) {
                         to.snapshot(describe(time, task.cpu, task.tid, task.name), task.state, false);
                       },
                       false});
  }
  reports.push_back(
      {end, 0, [](EventBuilder& to, Nanos time) { to.end_snapshot(time, *CpuSet::parse("0-2")); }, false});
  for (int i = 0; i < steps; ++i) {
    end += 1 + static_cast<Nanos>(below(std::size_t{1} << below(24)));
    step();
  }
  ++end;
}

Simulation::Task* Simulation::pick(const std::function<bool(const Task&)>& suits) {
  std::vector<Task*> candidates;
  for (auto& [tid, task] : tasks_) {
    if (suits(task)) candidates.push_back(&task);
  }
  return candidates.empty() ? nullptr : candidates[below(candidates.size())];
}

void Simulation::set(Task& task, State state) { truth[task.name][end] = task.state = state; }

Simulation::Task& Simulation::create(CpuId cpu) {
  Tid tid = 1;
  while (tasks_.contains(tid)) ++tid;
  return tasks_[tid] = {tid, "t" + std::to_string(truth.size()), State::absent, cpu};
}

void Simulation::step() {
  const CpuId cpu = any_cpu();
  const Tid current = running_[cpu];
  const std::size_t roll = below(100);
  if (roll < 55) return switch_on(cpu);
  if (roll < 85) {
    Task* task = pick([](const Task& task) { return task.state >= State::sleeping; });
    if (task == nullptr) return;
    const Waker waker = below(2) == 0 ? Waker{WakerKind::task, current} : Waker{WakerKind::timer, 0};
    reports.push_back({end, cpu, [cpu, waker, task = *task](EventBuilder& to, Nanos time) {
                         to.waking(time, cpu, task.tid, task.cpu, waker);
                       }});
    set(*task, State::queued);
  } else if (roll < 95) {
    Task* task = pick([](const Task& task) { return task.state == State::queued; });
    if (task == nullptr) return;
    reports.push_back({end, cpu, [cpu, task = *task](EventBuilder& to, Nanos time) {
                         to.migrate(time, cpu, task.tid, task.cpu, cpu);
                       }});
    task->cpu = cpu;
  } else if (tasks_.size() < kMostTids) {
    Task& task = create(cpu);
    set(task, State::queued);
    reports.push_back({end, cpu,
                       [cpu, current, task](EventBuilder& to, Nanos time) {
                         to.fork(describe(time, cpu, task.tid, task.name), current);
                         to.wake_new(time, cpu, task.tid, cpu, current);
                       },
                       false});
  }
}

void Simulation::switch_on(CpuId cpu) {
  static constexpr std::array<std::pair<SwitchReason, State>, 5> kWays{
      {{SwitchReason::preempted, State::queued},
       {SwitchReason::sleep, State::sleeping},
       {SwitchReason::block, State::blocked},
       {SwitchReason::iowait, State::blocked},
       {SwitchReason::stop, State::stopped}}};
  Task* next = pick([cpu](const Task& task) { return task.state == State::queued && task.cpu == cpu; });
  const Tid prev = std::exchange(running_[cpu], next != nullptr ? next->tid : 0);
  if (prev == running_[cpu]) return;
  const std::pair way =
      below(20) == 0 ? std::pair(SwitchReason::exit, State::dead) : kWays[below(kWays.size())];
  reports.push_back(
      {end, cpu, [cpu, prev, reason = way.first, next = running_[cpu]](EventBuilder& to, Nanos time) {
         to.context_switch(time, cpu, prev, {}, static_cast<std::uint8_t>(reason), next, {});
       }});
  if (next != nullptr) set(*next, State::running);
  if (prev != 0) set(tasks_.at(prev), way.second);
  if (way.second == State::dead) tasks_.erase(prev);
}

void Simulation::lose_events() {
  std::vector<Report> kept;
  std::array<std::uint32_t, kCpus> lost{};
  for (Report& report : reports) {
    const CpuId cpu = report.cpu;
    if (report.can_be_lost && (lost[cpu] > 0 ? below(5) != 0 : below(60) == 0)) {
      if (lost[cpu]++ == 0)
        kept.push_back({report.time, cpu, [cpu](EventBuilder& to, Nanos time) { to.loss_begin(time, cpu); }});
      continue;
    }
    if (report.can_be_lost && lost[cpu] > 0) {
      kept.push_back(
          {report.time, cpu, [cpu, count = std::exchange(lost[cpu], 0)](EventBuilder& to, Nanos time) {
             to.loss_end(time, cpu, count);
           }});
    }
    kept.push_back(std::move(report));
  }
  reports = std::move(kept);
}

void Simulation::disturb() {
  std::vector<Report> all;
  for (const Report& report : reports) {
    all.push_back(report);
    if (report.time < kStart || below(3) != 0) continue;
    const CpuId cpu = any_cpu();
    const std::string cgroup = below(2) == 0 ? "/a" : "/a/b";
    const Waker interrupt{WakerKind::interrupt, static_cast<std::uint32_t>(below(3))};
    const auto span = static_cast<Nanos>(1 + below(40)) * kMillisecond;
    TaskReport task = describe(report.time, cpu, static_cast<Tid>(1 + below(6)), "");
    task.note.thread.cgroup = cgroup;
    task.note.thread.affinity = *CpuSet::parse(std::array{"0", "1-2", "0-2"}[below(3)]);
    task.note.thread.priority = Priority::of(110 + static_cast<int>(below(20)), 0);
    all.push_back({report.time, cpu, [=, roll = below(10)](EventBuilder& to, Nanos time) {
                     if (roll < 4) return to.interrupt(time, cpu, interrupt, roll < 2);
                     if (roll == 4) return to.steal(time, cpu, span, span / 2);
                     if (roll == 5) return to.quota(time, cgroup, {span, 100 * kMillisecond, span / 8, span});
                     if (roll == 6) return to.unthrottle_group(time, cpu, cpu);
                     if (roll > 7) return to.settings(task);
                     to.quota(time, cgroup, {(1 + cpu % 2) * kMillisecond, 100 * kMillisecond});
                     to.throttle_group(time, cpu, cgroup, cpu);
                   }});
  }
  reports = std::move(all);
}

void Simulation::scramble() {
  for (std::size_t changes = 1 + below(reports.size()); changes > 0; --changes) {
    Report& one = reports[below(reports.size())];
    Report& other = reports[below(reports.size())];
    const std::size_t roll = below(3);
    if (roll == 0) std::swap(one.tell, other.tell);
    if (roll == 1) one.tell = other.tell;
    if (roll == 2) one.tell = [](EventBuilder&, Nanos) {};
  }
}

}  // namespace schedwhy::test
