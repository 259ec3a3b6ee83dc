#include "tui/screen.hpp"

#include <fcntl.h>
#include <langinfo.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <clocale>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <optional>

#include "base/descriptor.hpp"
#include "tui/curses_ink.hpp"
#include "tui/rescue.hpp"

// This is declared here because term.h also defines macros with names such as `lines` and `tab`.
extern "C" {
int setupterm(const char*, int, int*);
int tputs(const char*, int, int (*)(int));
}

namespace schedwhy::tui {
namespace {

constexpr std::array kNoticed{SIGWINCH, SIGTSTP, SIGCONT};
int signal_pipe = -1;

void notice_signal(int number) {
  const int saved = errno;
  const auto byte = static_cast<char>(number);
  [[maybe_unused]] const auto written = write(signal_pipe, &byte, 1);
  errno = saved;
}

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// ssh passes on a TERM that a small board may have no description of.
const char* terminal_type() {
  static const char* const type = []() -> const char* {
    if (environment("TERM").empty() || environment("TERM") == "dumb") return nullptr;
    for (const char* name : {environment("TERM").data(), "xterm-256color", "vt100"}) {
      int status = 0;
      if (setupterm(name, STDOUT_FILENO, &status) == OK) return tigetstr("cup") != nullptr ? name : nullptr;
    }
    return nullptr;
  }();
  return type;
}

// ssh also passes on a locale that may not be installed here.
bool choose_unicode() {
  if (setlocale(LC_CTYPE, "") == nullptr) {
    std::string_view name;
    for (const char* variable : {"LANG", "LC_CTYPE", "LC_ALL"}) {
      if (!environment(variable).empty()) name = environment(variable);
    }
    if (name.ends_with("UTF-8") || name.ends_with("utf8")) setlocale(LC_CTYPE, "C.UTF-8");
  }
  // The fonts of the kernel's console and of real terminals lack most block characters.
  const std::string_view type = environment("TERM");
  return std::string_view(nl_langinfo(CODESET)) == "UTF-8" && type != "linux" && !type.starts_with("vt");
}

// A signal handler cannot call endwin, so it sends these bytes instead.
std::string farewell() {
  static std::string bytes;
  bytes.clear();
  const bool own_screen = tigetstr("rmcup") != nullptr;
  for (const char* name : {"sgr0", "cnorm", "rmkx", own_screen ? "rmcup" : "clear"}) {
    if (const char* sequence = tigetstr(name)) {
      tputs(sequence, 1, [](int byte) {
        if (byte != 0) bytes += static_cast<char>(byte);
        return byte;
      });
    }
  }
  return bytes;
}

std::optional<Key> translate(int kind, wint_t code) {
  if (kind == OK) {
    if (code == 0x7f || code == '\b') return key::kBackspace;
    return code == '\r' ? key::kEnter : code == '\f' ? key::kRedraw : static_cast<Key>(code);
  }
  switch (code) {
    case KEY_UP: return key::kUp;
    case KEY_DOWN: return key::kDown;
    case KEY_LEFT: return key::kLeft;
    case KEY_RIGHT: return key::kRight;
    case KEY_PPAGE: return key::kPageUp;
    case KEY_NPAGE: return key::kPageDown;
    case KEY_HOME: return key::kHome;
    case KEY_END: return key::kEnd;
    case KEY_BTAB: return key::kBackTab;
    case KEY_BACKSPACE: return key::kBackspace;
    case KEY_ENTER: return key::kEnter;
    default: return std::nullopt;
  }
}

// Stdin may be the command's input. Then the keys are read from the terminal on stdout.
Descriptor open_keyboard() {
  if (isatty(STDIN_FILENO) != 0) return Descriptor(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0));
  if ((fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) == O_RDWR)
    return Descriptor(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
  return Descriptor(::open("/dev/tty", O_RDONLY | O_CLOEXEC));
}

struct CloseFile {
  void operator()(FILE* file) const { fclose(file); }
};

}  // namespace

struct Screen::Parts {
  std::unique_ptr<FILE, CloseFile> in;
  std::unique_ptr<FILE, CloseFile> out;
  Descriptor signals;
  Descriptor signals_in;
  std::array<struct sigaction, kNoticed.size()> handlers_before{};
  SCREEN* curses = nullptr;
  std::optional<CursesInk> ink;
  bool unicode = false;
  Canvas shown;
};

Screen::Screen() : parts_(std::make_unique<Parts>()) {}

bool Screen::available() {
  // A job in the background would be stopped as soon as it touched the terminal.
  const pid_t owner = tcgetpgrp(STDOUT_FILENO);
  return isatty(STDOUT_FILENO) != 0 && (owner < 0 || owner == getpgrp()) && terminal_type() != nullptr;
}

Result<std::unique_ptr<Screen>> Screen::open() {
  if (!available())
    return Error{"This needs a terminal that can move its cursor. Check TERM, or use ssh -t."};
  std::unique_ptr<Screen> screen(new Screen());
  Parts& parts = *screen->parts_;
  parts.in.reset(fdopen(open_keyboard().release(), "r"));
  parts.out.reset(fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "w"));
  std::array<int, 2> ends{};
  termios modes{};
  if (!parts.in || !parts.out || tcgetattr(STDOUT_FILENO, &modes) != 0 ||
      pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0)
    return system_error("Cannot use the terminal");
  parts.signals = Descriptor(ends[0]);
  parts.signals_in = Descriptor(signal_pipe = ends[1]);
  parts.unicode = choose_unicode();

  // This comes first, since curses takes over the signals that have no handler yet.
  arm_rescue(fileno(parts.out.get()), modes, farewell());
  struct sigaction action{};
  action.sa_handler = notice_signal;
  action.sa_flags = SA_RESTART;
  for (std::size_t i = 0; i < kNoticed.size(); ++i) {
    sigaction(kNoticed[i], nullptr, &parts.handlers_before[i]);
    if (parts.handlers_before[i].sa_handler != SIG_IGN) sigaction(kNoticed[i], &action, nullptr);
  }

  parts.curses = newterm(terminal_type(), parts.out.get(), parts.in.get());
  if (parts.curses == nullptr) return Error{"Cannot set up the terminal. Check TERM."};
  parts.ink.emplace();
  cbreak();
  noecho();
  nonl();
  noqiflush();  // Otherwise Ctrl-C could cut an escape sequence in two.
  keypad(stdscr, true);
  nodelay(stdscr, true);
  leaveok(stdscr, true);
  idlok(stdscr, true);
  typeahead(-1);
  set_escdelay(25);
  curs_set(0);
  def_prog_mode();
  screen->start_afresh();
  return screen;
}

Screen::~Screen() {
  if (!parts_->signals) return;
  if (parts_->curses != nullptr) {
    endwin();
    delscreen(parts_->curses);
  }
  for (std::size_t i = 0; i < kNoticed.size(); ++i)
    sigaction(kNoticed[i], &parts_->handlers_before[i], nullptr);
  disarm_rescue();
}

std::vector<int> Screen::descriptors() const { return {fileno(parts_->in.get()), parts_->signals.get()}; }

void Screen::suspend() {
  endwin();
  struct sigaction stop{};
  struct sigaction ours{};
  stop.sa_handler = SIG_DFL;
  sigaction(SIGTSTP, &stop, &ours);
  raise(SIGTSTP);
  sigaction(SIGTSTP, &ours, nullptr);
}

void Screen::start_afresh() {
  // If the job was continued in the background, this stops it until it is in the foreground.
  reset_prog_mode();
  if (winsize size{};
      ioctl(fileno(parts_->out.get()), TIOCGWINSZ, &size) == 0 && size.ws_row > 0 && size.ws_col > 0)
    resize_term(size.ws_row, size.ws_col);
  werase(stdscr);
  clearok(curscr, true);
  parts_->shown = blank();
}

std::vector<Key> Screen::take_keys() {
  std::vector<Key> keys;
  bool redraw = false;
  for (char number = 0; read(parts_->signals.get(), &number, 1) == 1; redraw = true) {
    if (number == SIGTSTP) suspend();
  }
  if (redraw) start_afresh();

  pollfd keyboard{fileno(parts_->in.get()), POLLIN, 0};
  if (poll(&keyboard, 1, 0) > 0) {
    if ((keyboard.revents & (POLLHUP | POLLERR | POLLNVAL)) != 0) return {key::kHangUp};
    wint_t code = 0;
    for (int kind = 0; (kind = wget_wch(stdscr, &code)) != ERR;) {
      if (const std::optional<Key> key = translate(kind, code)) keys.push_back(*key);
      if (!keys.empty() && keys.back() == key::kRedraw) start_afresh();
    }
  }
  if (redraw) keys.push_back(key::kRedraw);
  return keys;
}

std::vector<Key> Screen::wait_for_keys(Nanos timeout) {
  std::vector<pollfd> inputs;
  for (const int fd : descriptors()) inputs.push_back({fd, POLLIN, 0});
  poll(inputs.data(), inputs.size(), static_cast<int>(timeout / kMillisecond));
  return take_keys();
}

bool Screen::keeps_up() const {
  pollfd terminal{fileno(parts_->out.get()), POLLOUT, 0};
  return poll(&terminal, 1, 0) > 0;
}

Canvas Screen::blank() const { return {getmaxx(stdscr), getmaxy(stdscr), parts_->unicode}; }

void Screen::show(const Canvas& canvas) {
  const Canvas& shown = parts_->shown;
  if (canvas.width() != shown.width() || canvas.height() != shown.height()) return;
  static_assert(std::has_unique_object_representations_v<Cell>);
  std::vector<bool> changed(canvas.height());
  for (int row = 0; row < canvas.height(); ++row)
    changed[row] = std::memcmp(&canvas.at(row, 0), &shown.at(row, 0), canvas.width() * sizeof(Cell)) != 0;

  // Curses detects a shift only if nothing else in the row has changed, so shifts are sent first. A shift
  // then costs a few bytes instead of the whole row.
  for (const Canvas::Shift& shift : canvas.shifts()) {
    if (!has_ic() || wmove(stdscr, shift.row, shift.from) == ERR || !changed[shift.row]) continue;
    for (int i = 0; i < shift.by; ++i) wdelch(stdscr);
  }
  if (!canvas.shifts().empty()) wrefresh(stdscr);

  std::vector<cchar_t> line;
  for (int row = 0; row < canvas.height(); ++row) {
    if (!changed[row]) continue;
    const Cell* cells = &canvas.at(row, 0);
    line.clear();
    for (int column = 0; column < canvas.width(); ++column) {
      if (cells[column].code == 0) continue;
      line.push_back(column > 0 && cells[column] == cells[column - 1] ? line.back()
                                                                      : (*parts_->ink)(cells[column]));
    }
    mvwadd_wchnstr(stdscr, row, 0, line.data(), static_cast<int>(line.size()));
  }
  wrefresh(stdscr);
  parts_->shown = canvas;
}

}  // namespace schedwhy::tui
