#include "analysis/totals/totals.hpp"

#include "analysis/index/coder.hpp"

namespace schedwhy {

void SmallSums::find(std::uint32_t key) {
  auto at = std::ranges::lower_bound(items_, key, {}, &Item::key);
  if (at == items_.end() || at->key != key) at = items_.insert(at, {key, 0});
  last_key_ = key;
  last_place_ = static_cast<std::uint32_t>(at - items_.begin());
}

void SmallSums::scale_down(std::int64_t total) {
  double before = 0;
  for (const Item& item : items_) before += static_cast<double>(item.sum);
  std::int64_t left = total;
  for (Item& item : items_) {
    const auto scaled =
        static_cast<std::int64_t>(static_cast<double>(item.sum) / before * static_cast<double>(total));
    item.sum = &item == &items_.back() ? left : std::min(scaled, left);
    left -= item.sum;
  }
}

void SmallSums::Item::code(Coder& coder) { coder.all(*this, key, sum); }

void SmallSums::code(Coder& coder) { coder(items_); }

void Totals::code(Coder& coder) {
  coder.all(*this, by_state, voluntary, involuntary, running_by_core, waits, by_detail, lifetime, yielded,
            migrations, moves, worst_wait, life);
  for (const SmallSums::Item& core : running_by_core.items()) coder.expect_cpu(core.key);
  for (const SmallSums::Item& move : moves.items())
    coder.expect_cpu(std::max(cores_of_move(move.key).first, cores_of_move(move.key).second));
}

CpuSet Totals::cores() const {
  CpuSet cpus;
  for (const SmallSums::Item& core : running_by_core.items()) cpus.add(static_cast<CpuId>(core.key));
  return cpus;
}

void Totals::add_growth(CpuId cpu, const KernelCounters& growth) {
  in(State::running) += growth.running_ns.value_or(0);
  in(State::queued) += growth.queued_ns.value_or(0);
  voluntary += growth.voluntary.value_or(0);
  involuntary += growth.involuntary.value_or(0);
  migrations += growth.migrations.value_or(0);
  if (growth.running_ns > 0) running_by_core.add(cpu, *growth.running_ns);
}

void Totals::fit_samples_to_lifetime() {
  // The kernel updates its totals in steps, so a step with time from before the window can push them past the
  // lifetime.
  Nanos& running = in(State::running);
  Nanos& queued = in(State::queued);
  if (running > lifetime) {
    running_by_core.scale_down(lifetime);
    running = lifetime;
  }
  queued = std::min(queued, lifetime - running);
  const Nanos rest = in(State::unknown) = lifetime - running - queued;
  const Nanos hidden = std::min(in(Detail::hidden), rest);
  by_detail = {};
  in(Detail::hidden) = hidden;
  in(Detail::off_core) = rest - hidden;
}

void Totals::merge(const Totals& other) {
  for (std::size_t i = 0; i < by_state.size(); ++i) by_state[i] += other.by_state[i];
  for (std::size_t i = 0; i < by_detail.size(); ++i) by_detail[i] += other.by_detail[i];
  voluntary += other.voluntary;
  involuntary += other.involuntary;
  lifetime += other.lifetime;
  yielded += other.yielded;
  migrations += other.migrations;
  running_by_core.merge(other.running_by_core);
  moves.merge(other.moves);
  waits.merge(other.waits);
  if (other.worst_wait.length() > worst_wait.length()) worst_wait = other.worst_wait;
}

}  // namespace schedwhy
