#include <fmt/format.h>

#include <cmath>

#include "render/escape.hpp"
#include "render/figures.hpp"
#include "render/terminal.hpp"
#include "report/stat/count_writer.hpp"
#include "report/stat/figure_text.hpp"

namespace schedwhy {
namespace {

// One event of one row, in the words that both forms use.
struct CountLine {
  std::string time;    // of an interval
  std::string thread;  // "name-tid"
  const CountedEvent& event;
  const Figure& figure;
  const CountRow& row;
  std::optional<DerivedText> derived;

  std::string name() const { return event.name + (figure.user_only ? ":u" : ""); }
  const char* unit() const { return event.is_time() ? "msec" : ""; }
  std::string amount(bool grouped) const {
    if (event.is_time()) return fmt::format("{:.2f}", figure.amount / kMillisecond);
    return grouped ? format_count(std::llround(figure.amount)) : fmt::format("{:.0f}", figure.amount);
  }
  std::string value(bool grouped) const {
    if (figure.has_value()) return amount(grouped);
    // Scripts that were written for perf know only these two.
    return figure.status == Figure::Status::not_supported ? "<not supported>" : "<not counted>";
  }
  double percent_counted() const {
    return figure.enabled == 0
               ? 100
               : 100 * static_cast<double>(figure.running) / static_cast<double>(figure.enabled);
  }
};

double percent_spread(const Figure& figure) {
  return figure.amount > 0 ? 100 * figure.spread.value_or(0) / figure.amount : 0;
}

std::string counted_subject(const CountLayout& layout) {
  if (layout.whole_system) return "'system wide'";
  if (!layout.pids.empty()) return fmt::format("process id '{}'", fmt::join(layout.pids, ","));
  return fmt::format("'{}'", fmt::join(layout.command, " "));
}

class PerfForm : public CountWriter {
 public:
  PerfForm(Output& out, const CountLayout& layout) : out_(out), layout_(layout) {}

 protected:
  // The lines have perf's order: by event, and then the busiest thread first.
  std::vector<CountLine> lines_of(const Counts& counts) {
    if (!origin_) origin_ = counts.range.start;
    const std::string time = layout_.intervals ? format_seconds(counts.range.end - *origin_, 9) : "";
    std::vector<CountLine> lines;
    for (std::size_t i = 0; i < layout_.events.size(); ++i) {
      for (const CountRow* row : rows_for(counts, i)) {
        const std::string thread =
            row == &counts.total ? "all"
                                 : fmt::format("{}-{}", printable(row->activity.name), row->activity.tid);
        lines.push_back({time, thread, layout_.events[i], row->figures[i], *row,
                         DerivedText::of(derive(layout_.events, *row, i, counts.elapsed.amount))});
      }
    }
    return lines;
  }

  Output& out_;
  const CountLayout& layout_;

 private:
  std::vector<const CountRow*> rows_for(const Counts& counts, std::size_t event) const {
    if (!layout_.per_thread || counts.total.figures[event].status == Figure::Status::not_supported)
      return {&counts.total};
    std::vector<const CountRow*> rows;
    for (const CountRow& row : counts.threads) {
      if (!layout_.whole_system || row.figures[event].amount > 0) rows.push_back(&row);
    }
    std::ranges::stable_sort(rows, std::greater(),
                             [event](const CountRow* row) { return row->figures[event].amount; });
    return rows;
  }

  std::optional<Nanos> origin_;
};

class TextForm final : public PerfForm {
 public:
  using PerfForm::PerfForm;

  void write(const Counts& counts) override {
    if (!layout_.intervals) {
      out_.line();
      out_.line(fmt::format(" Performance counter stats for {}{}:", printable(counted_subject(layout_)),
                            counts.runs > 1 ? fmt::format(" ({} runs)", counts.runs) : ""));
      out_.line();
    } else if (!std::exchange(has_heading_, true)) {
      out_.line(fmt::format("#{:>15} {}{:>18} unit events", "time",
                            layout_.per_thread ? fmt::format("{:>24} ", "comm-pid") : "", "counts"));
    }
    for (const CountLine& line : lines_of(counts)) write_line(line);
    if (!layout_.intervals) write_times(counts);
  }

  void finish() override {
    for (const auto& [note, names] : notes_) {
      std::string list;
      for (const std::string& name : names) list += (list.empty() ? " " : ", ") + name;
      write_paragraph(out_, Terminal::of(out_.fd()), list + ": " + note, Ink::dim, 3);
    }
    if (!notes_.empty() && !layout_.intervals) out_.line();
  }

 private:
  static std::string comment_on(const CountLine& line) {
    if (line.figure.status == Figure::Status::incomplete) return "# at least " + line.amount(true);
    if (line.event.measure == Measure::cores && line.figure.has_value() && line.figure.amount > 0)
      return fmt::format("# on core{} {}", line.row.activity.cores.size() > 1 ? "s" : "",
                         line.row.activity.cores.to_string());
    if (!line.derived) return "";
    const std::string& unit = line.derived->unit;
    return line.derived->is_percent
               ? fmt::format("# {:7.2f}% {}", line.derived->value, unit)
               : fmt::format("# {:8.{}f} {}", line.derived->value, line.derived->decimals, unit);
  }

  void write_line(const CountLine& line) {
    std::string text = layout_.intervals ? fmt::format("{:>16} ", line.time) : "";
    if (layout_.per_thread)
      text +=
          std::string(24 - std::min<std::size_t>(display_width(line.thread), 24), ' ') + line.thread + " ";
    const Figure& figure = line.figure;
    text +=
        fmt::format("{:>18} {:4} {:25} {:32}", line.value(true), line.unit(), line.name(), comment_on(line));
    if (figure.spread && figure.amount > 0) text += fmt::format(" ( +-{:6.2f}% )", percent_spread(figure));
    if (figure.status == Figure::Status::scaled) text += fmt::format(" ({:.2f}%)", line.percent_counted());
    if (figure.status == Figure::Status::lower_bound) text += " (or more)";
    out_.line(text.substr(0, text.find_last_not_of(' ') + 1));
    remember(caveat_text(figure.caveat), line.name());
  }

  void remember(const std::string& note, const std::string& name) {
    if (note.empty()) return;
    auto entry = std::ranges::find(notes_, note, &Note::text);
    if (entry == notes_.end()) entry = notes_.insert(entry, {note, {}});
    if (std::ranges::find(entry->names, name) == entry->names.end()) entry->names.push_back(name);
  }

  void write_times(const Counts& counts) {
    const Figure& elapsed = counts.elapsed;
    out_.line();
    out_.line(elapsed.spread
                  ? fmt::format("{:18.6f} +- {:.6f} seconds time elapsed  ( +-{:6.2f}% )",
                                elapsed.amount / kSecond, *elapsed.spread / kSecond, percent_spread(elapsed))
                  : fmt::format("{:>18} seconds time elapsed", format_seconds(counts.range.length(), 9)));
    out_.line();
    if (!counts.exit) return;
    out_.line(fmt::format("{:>18} seconds user", format_seconds(counts.exit->user, 9)));
    out_.line(fmt::format("{:>18} seconds sys", format_seconds(counts.exit->system, 9)));
    out_.line();
  }

  struct Note {
    std::string text;
    std::vector<std::string> names;
  };
  std::vector<Note> notes_;
  bool has_heading_ = false;
};

class SeparatedForm final : public PerfForm {
 public:
  SeparatedForm(Output& out, const CountLayout& layout, std::string separator)
      : PerfForm(out, layout), separator_(std::move(separator)) {}

  void write(const Counts& counts) override {
    for (const CountLine& line : lines_of(counts)) {
      if (layout_.intervals) out_ << fmt::format("{:>16}", line.time) << separator_;
      if (layout_.per_thread) out_ << without_separator(line.thread) << separator_;
      out_ << line.value(false) << separator_ << line.unit() << separator_ << line.name() << separator_;
      if (counts.runs > 1) out_ << fmt::format("{:.2f}%", percent_spread(line.figure)) << separator_;
      out_ << fmt::format("{}{}{:.2f}", line.figure.running, separator_, line.percent_counted())
           << separator_;
      if (line.derived) out_ << fmt::format("{:.{}f}", line.derived->value, line.derived->decimals);
      out_ << separator_;
      if (line.derived) out_ << line.derived->unit;
      if (line.figure.status == Figure::Status::lower_bound)
        out_ << (line.derived ? " (or more)" : "(or more)");
      out_.end_line();
    }
  }

 private:
  // A name must not shift the fields after it.
  std::string without_separator(std::string name) const {
    const char filler = separator_.find('_') == std::string::npos ? '_' : '?';
    for (std::size_t at = 0; (at = name.find(separator_, at)) != std::string::npos; ++at)
      name.replace(at, separator_.size(), 1, filler);
    return name;
  }

  std::string separator_;
};

}  // namespace

std::unique_ptr<CountWriter> text_count_writer(Output& out, const CountLayout& layout) {
  return std::make_unique<TextForm>(out, layout);
}

std::unique_ptr<CountWriter> separated_count_writer(Output& out, const CountLayout& layout,
                                                    std::string separator) {
  return std::make_unique<SeparatedForm>(out, layout, std::move(separator));
}

}  // namespace schedwhy
