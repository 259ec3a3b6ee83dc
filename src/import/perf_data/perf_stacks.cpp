#include "import/perf_data/perf_stacks.hpp"

#include <linux/perf_event.h>

#include "import/binary/sampled_events.hpp"

namespace schedwhy::imports {
namespace {

// This is PERF_CONTEXT_USER_DEFERRED, which older kernel headers lack. The user-space part of such a chain
// comes in its own record, when the thread returns to user space. A cookie follows this mark, and links the
// two records.
constexpr auto kUserChainDeferred = static_cast<std::uint64_t>(-640);

constexpr auto kUserChain = static_cast<std::uint64_t>(PERF_CONTEXT_USER);

// The limit on the memory for held records, and separately for samples that wait for their chains.
constexpr std::size_t kMostBytes = 64 << 20;

void append_addresses(std::vector<std::uint64_t>& chain, std::string_view addresses, ByteOrder order) {
  for (ByteReader bytes(addresses, order); bytes.left() > 0;) chain.push_back(bytes.u64());
}

// simpleperf has already subtracted 1 from each return address, to point into the call. StackMaker does the
// same, so this undoes it.
void restore_return_addresses(std::vector<std::uint64_t>& chain) {
  bool is_caller = false;
  for (std::uint64_t& address : chain) {
    if (address >= static_cast<std::uint64_t>(PERF_CONTEXT_MAX)) {
      is_caller = false;
    } else if (address != 0 && std::exchange(is_caller, true)) {
      ++address;
    }
  }
}

}  // namespace

void PerfStacks::hold(const PerfFileRecord& record, std::uint32_t attr, const CommonFields& common, Tid pid,
                      std::uint8_t flags) {
  held_.push_back({common, pid, record.type, record.misc, flags, attr, std::string(record.body)});
  held_bytes_ += held_.back().size();
  // Some files have no PERF_RECORD_FINISHED_ROUND, so the older half is released when memory runs short.
  if (held_bytes_ < kMostBytes) return;
  std::ranges::stable_sort(held_, {}, [](const Held& held) { return held.common.time; });
  release(held_[held_.size() / 2].common.time);
}

void PerfStacks::release(Nanos time) {
  std::ranges::stable_sort(held_, {}, [](const Held& held) { return held.common.time; });
  auto held = held_.begin();
  for (; held != held_.end() && held->common.time <= time; ++held) {
    held_bytes_ -= held->size();
    take(*held);
  }
  held_.erase(held_.begin(), held);
}

void PerfStacks::take(Held& held) {
  if (held.type == PERF_RECORD_SAMPLE) return take_sample(held);
  if (held.type == kDeferredChain) return take_deferred_chain(held);
  mappings_.take({held.type, held.misc, held.body});
}

void PerfStacks::take_sample(Held& held) {
  PerfSample sample;
  header_.attrs.all()[held.attr].read_sample(held.body, sample);
  const std::string_view chain = sample.callchain;
  if (chain.size() < 16 || header_.order.load<std::uint64_t>(&chain[chain.size() - 16]) != kUserChainDeferred)
    return add_sample(held, nullptr);
  const auto cookie = header_.order.load<std::uint64_t>(&chain[chain.size() - 8]);
  // A thread can be sampled again between writing its chain and reaching user space.
  if (const UserChain& last = last_chains_[held.common.current]; last.cookie == cookie)
    return add_sample(held, &last);
  waiting_bytes_ += held.size();
  waiting_.emplace(cookie, std::move(held));
  if (waiting_bytes_ > kMostBytes) stop_waiting();
}

void PerfStacks::take_deferred_chain(const Held& held) {
  ByteReader bytes(held.body, header_.order);
  UserChain chain{bytes.u64(), std::string(bytes.take(bytes.u64(), 8))};
  if (!bytes.ok()) return;
  const auto [first, end] = waiting_.equal_range(*chain.cookie);
  for (auto sample = first; sample != end; ++sample) {
    add_sample(sample->second, &chain);
    waiting_bytes_ -= sample->second.size();
  }
  waiting_.erase(first, end);
  last_chains_[held.common.current] = std::move(chain);
}

void PerfStacks::stop_waiting() {
  const UserChain none;
  for (auto& [cookie, sample] : waiting_) {
    sample.flags |= kStackCutShort;
    add_sample(sample, &none);
  }
  without_chain_ += std::ssize(waiting_);
  waiting_.clear();
  waiting_bytes_ = 0;
}

void PerfStacks::add_sample(const Held& held, const UserChain* deferred) {
  const PerfAttr& attr = header_.attrs.all()[held.attr];
  PerfSample sample;
  attr.read_sample(held.body, sample);
  chain_.clear();
  append_addresses(chain_, sample.callchain, header_.order);
  if (deferred != nullptr) {
    chain_.pop_back();
    chain_.back() = kUserChain;
    append_addresses(chain_, deferred->addresses, header_.order);
  }
  if (header_.simpleperf) restore_return_addresses(chain_);
  const bool in_kernel = (held.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
  if (chain_.size() < 2 && sample.ip)
    chain_ = {in_kernel ? static_cast<std::uint64_t>(PERF_CONTEXT_KERNEL) : kUserChain, *sample.ip};

  unwind::StackMaker::Sample raw{chain_};
  if (!sample.user_registers.empty() && !sample.user_stack.empty() && !header_.order.big_endian)
    raw.machine = unwind::Machine::find(header_.architecture, sample.register_abi == PERF_SAMPLE_REGS_ABI_64);
  if (raw.machine != nullptr) {
    raw.registers = unwind::Registers::of(*raw.machine, attr.user_register_mask,
                                          std::as_bytes(std::span(sample.user_registers)));
    raw.stack = std::as_bytes(std::span(sample.user_stack));
  }
  const unwind::StackMaker::Made made =
      maker_.make(raw, mappings_.of_process(held.pid), mappings_.of_kernel());
  trace_.info.sampling.kernel |= in_kernel;
  const bool leaves = (held.flags & kLeavingCore) != 0;
  trace_.sample(held.common, made.stack, leaves ? 0 : std::max<std::uint64_t>(sample.period, 1),
                held.flags | (made.cut_short ? kStackCutShort : 0));
}

void PerfStacks::finish() {
  release(INT64_MAX);
  stop_waiting();
  if (trace_.count(ForeignTrace::Kind::sample) == 0) return;
  maker_.name_locations();
  trace_.stacks = maker_.table();
  mappings_.warn_of_missing_files(trace_);
  warn_of_missing_chains(trace_, without_chain_);
}

}  // namespace schedwhy::imports
