// Running processes, units and containers, chosen by their names.
#include <fmt/core.h>

#include <fstream>

#include "live/live_test.hpp"
#include "sys/cgroups.hpp"

namespace schedwhy::test {
namespace {

using ::testing::HasSubstr;

class NamedTargets : public LiveTest {
 protected:
  ~NamedTargets() override {
    servers_.clear();
    for (const std::string& folder : cgroups_) eventually([&] { return rmdir(folder.c_str()) == 0; });
  }

  // A shell of that name with one worker of the same name. Returns the pid of the first.
  int start_server(const std::string& name, const std::string& cgroup = "") {
    std::filesystem::copy_file("/bin/sh", path(name), std::filesystem::copy_options::skip_existing);
    Launch launch = launch_;
    if (!cgroup.empty()) {
      const std::string& folder =
          cgroups_.emplace_back(find_cpu_cgroup_mount().value().folder + "/" + cgroup);
      std::filesystem::create_directory(folder);
      launch.before_exec = [folder] { std::ofstream(folder + "/cgroup.procs") << getpid(); };
    }
    const Words command{path(name), "-c",
                        "(echo ready; while kill -0 $$; do sleep 0.1; done) 2>/dev/null & wait"};
    const Process& server = *servers_.emplace_back(std::make_unique<Process>(command, launch));
    server.first_line();
    return server.pid();
  }

  // How many recorded processes have that name.
  std::ptrdiff_t count_targets(const Words& choice, const std::string& name) const {
    const Outcome recorded = schedwhy(Words{"record", "-q", "-d", "50ms"} + choice);
    EXPECT_EQ(recorded.status, 0) << recorded.err;
    const Json processes = json_of({"summary"})["processes"];
    return std::count_if(processes.begin(), processes.end(),
                         [&](const Json& row) { return row["name"] == name; });
  }

  const std::string name_ = fmt::format("shopd{}", getpid() % 1000);
  std::vector<std::unique_ptr<Process>> servers_;
  std::vector<std::string> cgroups_;
};

TEST_F(NamedTargets, AServerWithItsWorkersIsOneMatchAndTwoServersAreListed) {
  const int first = start_server(name_);
  EXPECT_GE(count_targets({"-p", name_}, name_), 2);
  EXPECT_GE(count_targets({"-p", name_, "--no-inherit"}, name_), 2);
  EXPECT_THAT(schedwhy({"record", "-p", "x" + name_}).err, HasSubstr("Did you mean '" + name_ + "'?"));

  const int second = start_server(name_);
  const Outcome refused = schedwhy({"record", "-p", name_});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr("has 2 matches"));
  for (const int pid : {first, second})
    EXPECT_THAT(refused.err, HasSubstr(fmt::format("{} ({}", pid, name_)));
  EXPECT_GE(json_of({"top", "-n1", "-p", name_})["processes"].size(), 4U);
}

TEST_F(NamedTargets, ANameThatTheKernelCutsShortIsFound) {
  const std::string name = name_ + "-with-a-long-name";
  start_server(name);
  EXPECT_GE(count_targets({"-p", name}, name.substr(0, 15)), 2);
}

TEST_F(NamedTargets, UnitsAndContainersAreFoundByTheirCgroups) {
  if (!find_cpu_cgroup_mount()) GTEST_SKIP() << "The cpu cgroups are not mounted.";
  const std::string id = fmt::format("c0ffee{:058}", getpid());
  start_server("blue", name_ + "@blue.service");
  start_server("boxed", "docker-" + id + ".scope");
  EXPECT_GE(count_targets({"--unit", name_}, "blue"), 2);
  EXPECT_EQ(count_targets({"--unit", name_ + "@blue.service"}, "boxed"), 0);
  EXPECT_GE(count_targets({"--container", "c0ffee"}, "boxed"), 2);
  EXPECT_THAT(schedwhy({"summary", "--container", id}).out, HasSubstr("boxed"));

  start_server("green", name_ + "@green.service");
  EXPECT_THAT(schedwhy({"record", "--unit", name_}).err,
              testing::ContainsRegex("2 matches: .*@blue.*@green"));
  EXPECT_THAT(schedwhy({"record", "--container", "absent"}).err,
              HasSubstr("No running container is named 'absent'"));
}

}  // namespace
}  // namespace schedwhy::test
