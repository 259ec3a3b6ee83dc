#include "query/waits/waits.hpp"

#include <map>
#include <set>

#include "analysis/index/stored_result.hpp"
#include "analysis/waits/held_up.hpp"
#include "event/names.hpp"
#include "query/summary.hpp"
#include "query/waits/peers.hpp"
#include "replay/replay.hpp"

namespace schedwhy {
namespace {

// Names each stack once. Stacks that differ only outside the program's own code get one number.
class WaitStacks {
 public:
  struct Code {
    std::shared_ptr<const Place> place;
    std::string function;
    std::size_t number = 0;
  };

  explicit WaitStacks(const TraceOutline& trace) : trace_(trace) {}

  const Code& of(const Site& site) {
    const auto [entry, is_new] = by_stack_.try_emplace(site.stack);
    if (!is_new) return entry->second;
    const auto place = std::make_shared<Place>();
    if (site.stack != kNoStack) place->stack = frames_of_stack(*trace_.stacks, site.stack);
    const std::vector<const StackFrame*> own = place->own_frames();
    std::string text;
    for (const StackFrame& frame : place->stack) {
      if (frame.own || own.empty())
        text += frame.function + '\0' + frame.module + '\0' + std::to_string(frame.line) + '\0';
    }
    const std::size_t number = numbers_.try_emplace(std::move(text), numbers_.size()).first->second;
    return entry->second = {place, own.empty() ? "" : own.front()->function, number};
  }

 private:
  const TraceOutline& trace_;
  std::unordered_map<StackId, Code> by_stack_;
  std::unordered_map<std::string, std::size_t> numbers_;
};

// The waits of one class, with the names that decide their row.
struct NamedWaits {
  WaitClass waits;
  const Site* site = nullptr;
  const WaitStacks::Code* code = nullptr;
  std::string_view call = {};
  std::optional<bool> idle = {};
  WaitSum sum = {};
  std::vector<WaitRow::Waiter> threads = {};
  std::vector<WaitRow::Ender> by = {};
};

auto order_of_class(const WaitClass& waits) {
  return std::tuple(waits.site, waits.call, waits.state, waits.detail, waits.of_kernel_thread);
}

std::string_view call_of_waits(const TraceOutline& trace, const WaitClass& waits) {
  const Site& site = trace.site(waits.site);
  if (site.call != 0) return trace.stacks->texts[site.call];
  return waits.call == WaitCall::none || waits.call == WaitCall::other ? "" : name_of(waits.call);
}

// It is empty if the evidence is too weak.
std::optional<bool> is_idle_wait(const Summary& summary, const WaitClass& waits, ThreadId waiter) {
  ThreadState state;
  state.site = waits.site;
  state.state = waits.state;
  state.detail = waits.detail;
  state.call = waits.call;
  const WaitRole role =
      SleepTally::counts(state) ? summary.idle.role_at(waiter, waits.site, waits.call) : WaitRole::unknown;
  if (role != WaitRole::idle && is_held_up(*summary.trace, waiter, state)) return false;
  return role == WaitRole::unknown ? std::nullopt : std::optional(role == WaitRole::idle);
}

// Returns them with the most time first.
std::vector<NamedWaits> name_waits(const Summary& summary, const WaitTally& tally, WaitStacks& stacks) {
  const TraceOutline& trace = *summary.trace;
  std::map<decltype(order_of_class({})), NamedWaits> classes;
  for (const auto& [key, sum] : tally.by_waiter()) {
    const auto [entry, is_new] = classes.try_emplace(order_of_class(key.waits));
    NamedWaits& named = entry->second;
    const std::optional<bool> idle = is_idle_wait(summary, key.waits, key.who);
    if (is_new) {
      const Site& site = trace.site(key.waits.site);
      named = {key.waits, &site, &stacks.of(site), call_of_waits(trace, key.waits), idle};
    }
    if (named.idle != idle) named.idle.reset();
    named.sum.add(sum);
    named.threads.push_back({key.who, sum});
  }
  for (const auto& [key, sum] : tally.by_ender())
    classes.at(order_of_class(key.waits)).by.push_back({key.who, sum});
  std::vector<NamedWaits> all;
  all.reserve(classes.size());
  for (auto& [order, named] : classes) all.push_back(std::move(named));
  std::ranges::stable_sort(all, std::greater(), [](const NamedWaits& named) { return named.sum.duration; });
  return all;
}

using WaitRowKey =
    std::tuple<std::optional<bool>, ObjectKind, std::string_view, std::string_view, std::size_t, bool>;

WaitRowKey row_key_of(const NamedWaits& named, WaitGrouping by) {
  const WaitObject& object = named.site->object;
  const bool by_call = by != WaitGrouping::object || object.kind == ObjectKind::unknown;
  return {named.idle,
          object.kind,
          by == WaitGrouping::kind ? "" : std::string_view(object.name),
          by_call ? named.call : "",
          by == WaitGrouping::site ? named.code->number : 0,
          by == WaitGrouping::site && named.waits.site != kNoSite};
}

// Adds up the items that have the same key, and puts the one with the most time first.
template <class Item, class GetKey>
void merge_and_rank(std::vector<Item>& items, GetKey key) {
  std::ranges::sort(items, {}, key);
  std::vector<Item> merged;
  for (const Item& item : items) {
    if (merged.empty() || key(merged.back()) != key(item)) {
      merged.push_back(item);
    } else {
      merged.back().sum.add(item.sum);
    }
  }
  std::ranges::stable_sort(merged, std::greater(), [](const Item& item) { return item.sum.duration; });
  items = std::move(merged);
}

void add_to_row(const TraceOutline& trace, const NamedWaits& named, WaitRow& row) {
  if (row.call != named.call) row.call.clear();
  if (row.function != named.code->function) row.function.clear();
  const TextId kernel_function = named.site->kernel_function;
  if (kernel_function == 0 || row.kernel_function != trace.stacks->texts[kernel_function])
    row.kernel_function.clear();
  row.sum.add(named.sum);
  row.sleeping += named.waits.state == State::sleeping ? named.sum.duration : 0;
  row.blocked += named.waits.state == State::blocked ? named.sum.duration : 0;
  row.knows_timeouts &= trace.info.sees.every_site && named.waits.site != kNoSite;
  row.threads.insert(row.threads.end(), named.threads.begin(), named.threads.end());
  row.by.insert(row.by.end(), named.by.begin(), named.by.end());
}

WaitRow make_wait_row(const TraceOutline& trace, const std::vector<const NamedWaits*>& members,
                      WaitGrouping by) {
  const NamedWaits& chief = *members.front();
  WaitRow row;
  row.object = {chief.site->object.kind, by == WaitGrouping::kind ? "" : chief.site->object.name};
  row.call = chief.call;
  row.function = chief.code->function;
  if (chief.site->kernel_function != 0)
    row.kernel_function = trace.stacks->texts[chief.site->kernel_function];
  row.idle = chief.idle;
  row.code = chief.code->place;
  std::set<WaitRowKey> sites;
  for (const NamedWaits* named : members) {
    add_to_row(trace, *named, row);
    row.has_one_stack &= named->code->number == chief.code->number;
    if (named->waits.site != kNoSite) sites.insert(row_key_of(*named, WaitGrouping::site));
  }
  row.sites = sites.size();
  merge_and_rank(row.threads, [](const WaitRow::Waiter& waiter) { return waiter.thread; });
  merge_and_rank(row.by, [](const WaitRow::Ender& one) {
    return std::tuple(one.ender.waker.kind, one.ender.waker.id, one.ender.is_holder);
  });
  return row;
}

std::vector<WaitRow> group_waits(const TraceOutline& trace, const std::vector<NamedWaits>& all,
                                 WaitGrouping by) {
  std::map<WaitRowKey, std::vector<const NamedWaits*>> groups;
  for (const NamedWaits& named : all) groups[row_key_of(named, by)].push_back(&named);
  std::vector<WaitRow> rows;
  rows.reserve(groups.size());
  for (const auto& [key, members] : groups) rows.push_back(make_wait_row(trace, members, by));
  std::ranges::stable_sort(rows, {}, [](const WaitRow& row) {
    return std::tuple(row.idle != false, row.idle == true, -row.sum.duration, row.sum.longest.start);
  });
  return rows;
}

}  // namespace

Result<Waits> find_waits(const store::TraceFile& file, const Selection& selection,
                         const WaitsQuestion& question) {
  return find_waits(file, TRY(summarize(file, selection, 0, Summary::Rows::threads)), question, 0);
}

Result<Waits> find_waits(const store::TraceFile& file, const Summary& summary, const WaitsQuestion& question,
                         std::size_t workers) {
  const TraceOutline& trace = file.outline();
  const Selection& selection = summary.selection;
  const ChunkSpan span = chunks_from(file, selection.window.start);
  if (workers == 0) workers = worthwhile_workers(file, span);
  const WaitTally tally = TRY(stored_observer(
      file, "waits", [&] { return WaitTally(trace, selection); },
      [&](WaitTally& blank) { return replay_in_parallel(file, span, workers, blank); }, selection));

  WaitStacks stacks(trace);
  std::vector<NamedWaits> all = name_waits(summary, tally, stacks);
  Waits waits{.trace = &trace, .window = selection.window, .question = question, .unknown = tally.unknown()};
  for (const NamedWaits& named : all) {
    if (named.site->stack == kNoStack)
      (named.waits.site == kNoSite ? waits.without_site : waits.without_stack) += named.sum.duration;
  }
  std::erase_if(all, [&question](const NamedWaits& named) {
    return !question.kinds.empty() && std::ranges::count(question.kinds, named.site->object.kind) == 0;
  });
  waits.kinds = group_waits(trace, all, WaitGrouping::kind);
  waits.rows = group_waits(trace, all, question.by);
  find_peers(trace, waits.rows);
  std::set<ThreadId> threads;
  for (const WaitRow& row : waits.kinds) {
    for (const WaitRow::Waiter& waiter : row.threads) threads.insert(waiter.thread);
  }
  waits.threads = threads.size();
  return waits;
}

}  // namespace schedwhy
