#include "query/pictures/wait_links.hpp"

#include "query/findings/evidence.hpp"

namespace schedwhy {
namespace {

// A graph with more links cannot be read, and a link with under a hundredth of the longest one's time cannot
// be seen.
constexpr std::size_t kMostWaitLinks = 12;
constexpr Nanos kShareOfWaitLink = 100;
constexpr std::size_t kMostThreadsOfNode = 4;

using LinkEnd = std::pair<WakerKind, std::uint8_t>;  // with the group of a task

struct LinkSum {
  LinkEnd waiter;
  LinkEnd ender;
  WaitLinks::Link link;
  std::map<SiteId, Nanos> sites = {};
};

std::vector<LinkSum> sum_links(const Summary& summary, const ThreadGroups& groups,
                               std::span<const WaitGraph::Waits> waits) {
  std::map<std::tuple<LinkEnd, LinkEnd, bool>, LinkSum> sums;
  for (const auto& [edge, series] : waits) {
    const bool is_idle = edge.state == State::sleeping &&
                         summary.idle.role_at(edge.waiter, edge.site, edge.call) == WaitRole::idle;
    // Waiting for work says something only if another thread brings it.
    if (edge.state == State::queued || (is_idle && edge.waker != WakerKind::task)) continue;
    const LinkEnd waiter{WakerKind::task, groups.of[edge.waiter]};
    const LinkEnd ender{edge.waker, edge.group};
    LinkSum& sum = sums.try_emplace({waiter, ender, is_idle}, LinkSum{waiter, ender, {.is_idle = is_idle}})
                       .first->second;
    sum.link.count += series.count;
    sum.link.time += series.time;
    sum.sites[edge.site] += series.time;
  }
  std::vector<LinkSum> all;
  for (auto& [key, sum] : sums) {
    for (const auto& [site, time] : sum.sites) {
      if (2 * time > sum.link.time) sum.link.site = site;
    }
    all.push_back(std::move(sum));
  }
  return all;
}

void keep_chief_links(std::vector<LinkSum>& sums) {
  std::array<Nanos, 2> longest{};  // of the links that are not idle, and of all
  for (const LinkSum& sum : sums) {
    if (!sum.link.is_idle) longest[0] = std::max(longest[0], sum.link.time);
    longest[1] = std::max(longest[1], sum.link.time);
  }
  std::erase_if(sums, [&longest](const LinkSum& sum) {
    return sum.link.time < longest[sum.link.is_idle ? 1 : 0] / kShareOfWaitLink;
  });
  std::ranges::stable_sort(sums, {},
                           [](const LinkSum& sum) { return std::pair(sum.link.is_idle, -sum.link.time); });
  if (sums.size() > kMostWaitLinks) sums.erase(sums.begin() + kMostWaitLinks, sums.end());
}

WaitLinks::Node node_at(const ThreadGroups& groups, LinkEnd end) {
  const auto [kind, number] = end;
  if (number == ThreadGroups::kRest) return {kind};
  WaitLinks::Node node{kind, groups.groups[number], {groups.groups[number].chief}};
  for (ThreadId id = kFirstThread; id < groups.of.size() && node.threads.size() < kMostThreadsOfNode; ++id) {
    if (groups.of[id] == number && id != node.group.chief) node.threads.push_back(id);
  }
  return node;
}

}  // namespace

Result<WaitLinks> find_wait_links(const store::TraceFile& file, const Summary& summary) {
  FindingEvidence evidence(file, summary, 0);
  if (!evidence.shows_waits()) return WaitLinks{.is_seen = false};
  const FindingEvidence::Graph* graph = TRY(evidence.graph());
  std::vector<LinkSum> sums = sum_links(summary, evidence.groups(), graph->waits);
  const std::size_t all = sums.size();
  keep_chief_links(sums);

  WaitLinks found{.left_out = all - sums.size()};
  std::map<LinkEnd, std::size_t> places;
  const auto place_of = [&](LinkEnd end) {
    const auto [entry, is_new] = places.try_emplace(end, found.nodes.size());
    if (is_new) found.nodes.push_back(node_at(evidence.groups(), end));
    return entry->second;
  };
  for (LinkSum& sum : sums) {
    sum.link.waiter = place_of(sum.waiter);
    sum.link.ender = place_of(sum.ender);
    found.links.push_back(sum.link);
  }
  return found;
}

}  // namespace schedwhy
