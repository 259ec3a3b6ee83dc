#include <fmt/format.h>
#include <unistd.h>

#include "cli/command.hpp"
#include "cli/doctor/checkup.hpp"
#include "cli/doctor/self_test.hpp"
#include "render/escape.hpp"
#include "render/figures.hpp"
#include "render/json.hpp"
#include "render/text_table.hpp"

namespace schedwhy::cli {
namespace {

struct SelfTest {
  std::vector<Comparison> comparisons;
  std::vector<std::string> failures;

  bool passed() const {
    return failures.empty() && !comparisons.empty() && std::ranges::all_of(comparisons, &Comparison::agrees);
  }
};

SelfTest test_each_source(const Checkup& machine) {
  SelfTest test;
  for (const SourceCheck& check : machine.sources) {
    if (check.refusal) continue;
    if (isatty(STDERR_FILENO) != 0) say(fmt::format("testing {} ...", check.kind->name));
    const auto compared = run_self_test(*check.kind);
    if (compared) {
      test.comparisons.insert(test.comparisons.end(), compared->begin(), compared->end());
    } else {
      test.failures.push_back(fmt::format("{}: {}", check.kind->name, compared.error().message));
    }
  }
  return test;
}

Columns<Comparison> comparison_columns() {
  const auto figure = [](std::int64_t Comparison::*member) {
    return [member](const Comparison& row) {
      return row.is_time() ? Value(Duration{row.*member}) : Count{row.*member};
    };
  };
  return {
      {{"source", "SOURCE", true}, [](const Comparison& row) { return std::string(row.source); }},
      {{"thread", "THREAD", true}, [](const Comparison& row) { return row.thread; }},
      {{"figure"}, [](const Comparison& row) { return std::string(row.figure); }},
      {{"", "FIGURE", true},
       [](const Comparison& row) { return std::string(row.figure.substr(0, row.figure.find('_'))); }},
      {{"ours", "OURS"}, figure(&Comparison::ours)},
      {{"kernel", "KERNEL"}, figure(&Comparison::kernel)},
      {{.key = "tolerance", .heading = "TOLERANCE", .spare = 1}, figure(&Comparison::tolerance)},
      {{"agrees", "AGREES"}, [](const Comparison& row) { return Flag{row.agrees()}; }},
  };
}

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
    entry(check.kind->name,
          fmt::format("{} {}.", check.refusal ? "does not work. It would see" : "works. It sees",
                      check.kind->sees),
          check.refusal ? Ink::yellow : Ink::green);
    if (check.refusal) entry("", check.refusal->message);
    for (const Unlock& unlock : check.unlocks) {
      // On one line whatever its length, to be copied.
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
  write_table(comparison_columns(), test->comparisons, TextTable(out, terminal, 0));
  out.line();
  for (const std::string& failure : test->failures) write_paragraph(out, terminal, failure, Ink::red);
  write_paragraph(
      out, terminal,
      test->passed()
          ? "The self-test passed: every source that works agrees with the kernel."
          : "The self-test failed. If it fails again on a quiet machine, use a source that agrees.",
      test->passed() ? Ink::green : Ink::red);
}

void write_strings(JsonWriter& json, std::string_view key, const std::vector<std::string>& strings) {
  json.begin_array(key);
  for (const std::string& text : strings) json.field({}, text);
  json.end();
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
  write_strings(json, "capabilities", machine.capabilities);
  json.field("pid_namespace", Flag{machine.pid_namespace});
  json.field("seccomp", Flag{machine.seccomp});
  json.field("locked_memory_limit", or_unseen<Count>(machine.locked_memory_limit));
  json.field("descriptor_limit", or_unseen<Count>(machine.descriptor_limit));
  json.end();
  json.field("auto", text_or_none(machine.best() != nullptr ? machine.best()->name : ""));
  json.begin_array("sources");
  for (const SourceCheck& check : machine.sources) {
    json.begin_object();
    json.field("name", std::string(check.kind->name));
    json.field("works", Flag{!check.refusal});
    json.field("sees", std::string(check.kind->sees));
    json.field("reason", text_or_none(check.refusal ? check.refusal->message : ""));
    write_table(Columns<Unlock>{{{"command"}, [](const Unlock& row) { return row.command; }},
                                {{"permits"}, [](const Unlock& row) { return row.permits; }}},
                check.unlocks, JsonArray(json, "unlock"));
    json.end();
  }
  json.end();
  if (test) {
    json.begin_object("self_test");
    json.field("passed", Flag{test->passed()});
    write_strings(json, "failures", test->failures);
    write_table(comparison_columns(), test->comparisons, JsonArray(json, "comparisons"));
    json.end();
  }
  json.end();
}

class Doctor final : public Command {
 public:
  Interface interface() override {
    return {
        .usage = "[--self-test] [--format text|json]",
        .description =
            "Tries each source, and says which work here, why the others do not, and the command that would "
            "unlock them. It changes nothing. The exit status is 1 if no source works or the self-test "
            "fails.",
        .options = {{"--self-test", "",
                     "Record a known workload with each source, and compare with the kernel's counters.",
                     &self_test_},
                    {"--format", "FORMAT", "The form of the output.", &format_, {"text", "json"}}},
        .examples = {{"schedwhy doctor", "What you can record, and how to get more."},
                     {"sudo schedwhy doctor --self-test",
                      "Whether every source gives right figures on this kernel."}},
    };
  }

  Result<int> run() override {
    const Checkup machine = Checkup::take();
    const std::optional<SelfTest> test = self_test_ ? std::optional(test_each_source(machine)) : std::nullopt;
    Output out(STDOUT_FILENO);
    (format_ == "json" ? write_checkup_json : write_checkup_text)(out, machine, test);
    TRY(out.finish());
    return machine.best() != nullptr && (!test || test->passed()) ? 0 : 1;
  }

 private:
  bool self_test_ = false;
  Argument format_;
};

}  // namespace

std::unique_ptr<Command> make_doctor() { return std::make_unique<Doctor>(); }

}  // namespace schedwhy::cli
