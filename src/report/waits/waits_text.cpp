#include <fmt/format.h>

#include "event/names.hpp"
#include "render/figures.hpp"
#include "render/text_table.hpp"
#include "report/waits/wait_words.hpp"
#include "report/waits/waits.hpp"

namespace schedwhy {
namespace {

class WaitsText {
 public:
  WaitsText(Output& out, const Waits& waits, std::size_t rows)
      : out_(out),
        terminal_(Terminal::of(out.fd())),
        waits_(waits),
        trace_(*waits.trace),
        most_rows_(rows == 0 ? SIZE_MAX : rows) {}

  void write() {
    write_paragraph(out_, terminal_, describe_total(waits_));
    if (!waits_.kinds.empty()) write_kinds();
    if (waits_.question.by != WaitGrouping::kind) {
      for (const WaitSection& section : kWaitSections) write_section(section);
    }
    const std::vector<std::string> notes = blind_spots_of(waits_);
    if (!notes.empty()) out_.line();
    for (const std::string& note : notes) write_paragraph(out_, terminal_, note, Ink::dim);
  }

 private:
  // Returns the first rows with this value of `idle`, and sums the others into `rest`.
  std::vector<const WaitRow*> first_rows(const std::vector<WaitRow>& rows, std::optional<bool> idle,
                                         WaitSum& rest) const {
    std::vector<const WaitRow*> first;
    for (const WaitRow& row : rows) {
      if (row.idle != idle) continue;
      if (first.size() < most_rows_) {
        first.push_back(&row);
      } else {
        rest.add({.count = 1, .duration = row.sum.duration});
      }
    }
    return first;
  }

  void write_rest(const WaitSum& rest) {
    if (rest.count == 0) return;
    write_paragraph(out_, terminal_,
                    fmt::format("... and {} more, with {}. --top 0 shows all.", format_count(rest.count),
                                format_duration(rest.duration)),
                    Ink::dim);
  }

  void write_kinds() {
    using Row = WaitRow;
    const auto kind = [](const Row& row) {
      if (row.object.kind != ObjectKind::unknown) return Value(std::string(name_of(row.object.kind)));
      return row.call.empty() ? Value(fmt::format("? ({})", state_of_waits(row))) : Unseen{};
    };
    const auto call = [](const Row& row) {
      return row.call.empty() && row.object.kind == ObjectKind::page ? Value(std::string("(fault)"))
                                                                     : text_or_unseen(row.call);
    };
    const auto idle = [](const Row& row) {
      return std::string(!row.idle ? "maybe" : *row.idle ? "yes" : "no");
    };
    out_.line();
    TextTable text(out_, terminal_, 0);
    Table<Row> table({{{.heading = "KIND", .left = true}, kind},
                      {{.heading = "CALL", .left = true}, call},
                      {{.heading = "IDLE", .left = true}, idle},
                      {{.heading = "TIME"}, [](const Row& row) { return Duration{row.sum.duration}; }},
                      {{.heading = "COUNT"}, [](const Row& row) { return Count{row.sum.count}; }},
                      {{.heading = "LONGEST", .spare = 1},
                       [](const Row& row) { return Duration{row.sum.longest.length()}; }},
                      {{.heading = "THREADS", .spare = 2},
                       [](const Row& row) { return Count{static_cast<std::int64_t>(row.threads.size())}; }}},
                     text);
    WaitSum rest;
    for (const WaitSection& section : kWaitSections) {
      for (const Row* row : first_rows(waits_.kinds, section.idle, rest)) table.add(*row);
    }
    table.end();
    write_rest(rest);
  }

  void write_section(const WaitSection& section) {
    WaitSum rest;
    const std::vector<const WaitRow*> rows = first_rows(waits_.rows, section.idle, rest);
    if (rows.empty()) return;
    std::size_t count_width = std::string_view("COUNT").size();
    for (const WaitRow* row : rows) count_width = std::max(count_width, format_count(row->sum.count).size());
    const auto figures = [count_width](std::string_view time, std::string_view count, std::string_view most) {
      return fmt::format("{:>8}  {:>{}}  {:>8}  ", time, count, count_width, most);
    };
    const std::string margin = figures("", "", "");
    out_.line();
    out_.line(terminal_.paint(Ink::bold, figures("TIME", "COUNT", "LONGEST") + std::string(section.title)));
    for (const WaitRow* row : rows) {
      write_beside(figures(format_duration(row->sum.duration), format_count(row->sum.count),
                           format_duration(row->sum.longest.length())),
                   margin, what_and_where(trace_, *row), Ink::plain);
      write_beside(margin, margin, who_waited(trace_, *row), Ink::dim);
    }
    write_rest(rest);
  }

  void write_beside(const std::string& first, const std::string& margin, const std::string& text, Ink ink) {
    constexpr std::size_t kLeastRoom = 20;  // Less would leave a word on each line.
    const std::string* left = &first;
    const std::size_t room = std::max(terminal_.width, margin.size() + kLeastRoom) - margin.size();
    for (const std::string& line : wrap(text, room, 2))
      out_.line(*std::exchange(left, &margin) + terminal_.paint(ink, line));
  }

  Output& out_;
  Terminal terminal_;
  const Waits& waits_;
  const TraceOutline& trace_;
  std::size_t most_rows_;
};

}  // namespace

void write_waits_text(Output& out, const Waits& waits, std::size_t rows) {
  WaitsText(out, waits, rows).write();
}

}  // namespace schedwhy
