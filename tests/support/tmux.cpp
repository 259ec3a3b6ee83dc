#include "support/tmux.hpp"

#include <fcntl.h>
#include <regex.h>
#include <unistd.h>

#include <csignal>
#include <sstream>

#include "base/time.hpp"
#include "sys/files.hpp"

namespace schedwhy::test {

Tmux::Tmux(std::string folder, int width, int height) : folder_(std::move(folder)) {
  tmux({"new-session", "-d", "-x", std::to_string(width), "-y", std::to_string(height), "-c", folder_, "env",
        "-i", "PS1=$ ", "LANG=C.UTF-8", "TERM=tmux-256color", "PATH=" + folder_ + "/bin:/usr/bin:/bin",
        "dash", "-i"});
  wait_for("^\\$");
  first_modes_ = modes();
}

Tmux::~Tmux() {
  // A job that ignores the hang-up would outlive the test.
  try {
    if (const pid_t leader = job(); leader > 1) kill(-leader, SIGKILL);
    tmux({"kill-server"});
  } catch (const std::exception&) {
    return;  // it is gone already
  }
}

std::string Tmux::tmux(const Words& words) const {
  const Outcome outcome =
      run(Words{"/usr/bin/tmux", "-u", "-f", "/dev/null", "-S", folder_ + "/tmux"} + words);
  if (outcome.status != 0) throw std::runtime_error("tmux " + words.front() + " failed: " + outcome.err);
  return outcome.out;
}

std::string Tmux::property(const std::string& format) const {
  const std::string line = tmux({"display-message", "-p", format});
  return line.substr(0, line.find('\n'));
}

void Tmux::start(const std::string& command) const {
  tmux({"send-keys", "-l", "ulimit -c 0; " + command + "; echo status=$?\n"});
}

void Tmux::press(const Words& keys) const {
  for (const std::string& key : keys) {
    tmux({"send-keys", "--", key});
    if (key == "Escape") usleep(60'000);  // or it would start an escape sequence
  }
}

void Tmux::resize(int width, int height) const {
  tmux({"resize-window", "-x", std::to_string(width), "-y", std::to_string(height)});
}

pid_t Tmux::job() const {
  std::istringstream fields(read_small_file("/proc/" + property("#{pane_pid}") + "/stat").value_or(""));
  std::string field;
  for (int i = 0; i < 8; ++i) fields >> field;
  const pid_t leader = std::stoi(field);
  if (leader <= 1) throw std::runtime_error("the terminal has no job");
  return leader;
}

std::string Tmux::wait_until(const std::function<bool(const std::string&)>& holds,
                             const std::string& what) const {
  for (const Nanos deadline = monotonic_now() + 15 * kSecond;; usleep(15'000)) {
    std::string now = screen();
    // Twice the same, so not a frame that is half drawn. A live view is never the same for long, but often
    // twice.
    if (holds(now) && now == screen()) return now;
    if (monotonic_now() > deadline) throw std::runtime_error("waited in vain for " + what + " on:\n" + now);
  }
}

std::string Tmux::wait_for(const std::string& pattern) const {
  return wait_until([&](const std::string& now) { return !line_with(now, pattern).empty(); }, pattern);
}

std::string Tmux::wait_for_no(const std::string& pattern) const {
  return wait_until([&](const std::string& now) { return line_with(now, pattern).empty(); }, "no " + pattern);
}

termios Tmux::modes() const {
  const Descriptor terminal(open(property("#{pane_tty}").c_str(), O_RDONLY | O_NOCTTY | O_CLOEXEC));
  termios modes{};
  if (tcgetattr(terminal.get(), &modes) != 0) throw std::runtime_error("cannot read the terminal's modes");
  return modes;
}

bool Tmux::is_restored() const {
  const termios now = modes();
  return property("#{alternate_on}#{cursor_flag}#{keypad_cursor_flag}") == "010" &&
         now.c_lflag == first_modes_.c_lflag && now.c_iflag == first_modes_.c_iflag &&
         now.c_oflag == first_modes_.c_oflag;
}

std::string line_with(const std::string& screen, const std::string& pattern) {
  regex_t compiled;
  if (regcomp(&compiled, pattern.c_str(), REG_EXTENDED | REG_NOSUB) != 0)
    throw std::invalid_argument(pattern);
  std::istringstream lines(screen);
  std::string line;
  bool found = false;
  while (!found && std::getline(lines, line)) found = regexec(&compiled, line.c_str(), 0, nullptr, 0) == 0;
  regfree(&compiled);
  return found ? line : "";
}

}  // namespace schedwhy::test
