#include "api/usage.hpp"

namespace schedwhy::api {

SummaryBuilder::SummaryBuilder(schedwhy_info info) {
  info.source = answer_->arena.text(info.source);
  info.warnings = answer_->arena.text(info.warnings);
  answer_->info = answer_->arena.keep(info);
}

schedwhy_usage SummaryBuilder::convert(const UsageRow& row) {
  const schedwhy_info& info = *answer_->info;
  const Totals& totals = *row.totals;
  const auto only_if = [](bool known, std::int64_t figure) { return known ? figure : SCHEDWHY_UNKNOWN; };
  const auto seen = [&](std::uint32_t sight, auto part) {
    return only_if(info.sees & sight, totals.in(part));
  };

  schedwhy_usage usage{};
  usage.flags = row.flags;
  usage.pid = id_or_unknown(row.info->pid);
  usage.tid = id_or_unknown(row.info->tid);
  usage.name = answer_->arena.text(row.info->name);
  usage.lifetime_ns = usage.unknown_ns = totals.lifetime;
  usage.running_ns = only_if(row.counted.running, totals.in(State::running));
  usage.queued_ns = only_if(row.counted.queued, totals.in(State::queued));
  usage.sleeping_ns = seen(SCHEDWHY_SEES_WAKEUPS, State::sleeping);
  usage.blocked_ns = seen(SCHEDWHY_SEES_WAKEUPS, State::blocked);
  usage.stopped_ns = seen(SCHEDWHY_SEES_WAKEUPS, State::stopped);
  for (const Nanos part :
       {usage.running_ns, usage.queued_ns, usage.sleeping_ns, usage.blocked_ns, usage.stopped_ns})
    usage.unknown_ns -= std::max<Nanos>(part, 0);
  usage.throttled_ns = seen(SCHEDWHY_SEES_THROTTLING, Detail::throttled);
  usage.iowait_ns = seen(SCHEDWHY_SEES_IOWAIT, Detail::iowait);
  usage.queued_max_ns =
      only_if((info.sees & SCHEDWHY_SEES_SWITCHES) && row.counted.queued, totals.waits.max());
  usage.voluntary = only_if(row.counted.switches, totals.voluntary);
  usage.involuntary = only_if(row.counted.switches, totals.involuntary);
  usage.migrations = only_if(row.counted.migrations, totals.migrations);
  const Nanos window = info.end_ns - info.start_ns;
  usage.load = row.counted.running && window > 0
                   ? static_cast<double>(usage.running_ns) / static_cast<double>(window)
                   : SCHEDWHY_UNKNOWN;

  std::vector<const schedwhy_core_time*> cores;
  for (const SmallSums::Item& core : totals.running_by_core.items())
    cores.push_back(
        answer_->arena.keep(schedwhy_core_time{0, static_cast<std::int32_t>(core.key), core.sum}));
  usage.core_count = cores.size();
  usage.cores = answer_->arena.list(cores);
  return usage;
}

void SummaryBuilder::add_process(const UsageRow& process, const std::vector<UsageRow>& threads) {
  std::vector<const schedwhy_usage*> members;
  for (const UsageRow& thread : threads) members.push_back(answer_->arena.keep(convert(thread)));
  std::ranges::stable_sort(members, std::greater(), &schedwhy_usage::running_ns);
  schedwhy_usage usage = convert(process);
  usage.tid = SCHEDWHY_UNKNOWN;
  usage.thread_count = members.size();
  usage.threads = answer_->arena.list(members);
  processes_.push_back(answer_->arena.keep(usage));
}

void SummaryBuilder::add_finding(std::string_view kind, const std::string& text) {
  findings_.push_back(keep_remark(answer_->arena, kind, text));
}

SummaryAnswer SummaryBuilder::finish() {
  answer_->process_count = processes_.size();
  answer_->processes = answer_->arena.list(processes_);
  answer_->finding_count = findings_.size();
  answer_->findings = answer_->arena.list(findings_);
  return std::move(answer_);
}

}  // namespace schedwhy::api

void schedwhy_summary_free(const schedwhy_summary* summary) {
  schedwhy::api::Answer<schedwhy_summary>::free(summary);
}
