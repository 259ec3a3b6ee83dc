#include "report/doctor.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "cli/command.hpp"
#include "record/doctor/checkup.hpp"
#include "record/doctor/self_test.hpp"

namespace schedwhy::cli {
namespace {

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
    const Checkup machine = check_machine();
    std::optional<SelfTest> test;
    if (self_test_) {
      test = run_self_test(machine, [](std::string_view source) {
        if (isatty(STDERR_FILENO) != 0) say(fmt::format("testing {} ...", source));
      });
    }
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
