#include <cmath>
#include <set>

#include "render/csv.hpp"
#include "render/json.hpp"
#include "report/stat/count_writer.hpp"
#include "report/stat/figure_text.hpp"

namespace schedwhy {
namespace {

struct EventOfRow {
  const CountLayout& layout;
  const Counts& counts;
  const CountRow& row;
  std::size_t index;

  const CountedEvent& event() const { return layout.events[index]; }
  const Figure& figure() const { return row.figures[index]; }
  std::optional<DerivedText> derived() const {
    return DerivedText::of(derive(layout.events, row, index, counts.elapsed.amount));
  }
  // A mean keeps its fraction, so that a rare event does not round to 0.
  Value amount() const {
    if (counts.runs > 1 && !event().is_time()) return Number{figure().amount};
    return Count{std::llround(figure().amount)};
  }
  Value value() const { return figure().has_value() ? amount() : Unseen{}; }
};

Columns<EventOfRow> reading_columns() {
  using Cell = EventOfRow;
  return {
      {{"status"}, [](const Cell& cell) { return std::string(status_name(cell.figure().status)); }},
      {{"unit"}, [](const Cell& cell) { return text_or_none(cell.event().is_time() ? "ns" : ""); }},
      {{"from"}, [](const Cell& cell) { return text_or_none(cell.figure().from); }},
      {{"user_only"},
       [](const Cell& cell) {
         return Flag{cell.figure().user_only || cell.event().modes == CountedEvent::Modes::user};
       }},
      {{"counted_share"},
       [](const Cell& cell) -> Value {
         const Figure& figure = cell.figure();
         if (figure.enabled == 0) return NotApplicable{};
         return Ratio{static_cast<double>(figure.running) / static_cast<double>(figure.enabled)};
       }},
      {{"at_least"},
       [](const Cell& cell) -> Value {
         return cell.figure().status == Figure::Status::incomplete ? cell.amount() : NotApplicable{};
       }},
      {{"standard_error"}, [](const Cell& cell) { return or_unseen<Number>(cell.figure().spread); }},
      {{"metric"},
       [](const Cell& cell) -> Value {
         const std::optional<DerivedText> derived = cell.derived();
         return derived ? Value(Ratio{derived->value}) : NotApplicable{};
       }},
      {{"metric_unit"},
       [](const Cell& cell) { return text_or_none(cell.derived().value_or(DerivedText{}).full_unit()); }},
      {{"reason"}, [](const Cell& cell) { return text_or_none(caveat_text(cell.figure().caveat)); }},
  };
}

class JsonForm final : public CountWriter {
 public:
  JsonForm(Output& out, const CountLayout& layout) : json_(out), layout_(layout) {}

  void write(const Counts& counts) override {
    if (layout_.intervals && layout_.per_thread) {
      // A stream has one object a line, so each thread gets its own.
      for (const CountRow& row : counts.threads) {
        begin_document(counts);
        write_thread(counts, row);
        json_.end();
      }
      return;
    }
    begin_document(counts);
    json_.field("runs", Count{counts.runs});
    json_.field("elapsed_error_ns", counts.elapsed.spread
                                        ? Value(Duration{std::llround(*counts.elapsed.spread)})
                                        : NotApplicable{});
    json_.field("user_ns", counts.exit ? Value(Duration{counts.exit->user}) : Unseen{});
    json_.field("system_ns", counts.exit ? Value(Duration{counts.exit->system}) : Unseen{});
    write_row(counts, counts.total);
    if (layout_.per_thread) {
      json_.begin_array("threads");
      for (const CountRow& row : counts.threads) {
        json_.begin_object();
        write_thread(counts, row);
        json_.end();
      }
      json_.end();
    }
    json_.end();
  }

 private:
  void begin_document(const Counts& counts) {
    json_.begin_object();
    json_.field("elapsed_ns", Duration{std::llround(counts.elapsed.amount)});
    json_.field("start_ns", Instant{counts.range.start});
    json_.field("end_ns", Instant{counts.range.end});
    json_.field("source", text_or_none(counts.source));
  }

  void write_thread(const Counts& counts, const CountRow& row) {
    json_.field("pid", id_or_unseen(row.activity.pid));
    json_.field("tid", id_or_unseen(row.activity.tid));
    json_.field("name", text_or_unseen(row.activity.name));
    write_row(counts, row);
  }

  void write_row(const Counts& counts, const CountRow& row) {
    const std::vector<CountedEvent>& events = layout_.events;
    std::set<std::string_view> keys;
    for (const CountedEvent& event : events) keys.insert(event.name);
    json_.begin_object("counters");
    for (std::size_t i = 0; i < events.size(); ++i) {
      const Value value = EventOfRow{layout_, counts, row, i}.value();
      json_.field(events[i].name, value);
      if (events[i].modes == CountedEvent::Modes::all && keys.insert(events[i].full_name).second)
        json_.field(events[i].full_name, value);
    }
    json_.end();
    json_.field("cores", counts.source.empty() ? Value(Unseen{}) : row.activity.cores);
    json_.begin_object("details");
    for (std::size_t i = 0; i < events.size(); ++i) {
      json_.begin_object(events[i].name);
      json_.fields(details_, EventOfRow{layout_, counts, row, i});
      json_.end();
    }
    json_.end();
  }

  JsonWriter json_;
  const CountLayout& layout_;
  Columns<EventOfRow> details_ = reading_columns();
};

class CsvForm final : public CountWriter {
 public:
  CsvForm(Output& out, const CountLayout& layout) : sink_(out), layout_(layout) {}

  void write(const Counts& counts) override {
    if (!table_) table_.emplace(leading_columns() + reading_columns(), sink_);
    for (const CountRow& row : layout_.per_thread ? std::span(counts.threads) : std::span(&counts.total, 1)) {
      for (std::size_t i = 0; i < layout_.events.size(); ++i) table_->add({layout_, counts, row, i});
    }
  }

 private:
  static Columns<EventOfRow> leading_columns() {
    using Cell = EventOfRow;
    return {
        {{"start_ns"}, [](const Cell& cell) { return Instant{cell.counts.range.start}; }},
        {{"elapsed_ns"}, [](const Cell& cell) { return Duration{std::llround(cell.counts.elapsed.amount)}; }},
        {{"pid"}, [](const Cell& cell) { return id_or_unseen(cell.row.activity.pid); }},
        {{"tid"}, [](const Cell& cell) { return id_or_unseen(cell.row.activity.tid); }},
        {{"name"}, [](const Cell& cell) { return text_or_none(cell.row.activity.name); }},
        {{"event"}, [](const Cell& cell) { return cell.event().name; }},
        {{"value"}, [](const Cell& cell) { return cell.value(); }},
    };
  }

  CsvTable sink_;
  const CountLayout& layout_;
  std::optional<Table<EventOfRow>> table_;
};

}  // namespace

std::unique_ptr<CountWriter> json_count_writer(Output& out, const CountLayout& layout) {
  return std::make_unique<JsonForm>(out, layout);
}

std::unique_ptr<CountWriter> csv_count_writer(Output& out, const CountLayout& layout) {
  return std::make_unique<CsvForm>(out, layout);
}

}  // namespace schedwhy
