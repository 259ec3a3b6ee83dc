#include "tui/report/report_view.hpp"

#include <fmt/format.h>

#include <cstring>

#include "render/escape.hpp"
#include "report/thread_fields.hpp"

namespace schedwhy::tui {
namespace {

using Towards = CallGraph::Towards;

Page report_help() {
  std::vector<Paragraph> text;
  for (const auto& [keys, action] : std::initializer_list<std::pair<const char*, const char*>>{
           {"Enter + → ←", "Open or close a line"},
           {"e", "Open all below it that has 0.5% or more"},
           {"C", "Close everything"},
           {"c", "Callers or callees below each row"},
           {"s", "Each function's own time alone, or with what it calls"},
           {"/", "Only rows that hold a text"},
           {"t", "Only the thread that has most of this line, or all again"},
           {"Esc", "Drop the search and the thread"},
           {"q", "Quit"}})
    text.push_back({fmt::format("{:13}{}", keys, action), {}, 13});
  text.push_back({});
  text.push_back(
      {"Children is the share of stacks that hold the function, each once however it recurses. Self is "
       "the share that end in it. All shares are of the whole profile."});
  return {"Keys", std::move(text)};
}

}  // namespace

ReportView::ReportView(const CallGraph& graph, ReportOptions options)
    : graph_(graph), options_(std::move(options)), towards_(options_.graph.value_or(Towards::callees)) {
  rebuild();
}

void ReportView::rebuild() {
  constexpr std::size_t kWidest = 24;
  rows_ =
      graph_.rows(options_.keys, options_.children, [&](ThreadId id) { return !zoomed_ || id == zoomed_; });
  lines_.clear();
  widths_.clear();
  for (const SortBy key : options_.keys) widths_.push_back(heading_of(key).size());
  for (std::size_t place = 0; place < rows_.size(); ++place) {
    CallGraph::Row& row = rows_[place];
    bool found = search_.empty();
    for (std::size_t i = 0; i < widths_.size(); ++i) {
      const std::string text = graph_.text_of(options_.keys[i], row);
      found = found || strcasestr(text.c_str(), search_.c_str()) != nullptr;
      widths_[i] = std::max(widths_[i], std::min<std::size_t>(width_of(text), kWidest));
    }
    if (found && percent_of(graph_, row.children) >= options_.least_row)
      lines_.push_back({0, place, {row.function, row.children, std::move(row.visits)}});
  }
  scroller_.fit(static_cast<int>(lines_.size()), scroller_.height());
  scroller_.select(0);
}

int ReportView::open(int place, double least_percent) {
  if (std::exchange(lines_[place].is_open, true)) return 0;
  std::vector<Line> below;
  for (CallGraph::Branch& branch : graph_.branches(lines_[place].branch.visits, towards_)) {
    if (percent_of(graph_, branch.weight) >= least_percent)
      below.push_back({lines_[place].depth + 1, lines_[place].row, std::move(branch)});
  }
  lines_.insert(lines_.begin() + place + 1, std::make_move_iterator(below.begin()),
                std::make_move_iterator(below.end()));
  return static_cast<int>(below.size());
}

int ReportView::open_all_below(int place) {
  close(place);
  int added = 0;
  for (int next = place; next <= place + added; ++next) added += open(next, options_.least_branch);
  return added;
}

void ReportView::close(int place) {
  const auto first = lines_.begin() + place + 1;
  const int depth = lines_[place].depth;
  lines_.erase(first,
               std::find_if(first, lines_.end(), [depth](const Line& line) { return line.depth <= depth; }));
  lines_[place].is_open = false;
}

void ReportView::zoom_to_thread() {
  std::map<ThreadId, std::int64_t> weights;
  for (const CallGraph::Visit& visit : lines_[scroller_.selected()].branch.visits) {
    const Profile::Entry& entry = graph_.profile().entries[visit.entry];
    weights[entry.thread] += entry.weight;
  }
  const auto heaviest =
      std::ranges::max_element(weights, {}, [](const auto& thread) { return thread.second; });
  zoomed_ = zoomed_ ? std::nullopt : std::optional(heaviest->first);
  rebuild();
}

void ReportView::press(Key key) {
  closed_ |= key == key::kHangUp;
  if (key == key::kRedraw) return;
  if (help_) {
    if (!help_->press(key)) help_.reset();
  } else if (prompt_) {
    const Prompt::Outcome outcome = prompt_->press(key);
    if (outcome == Prompt::Outcome::accepted) {
      search_ = prompt_->answer();
      rebuild();
    }
    if (outcome != Prompt::Outcome::open) prompt_.reset();
  } else {
    act_on(key);
    scroller_.fit(static_cast<int>(lines_.size()), scroller_.height());
  }
}

void ReportView::act_on(Key key) {
  if (key == 'q') closed_ = true;
  if (key == '?' || key == 'h') help_ = report_help();
  if (key == '/') prompt_.emplace("Search:", search_);
  if (key == key::kEscape) {
    search_.clear();
    zoomed_.reset();
  }
  if (key == 's') options_.children ^= true;
  if (key == 's' || key == 'C' || key == key::kEscape) rebuild();
  if (lines_.empty() || scroller_.move_selection(key)) return;

  int place = scroller_.selected();
  const Line& line = lines_[place];
  if (key == key::kHome || key == key::kEnd)
    scroller_.select(key == key::kHome ? 0 : static_cast<int>(lines_.size()));
  if (key == 't') return zoom_to_thread();
  if (key == 'e' || key == 'E') {
    open_all_below(place);
  } else if (key == 'c') {
    const std::size_t row = line.row;
    towards_ = towards_ == Towards::callees ? Towards::callers : Towards::callees;
    rebuild();
    place = static_cast<int>(std::ranges::find(lines_, row, &Line::row) - lines_.begin());
    scroller_.select(place);
    open(place);
  } else if (line.is_open && (key == key::kEnter || key == '+' || key == key::kLeft)) {
    close(place);
  } else if (key == key::kEnter || key == '+' || key == key::kRight) {
    // It goes on opening for as long as a function has only one branch.
    while (open(place) == 1) ++place;
  } else if (key == key::kLeft) {
    while (place > 0 && line.depth > 0 && lines_[place].depth >= line.depth) --place;
    scroller_.select(place);
  }
}

std::string ReportView::text_of(const Line& line) const {
  const bool has_more = line.is_open || !graph_.branches(line.branch.visits, towards_).empty();
  const bool shows_more = line.is_open && &line != &lines_.back() && (&line + 1)->depth > line.depth;
  const char sign = shows_more ? '-' : has_more && !line.is_open ? '+' : ' ';
  const double percent = percent_of(graph_, line.branch.weight);
  if (line.depth > 0) {
    // Deep lines start again at the left, or they would leave the screen.
    constexpr int kDeepest = 30;
    return fmt::format("{:{}}{} {:.2f}% {}", "", 2 + 1 + (line.depth - 1) % kDeepest, sign, percent,
                       graph_.label_of(line.branch.function));
  }
  const CallGraph::Row& row = rows_[line.row];
  std::string text = fmt::format("{}{:7.2f}%", sign, percent);
  if (options_.children) text += fmt::format("{:8.2f}%", percent_of(graph_, row.self));
  if (options_.counts) text += fmt::format("{:10}", row.samples);
  for (std::size_t i = 0; i < widths_.size(); ++i) {
    const std::string whole = printable(graph_.text_of(options_.keys[i], row));
    const std::string cell = i + 1 < widths_.size() ? shorten(whole, widths_[i]) : whole;
    text += "  " + cell + std::string(widths_[i] - std::min(widths_[i], display_width(cell)), ' ');
  }
  return text;
}

void ReportView::draw(Canvas& canvas) {
  if (help_) return help_->draw(canvas, {0, canvas.height()});
  int row = 0;
  for (const std::string& line : describe_profile(graph_)) {
    canvas.write(row, 0, line, row == 0 ? kBold : Style{.colour = Colour::yellow});
    ++row;
  }
  scroller_.fit(static_cast<int>(lines_.size()), canvas.height() - row - 3);
  std::string title = towards_ == Towards::callees ? "Callees" : "Callers";
  if (zoomed_) title += ", thread " + label(graph_.trace().threads, *zoomed_);
  if (!search_.empty()) title += ", rows with '" + search_ + "'";
  draw_rule(canvas, row++, title, scroller_.position(), true);

  std::string heading = options_.children ? " Children     Self" : " Overhead";
  if (options_.counts) heading += "   Samples";
  for (std::size_t i = 0; i < widths_.size(); ++i)
    heading += fmt::format("  {:{}}", heading_of(options_.keys[i]), widths_[i]);
  canvas.write(row++, 0, heading, kBold);
  if (lines_.empty()) canvas.write(row, 1, "No row holds that text. Esc shows all.", kDim);
  for (int place = scroller_.first(); place < scroller_.end(); ++place, ++row) {
    const Style style = place == scroller_.selected() ? kSelected : Style{};
    canvas.fill(row, 0, canvas.width(), {' ', style});
    canvas.write(row, 0, text_of(lines_[place]), style, canvas.width());
  }
  static constexpr KeyHint kHints[] = {
      {"?", "help"},   {"q", "quit"},   {"Enter", "open"}, {"c", "callers/callees"},
      {"/", "search"}, {"t", "thread"}, {"s", "self"},     {"e", "open all"}};
  prompt_ ? prompt_->draw(canvas) : draw_hints(canvas, kHints);
}

}  // namespace schedwhy::tui
