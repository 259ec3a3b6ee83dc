#include <fmt/core.h>

#include "tui/top/top_view.hpp"

namespace schedwhy::tui {
namespace {

Page top_help() {
  std::vector<Paragraph> text;
  for (const auto& [keys, action] : std::initializer_list<std::pair<const char*, const char*>>{
           {"Enter", "The selected process's scheduling, live; q comes back"},
           {"↑ ↓ PgUp PgDn", "Select; Home lets go of the selection"},
           {"< >", "Sort by the column to the left or right"},
           {"P M T N Q", "Sort by %CPU, %MEM, TIME+, PID or %QUEUED"},
           {"R", "Reverse the order"},
           {"/ o", "Filter by name, user or id"},
           {"u U", "Only one user's"},
           {"i", "Hide what neither ran nor waited to"},
           {"=", "Drop all filters"},
           {"H", "Threads"},
           {"1", "A line for each core"},
           {"f", "Choose the columns"},
           {"c S", "Command lines; TIME+ with ended children"},
           {"e E", "The unit of memory in the rows, and above them"},
           {"d s Space", "The time between refreshes; refresh now"},
           {"q", "Quit"}})
    text.push_back({fmt::format("{:15}{}", keys, action), {}, 15});
  text.push_back({});
  for (const process::TaskColumn& column : process::columns_named(process::TopSettings::kSchedulingColumns))
    text.push_back({fmt::format("{:15}{}", column.heading, column.field->meaning), {}, 15});
  text.push_back(
      {"*              After %QUEUED: a thread has not run at all, so its wait is inferred", {}, 15});
  return {"Keys and columns", std::move(text)};
}

}  // namespace

Result<> TopView::press(Key key) {
  constexpr Key kControlC = 3;
  if (key == key::kRedraw) return Ok{};
  closed_ |= key == key::kHangUp || key == kControlC;
  message_.clear();
  if (help_) {
    if (!help_->press(key)) help_.reset();
  } else if (chooser_) {
    if (chooser_->press(key)) return Ok{};
    chooser_.reset();
  } else if (prompt_) {
    const Prompt::Outcome outcome = prompt_->press(key);
    if (outcome == Prompt::Outcome::open) return Ok{};
    const Result<> taken = outcome == Prompt::Outcome::accepted ? take_answer(prompt_->answer()) : Ok{};
    if (!taken) tell(taken.error().message);
    prompt_.reset();
  } else {
    act_on(key);
  }
  if (closed_) return Ok{};
  TRY(monitor_.follow_settings());
  find_selected();
  return Ok{};
}

void TopView::act_on(Key key) {
  constexpr int kUnits = 5;
  process::TopSettings& settings = monitor_.settings;
  const process::Rows& rows = monitor_.rows();
  if (key == key::kEnd) scroller_.select(static_cast<int>(rows.size()));
  if ((scroller_.move_selection(key) || key == key::kEnd) && !rows.empty())
    selected_tid_ = rows[scroller_.selected()]->tid;
  switch (key) {
    case key::kHome: selected_tid_.reset(); return scroller_.select(0);
    case key::kEnter:
      if (!rows.empty()) to_watch_ = rows[scroller_.selected()]->pid;
      break;
    case 'q': closed_ = true; break;
    case 'h':
    case '?': help_ = top_help(); break;
    case 'f':
    case 'F': chooser_.emplace(settings); break;
    case ' ': wants_refresh_ = true; break;
    case '<': return move_sort(-1);
    case '>': return move_sort(1);
    case 'P': return sort_by("%CPU");
    case 'M': return sort_by("%MEM");
    case 'T': return sort_by("TIME+");
    case 'N': return sort_by("PID");
    case 'Q': return sort_by("%QUEUED");
    case 'R': settings.order.descending ^= true; break;
    case 'H': settings.threads ^= true; break;
    case '1': settings.each_core ^= true; break;
    case 'i': settings.hide_idle ^= true; break;
    case 'c': return settings.toggle_command_line();
    case 'S': return settings.toggle_cumulative_time();
    case 'e': settings.task_unit = (settings.task_unit + 1) % kUnits; break;
    case 'E': settings.summary_unit = (settings.summary_unit + 1) % kUnits; break;
    case '/':
    case 'o': return ask(Question::filter, "Name, user or id", settings.filter);
    case 'u':
    case 'U': return ask(Question::user, "User, or nothing for all", "");
    case 'd':
    case 's': return ask(Question::delay, "Seconds between refreshes", "");
    case '=':
      settings.filter.clear();
      settings.user.reset();
      settings.hide_idle = false;
      if (!std::exchange(settings.pids, {}).empty()) monitor_.close_files();
      break;
    default: break;
  }
}

void TopView::ask(Question question, std::string text, std::string answer) {
  question_ = question;
  prompt_.emplace(std::move(text), std::move(answer));
}

Result<> TopView::take_answer(const std::string& answer) {
  process::TopSettings& settings = monitor_.settings;
  if (question_ == Question::filter) settings.filter = answer;
  if (question_ == Question::user)
    settings.user =
        answer.empty() ? std::nullopt : std::optional(TRY(process::UserFilter::parse(answer, false)));
  if (question_ == Question::delay && !answer.empty()) {
    settings.delay = TRY(process::parse_delay(answer));
    wants_refresh_ = true;
  }
  return Ok{};
}

void TopView::sort_by(std::string_view column) {
  monitor_.settings.order.field = process::find_column(column)->field;
}

void TopView::move_sort(int by) {
  if (drawn_.empty()) return;
  const process::Field*& field = monitor_.settings.order.field;
  const std::ptrdiff_t place = std::ranges::find(drawn_, field, &process::TaskColumn::field) - drawn_.begin();
  field = drawn_[std::clamp<std::ptrdiff_t>(place + by, 0, std::ssize(drawn_) - 1)].field;
}

}  // namespace schedwhy::tui
