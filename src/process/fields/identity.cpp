// Who a task is, and what it is doing.
#include <fmt/core.h>

#include "base/strings.hpp"
#include "process/field.hpp"

namespace schedwhy::process {
namespace {

using enum Align;

template <std::int64_t Stat::* member>
Value id_in_stat(Subject it) {
  return Id{it.task.stat.*member};
}

Value command_line(Subject it) {
  const Task& process = it.task.process();
  std::string line = process.command_line;
  line.erase(line.find_last_not_of('\0') + 1);
  for (char& byte : line) {
    if (byte == '\0' || byte == '\n') byte = ' ';
  }
  if (!line.empty()) return line;
  return "[" + it.task.stat.name + (it.task.stat.state == 'Z' ? "] <defunct>" : "]");
}

Value state_with_flags(Subject it) {
  const Stat& stat = it.task.stat;
  const Task& process = it.task.process();
  std::string letters(1, stat.state);
  if (stat.nice != 0) letters += stat.nice < 0 ? '<' : 'N';
  if (process.status && process.status->locked_bytes > 0) letters += 'L';
  if (stat.session == it.task.pid) letters += 's';
  if (stat.threads > 1) letters += 'l';
  if (stat.group == stat.foreground_group) letters += '+';
  return letters;
}

// The kernel writes "0" both for a task that is not waiting and for one that we may not inspect.
Value wait_channel(Subject it) {
  std::string_view name = it.task.wait_channel;
  name.remove_prefix(std::min(name.find_first_not_of("._"), name.size()));
  return text_or_none(name == "0" ? "" : name);
}

Value cgroups(Subject it) {
  std::string list;
  for (const std::string_view line : split(it.task.cgroups, '\n')) {
    if (!line.ends_with('/')) list.append(list.empty() ? "" : ",").append(line);
  }
  return text_or_none(list);
}

Field signal_field(const char* key, const char* meaning, std::uint64_t Status::* mask, Form form) {
  return {key,
          meaning,
          need::kStatus,
          [mask](Subject it) -> Value {
            const bool shared = mask == &Status::pending_for_thread && !it.task.is_thread();
            return fmt::format("{:016x}",
                               shared ? it.task.status->pending_for_process : (*it.task.status).*mask);
          },
          {std::move(form)}};
}

void add_account_fields(Fields& fields) {
  struct Kind {
    IdKind place;
    std::string word;
    std::string letters;
  };
  for (const Kind& kind :
       {Kind{kReal, "real", "r"}, {kSaved, "saved", "s"}, {kFileSystem, "filesystem", "fs"}}) {
    const IdKind place = kind.place;
    const auto add = [&](const std::string& what, const char* meaning, Align align, auto value) {
      const std::string name = kind.letters + what;
      std::string heading = name;
      for (char& letter : heading) letter = static_cast<char>(std::toupper(letter));
      fields.push_back({kind.word + "_" + what,
                        "The " + kind.word + meaning,
                        need::kStatus,
                        value,
                        {{name + " " + heading, heading, align == right ? 5 : 8, align}}});
    };
    add("uid", " user's id", right, [place](Subject it) { return Id{it.task.status->users[place]}; });
    add("user", " user", account,
        [place](Subject it) { return it.host.user_name(it.task.status->users[place]); });
    add("gid", " group's id", right, [place](Subject it) { return Id{it.task.status->groups[place]}; });
    add("group", " group", account,
        [place](Subject it) { return it.host.group_name(it.task.status->groups[place]); });
  }
}

}  // namespace

Fields identity_fields() {
  Fields fields{
      {"pid",
       "The process's id",
       0,
       [](Subject it) { return Id{it.task.pid}; },
       {{"pid", "PID", kPidWidth}, {"tgid TGID", "TGID", kPidWidth}}},
      {"tid",
       "The thread's id; for a process, its own",
       0,
       [](Subject it) { return Id{it.task.tid}; },
       {{"tid", "TID", kPidWidth},
        {"lwp", "LWP", kPidWidth},
        {"spid", "SPID", kPidWidth},
        {"PID", "PID", kPidWidth}}},
      {"ppid", "The parent's id", 0, id_in_stat<&Stat::parent>, {{"ppid PPID", "PPID", kPidWidth}}},
      {"pgid",
       "The process group",
       0,
       id_in_stat<&Stat::group>,
       {{"pgid", "PGID", kPidWidth}, {"pgrp PGRP", "PGRP", kPidWidth}}},
      {"sid",
       "The session",
       0,
       id_in_stat<&Stat::session>,
       {{"sid SID", "SID", kPidWidth}, {"sess session", "SESS", kPidWidth}}},
      {"tpgid",
       "The process group in the foreground of its terminal, or -1",
       0,
       id_in_stat<&Stat::foreground_group>,
       {{"tpgid TPGID", "TPGID", kPidWidth}}},
      {"tty",
       "The controlling terminal",
       0,
       [](Subject it) { return text_or_none(it.host.terminal_name(it.task.stat.terminal)); },
       {{"tty tt", "TT", 8, left}, {"tname longtname tty8 TTY", "TTY", 8, left}},
       "?"},
      {"name",
       "The name of the program or thread",
       0,
       [](Subject it) { return it.task.stat.name; },
       {{"comm ucomm COMMAND", "COMMAND", 15, text},
        {"ucmd", "CMD", 15, text},
        {"fname", "COMMAND", 8, text, [](const Cell& cell) { return cell.task.stat.name.substr(0, 8); }}}},
      {"command",
       "The command line; without one, the name in brackets",
       need::kCommandLine,
       command_line,
       {{"args command CMDLINE", "COMMAND", 27, text}, {"cmd", "CMD", 27, text}}},
      {"executable",
       "The program's file",
       need::kExecutable,
       [](Subject it) { return text_or_none(it.task.process().executable); },
       {{"exe EXE", "EXE", 27, text}}},
      {"state",
       "R runnable, S sleeping, D blocked, I idle, T stopped, t traced, Z zombie",
       0,
       [](Subject it) { return std::string(1, it.task.stat.state); },
       {{"s state S", "S", 1, left}}},
      {"stat",
       "The state, then: < or N nice, L locked pages, s leads a session, l threads, + foreground",
       need::kLockedMemory,
       state_with_flags,
       {{"stat", "STAT", 4, left}}},
      {"flags",
       "1: forked without exec; 4: has used root's privileges",
       0,
       [](Subject it) { return Id{it.task.stat.flags >> 6 & 7}; },
       {{"f flag flags", "F", 1}}},
      {"threads",
       "The number of threads in the process",
       0,
       [](Subject it) { return Count{it.task.stat.threads}; },
       {{"nlwp", "NLWP", 4}, {"thcount", "THCNT", 5}, {"nTH", "nTH", 3}}},
      {"wchan",
       "The kernel function in which it waits",
       need::kWaitChannel,
       wait_channel,
       {{"wchan wname", "WCHAN", 6, text}, {"WCHAN", "WCHAN", 10, text}}},
      {"cgroups",
       "Its cgroups, but for the roots",
       need::kCgroups,
       cgroups,
       {{"cgroup", "CGROUP", 27, text}, {"CGROUPS", "CGROUPS", 27, text}}},
      {"",
       "Always -: it keeps the layout of ps -l",
       0,
       [](Subject) { return NotApplicable{}; },
       {{"addr", "ADDR", 1, left}}},
      signal_field("pending_signals", "The mask of pending signals", &Status::pending_for_thread,
                   {"pending sig", "PENDING", 16}),
      signal_field("blocked_signals", "The mask of blocked signals", &Status::blocked,
                   {"blocked sigmask sig_block", "BLOCKED", 16}),
      signal_field("ignored_signals", "The mask of ignored signals", &Status::ignored,
                   {"ignored sigignore sig_ignore", "IGNORED", 16}),
      signal_field("caught_signals", "The mask of signals with a handler", &Status::caught,
                   {"caught sigcatch", "CAUGHT", 16}),
      {"uid",
       "The effective user's id",
       need::kOwner,
       [](Subject it) { return Id{it.task.user}; },
       {{"uid UID", "UID", 5}, {"euid", "EUID", 5}}},
      {"user",
       "The effective user",
       need::kOwner,
       [](Subject it) { return it.host.user_name(it.task.user); },
       {{"user uname USER", "USER", 8, account}, {"euser", "EUSER", 8, account}}},
      {"gid",
       "The effective group's id",
       need::kOwner,
       [](Subject it) { return Id{it.task.group}; },
       {{"gid GID", "GID", 5}, {"egid", "EGID", 5}}},
      {"group",
       "The effective group",
       need::kOwner,
       [](Subject it) { return it.host.group_name(it.task.group); },
       {{"group GROUP", "GROUP", 8, account}, {"egroup", "EGROUP", 8, account}}},
  };
  add_account_fields(fields);
  return fields;
}

}  // namespace schedwhy::process
