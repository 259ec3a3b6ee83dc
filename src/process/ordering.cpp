#include "process/ordering.hpp"

#include <numeric>
#include <unordered_set>

#include "base/overloaded.hpp"

namespace schedwhy::process {
namespace {

using Rank = std::variant<std::monostate, std::int64_t, double, std::string>;

Rank rank_of(Value value) {
  return std::visit(Overloaded{
                        [](Unseen) -> Rank { return {}; },
                        [](NotApplicable) -> Rank { return {}; },
                        [](Share share) -> Rank { return share.part; },
                        [](Flag flag) -> Rank { return std::int64_t{flag.value}; },
                        [](std::string text) -> Rank { return text; },
                        [](const CpuSet& cpus) -> Rank { return static_cast<std::int64_t>(cpus.size()); },
                        [](auto number) -> Rank { return number.value; },
                    },
                    std::move(value));
}

struct Branch {
  const Task* task;
  std::string before;        // the prefix of its own command
  std::string before_below;  // the start of its children's prefixes
};

}  // namespace

void sort_rows(Rows& rows, std::span<const SortKey> keys, Host& host) {
  std::vector<Rank> ranks;
  ranks.reserve(rows.size() * keys.size());
  for (const Task* task : rows) {
    for (const SortKey& key : keys) ranks.push_back(rank_of(key.field->value({*task, host})));
  }
  std::vector<std::size_t> order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](std::size_t first, std::size_t second) {
    for (std::size_t i = 0; i < keys.size(); ++i) {
      const Rank& one = ranks[first * keys.size() + i];
      const Rank& other = ranks[second * keys.size() + i];
      if (one != other) return keys[i].descending ? other < one : one < other;
    }
    return false;
  });
  const Rows unsorted = rows;
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = unsorted[order[i]];
}

std::vector<std::string> arrange_as_tree(Rows& rows, TreeStyle style) {
  std::unordered_set<std::int64_t> unplaced;
  for (const Task* task : rows) unplaced.insert(task->pid);
  std::unordered_map<std::int64_t, Rows> children;
  // This is a stack, so the last root is printed first, as in procps.
  std::vector<Branch> pending;
  for (const Task* task : rows) {
    if (unplaced.contains(task->stat.parent)) {
      children[task->stat.parent].push_back(task);
    } else {
      pending.push_back({task, "", ""});
    }
  }

  const Rows all = std::exchange(rows, {});
  std::vector<std::string> prefixes;
  for (auto next = all.begin(); !unplaced.empty();) {
    // If pids were reused during the scan, parents can form a cycle, which has no root.
    if (pending.empty()) pending.push_back({*next++, "", ""});
    Branch branch = std::move(pending.back());
    pending.pop_back();
    if (unplaced.erase(branch.task->pid) == 0) continue;
    const Rows& below = children[branch.task->pid];
    for (auto child = below.rbegin(); child != below.rend(); ++child) {
      const std::string& stem = branch.before_below;
      if (style == TreeStyle::indented) {
        pending.push_back({*child, stem + "  ", stem + "  "});
      } else if (branch.task->pid == 1) {
        pending.push_back({*child, "", ""});
      } else {
        pending.push_back({*child, stem + " \\_ ", stem + (child == below.rbegin() ? "    " : " |  ")});
      }
    }
    rows.push_back(branch.task);
    prefixes.push_back(std::move(branch.before));
  }
  return prefixes;
}

}  // namespace schedwhy::process
