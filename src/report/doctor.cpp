#include "report/doctor.hpp"

#include <fmt/format.h>

#include <array>

#include "render/escape.hpp"
#include "render/figures.hpp"
#include "render/json.hpp"
#include "render/text_table.hpp"

namespace schedwhy {
namespace {

// A command that would make a source work, and what else it would allow.
struct UnlockText {
  std::string command;
  std::string permits;
};

UnlockText unlock_text(Unlock unlock, const std::string& program) {
  switch (unlock) {
    case Unlock::run_with_sudo:
      return {"sudo " + shell_quote(program) + " record -- COMMAND",
              "that one run is root; the command itself still runs as you"};
    case Unlock::give_file_bpf_capabilities:
      return {"sudo setcap cap_bpf,cap_perfmon+ep " + shell_quote(program),
              "everyone who can run that file sees the names, paths and timing of all processes"};
    case Unlock::give_container_bpf:
      return {"docker run --cap-add BPF --cap-add PERFMON ...",
              "root in the container can trace the whole host and read kernel memory"};
    case Unlock::give_container_host_access:
      return {"docker run --pid host --cap-add SYS_ADMIN --security-opt apparmor=unconfined ...",
              "the container is as good as root on the host"};
    case Unlock::give_container_perfmon:
      return {"docker run --cap-add PERFMON ...",
              "the container can use perf events, and its root can profile the whole host"};
    case Unlock::lower_perf_paranoia:
      return {"sudo sysctl kernel.perf_event_paranoid=2",
              "until the next boot, every user can profile their own processes, as on most distributions"};
    case Unlock::mount_proc: break;
  }
  return {"sudo mount -t proc proc /proc",
          "every user sees the processes of this pid namespace, as on a normal system"};
}

std::vector<UnlockText> unlock_texts(const Checkup& machine, const SourceCheck& source) {
  std::vector<UnlockText> texts;
  for (const Unlock unlock : machine.unlocks_for(source))
    texts.push_back(unlock_text(unlock, machine.program));
  return texts;
}

struct SiteSightText {
  std::string key;
  std::string sentence;
};

SiteSightText site_sight_text(SiteSight sight) {
  switch (sight) {
    case SiteSight::every_wait:
      return {"every_wait", "Every wait has its call, its object and its stack. Long runs have stacks too."};
    case SiteSight::sampled_switches:
      return {"sampled_switches",
              "Waits have their calls, objects and stacks from perf's samples, and long runs have stacks. On "
              "a core that switches very often, only some waits do."};
    case SiteSight::none: return {"none", "It has no single waits, and so no calls, objects or stacks."};
    case SiteSight::long_waits: break;
  }
  return {"long_waits",
          "Only long waits have a call, an object and a stack, as far as /proc shows them to you."};
}

std::vector<std::string> failure_texts(const SelfTest& test) {
  std::vector<std::string> texts;
  for (const SelfTest::Failure& failure : test.failures)
    texts.push_back(fmt::format("{}: {}", failure.source, failure.error.message));
  return texts;
}

std::string counter_name(const CounterCheck& check) {
  constexpr std::array kNames{"running", "queued", "voluntary", "involuntary", "migrations"};
  return kNames[static_cast<std::size_t>(check.counter)];
}

Columns<CounterCheck> counter_check_columns() {
  const auto figure = [](std::int64_t CounterCheck::* member) {
    return [member](const CounterCheck& row) {
      return row.is_time() ? Value(Duration{row.*member}) : Count{row.*member};
    };
  };
  return {
      {{"source", "SOURCE", true}, [](const CounterCheck& row) { return std::string(row.source); }},
      {{"thread", "THREAD", true}, [](const CounterCheck& row) { return row.thread; }},
      {{"figure"}, [](const CounterCheck& row) { return counter_name(row) + (row.is_time() ? "_ns" : ""); }},
      {{"", "FIGURE", true}, [](const CounterCheck& row) { return counter_name(row); }},
      {{"ours", "OURS"}, figure(&CounterCheck::ours)},
      {{"kernel", "KERNEL"}, figure(&CounterCheck::kernel)},
      {{.key = "tolerance", .heading = "TOLERANCE", .spare = 1}, figure(&CounterCheck::tolerance)},
      {{"agrees", "AGREES"}, [](const CounterCheck& row) { return Flag{row.agrees()}; }},
  };
}

void write_string_array(JsonWriter& json, std::string_view key, const std::vector<std::string>& strings) {
  json.begin_array(key);
  for (const std::string& text : strings) json.field({}, text);
  json.end();
}

}  // namespace

void write_checkup_text(Output& out, const Checkup& machine, const std::optional<SelfTest>& test) {
  const Terminal terminal = Terminal::of(out.fd());
  const auto entry = [&](std::string_view label, const std::string& text, Ink ink = Ink::plain) {
    write_paragraph(out, terminal, fmt::format("{:8}{}", label, text), ink, 8);
  };
  entry("Kernel", fmt::format("Linux {} on {}, {}, {} KiB pages, {}, perf_event_paranoid {}{}",
                              machine.kernel, machine.architecture,
                              format_quantity(static_cast<std::int64_t>(machine.online.size()), "core"),
                              machine.page_size / 1024, machine.btf ? "BTF" : "no BTF",
                              machine.paranoia ? std::to_string(*machine.paranoia) : "?",
                              machine.lockdown.empty() ? "" : ", lockdown " + machine.lockdown));
  entry("You",
        fmt::format("{}, with {}{}{}", machine.uid == 0 ? "root" : "uid " + std::to_string(machine.uid),
                    machine.capabilities.empty() ? "no tracing capability"
                                                 : fmt::format("{}", fmt::join(machine.capabilities, ", ")),
                    machine.pid_namespace ? ", in a pid namespace" : "",
                    machine.seccomp ? ", under seccomp" : ""));
  entry("Limits",
        fmt::format("locked memory {}, open files {}",
                    machine.locked_memory_limit ? format_count(*machine.locked_memory_limit / 1024) + " KiB"
                                                : "unlimited",
                    machine.descriptor_limit ? format_count(*machine.descriptor_limit) : "unlimited"));
  for (const SourceCheck& check : machine.sources) {
    out.line();
    entry(check.name,
          fmt::format("{} {}.", check.refusal ? "does not work. It would see" : "works. It sees", check.sees),
          check.refusal ? Ink::yellow : Ink::green);
    if (check.refusal) entry("", check.refusal->message);
    if (check.sites) entry("", site_sight_text(*check.sites).sentence);
    for (const UnlockText& unlock : unlock_texts(machine, check)) {
      // The command is not wrapped, so that it can be copied.
      out.line("        $ " + terminal.paint(Ink::bold, printable(unlock.command)));
      write_paragraph(out, terminal, "          Then " + unlock.permits + ".", Ink::dim, 10);
    }
  }
  out.line();
  write_paragraph(out, terminal,
                  machine.best() != nullptr ? fmt::format("record will use {}.", machine.best()->name)
                                            : "Nothing can be recorded here.");
  if (!test)
    return write_paragraph(out, terminal,
                           "To check its figures against the kernel's: schedwhy doctor --self-test");

  out.line();
  write_table(counter_check_columns(), test->checks, TextTable(out, terminal, 0));
  out.line();
  for (const std::string& failure : failure_texts(*test)) write_paragraph(out, terminal, failure, Ink::red);
  write_paragraph(
      out, terminal,
      test->passed()
          ? "The self-test passed: every source that works agrees with the kernel."
          : "The self-test failed. If it fails again on a quiet machine, use a source that agrees.",
      test->passed() ? Ink::green : Ink::red);
}

void write_checkup_json(Output& out, const Checkup& machine, const std::optional<SelfTest>& test) {
  JsonWriter json(out);
  json.begin_object();
  json.begin_object("kernel");
  json.field("release", machine.kernel);
  json.field("architecture", machine.architecture);
  json.field("page_size", Count{machine.page_size});
  json.field("online_cpus", machine.online);
  json.field("btf", Flag{machine.btf});
  json.field("perf_event_paranoid", or_unseen<Id>(machine.paranoia));
  json.field("lockdown", text_or_unseen(machine.lockdown));
  json.end();
  json.begin_object("privileges");
  json.field("uid", Id{machine.uid});
  write_string_array(json, "capabilities", machine.capabilities);
  json.field("pid_namespace", Flag{machine.pid_namespace});
  json.field("seccomp", Flag{machine.seccomp});
  json.field("locked_memory_limit", or_unseen<Count>(machine.locked_memory_limit));
  json.field("descriptor_limit", or_unseen<Count>(machine.descriptor_limit));
  json.end();
  json.field("auto", text_or_none(machine.best() != nullptr ? machine.best()->name : ""));
  json.begin_array("sources");
  for (const SourceCheck& check : machine.sources) {
    json.begin_object();
    json.field("name", std::string(check.name));
    json.field("works", Flag{!check.refusal});
    json.field("sees", std::string(check.sees));
    json.field("sites", text_or_unseen(check.sites ? site_sight_text(*check.sites).key : ""));
    json.field("reason", text_or_none(check.refusal ? check.refusal->message : ""));
    write_table(Columns<UnlockText>{{{"command"}, [](const UnlockText& row) { return row.command; }},
                                    {{"permits"}, [](const UnlockText& row) { return row.permits; }}},
                unlock_texts(machine, check), JsonArray(json, "unlock"));
    json.end();
  }
  json.end();
  if (test) {
    json.begin_object("self_test");
    json.field("passed", Flag{test->passed()});
    write_string_array(json, "failures", failure_texts(*test));
    write_table(counter_check_columns(), test->checks, JsonArray(json, "comparisons"));
    json.end();
  }
  json.end();
}

}  // namespace schedwhy
