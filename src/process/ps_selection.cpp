#include <unistd.h>

#include <algorithm>

#include "process/parsing.hpp"
#include "process/ps_request.hpp"
#include "sys/files.hpp"

namespace schedwhy::process {
namespace {

std::int64_t own_terminal() {
  Stat own;
  return parse_stat(read_small_file("/proc/self/stat").value_or(""), own) ? own.terminal : 0;
}

bool is_of_kind(PsSelection::Kind kind, const Task& task, std::uint32_t own_user, std::int64_t terminal) {
  using enum PsSelection::Kind;
  const bool leads = task.stat.session == task.pid;
  switch (kind) {
    case none: return false;
    case own_on_this_terminal: return task.user == own_user && task.stat.terminal == terminal;
    case own_with_terminal: return task.user == own_user && task.stat.terminal != 0;
    case own: return task.user == own_user;
    case on_this_terminal: return task.stat.terminal == terminal;
    case with_terminal: return task.stat.terminal != 0;
    case with_terminal_not_leader: return task.stat.terminal != 0 && !leads;
    case not_leader: return !leads;
    case all: break;
  }
  return true;
}

bool is_listed(const PsSelection& lists, const Task& task, Host& host) {
  // The kernel cuts a process's name to this length, so a longer name that was asked for matches by its
  // start.
  constexpr std::size_t kLongestName = 15;
  const auto holds = [](const PsSelection::Ids& ids, std::int64_t id) {
    return std::ranges::count(ids, id) > 0;
  };
  const auto is_its_name = [&](const std::string& name) {
    return name == task.stat.name ||
           (task.stat.name.size() == kLongestName && name.starts_with(task.stat.name));
  };
  return holds(lists.pids, task.pid) || holds(lists.parents, task.stat.parent) ||
         holds(lists.sessions, task.stat.session) || holds(lists.users, task.user) ||
         holds(lists.groups, task.group) || std::ranges::any_of(lists.names, is_its_name) ||
         (task.status && (holds(lists.real_users, task.status->users[kReal]) ||
                          holds(lists.real_groups, task.status->groups[kReal]))) ||
         (!lists.terminals.empty() &&
          std::ranges::count(lists.terminals, host.terminal_name(task.stat.terminal)) > 0);
}

}  // namespace

bool PsSelection::has_lists_beside_pids() const {
  return !(parents.empty() && sessions.empty() && users.empty() && real_users.empty() && groups.empty() &&
           real_groups.empty() && names.empty() && terminals.empty());
}

ScanPlan PsSelection::plan(Host& host) const {
  if (!negated && kind == Kind::all) return {};
  if (!negated && kind == Kind::none && !has_lists_beside_pids()) return {.pids = pids};
  const bool needs_owner = kind != Kind::none || !users.empty() || !groups.empty();
  const bool needs_status = !real_users.empty() || !real_groups.empty();
  return {.wanted =
              [this, &host, user = geteuid(), terminal = own_terminal()](const Task& task) {
                return (is_of_kind(kind, task, user, terminal) || is_listed(*this, task, host)) != negated;
              },
          .needs_to_choose = (needs_owner ? need::kOwner : 0) | (needs_status ? need::kStatus : 0)};
}

}  // namespace schedwhy::process
