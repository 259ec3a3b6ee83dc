#include "analysis/totals/derived.hpp"

#include <array>

namespace schedwhy {
namespace {

struct Quotient {
  std::string event;
  std::string divisor;
  double factor = 1;
  std::string unit;
};

std::optional<Quotient> quotient_of(const std::string& event) {
  const std::array<Quotient, 5> known{{
      {"instructions", "cycles", 1, "insn per cycle"},
      {"branch-misses", "branches", 100, "% of all branches"},
      {"cache-misses", "cache-references", 100, "% of all cache refs"},
      {"stalled-cycles-frontend", "cycles", 100, "% frontend cycles idle"},
      {"stalled-cycles-backend", "cycles", 100, "% backend cycles idle"},
  }};
  if (const auto* found = std::ranges::find(known, event, &Quotient::event); found != known.end())
    return *found;
  constexpr std::string_view kMisses = "-load-misses";
  if (!event.ends_with(kMisses)) return std::nullopt;
  const std::string cache = event.substr(0, event.size() - kMisses.size());
  return Quotient{event, cache + "-loads", 100, "% of all " + cache + " accesses"};
}

Derived rate_of(double per_second) {
  for (const auto& [size, unit] : {std::pair{1e9, "G/sec"}, {1e6, "M/sec"}, {1e3, "K/sec"}}) {
    if (per_second >= size) return {per_second / size, 3, unit};
  }
  return {per_second, 3, "/sec"};
}

}  // namespace

std::optional<Derived> derive(const std::vector<CountedEvent>& events, const CountRow& row, std::size_t event,
                              double elapsed) {
  // 0 where there is none.
  const auto amount_where = [&](const auto& matches) {
    for (std::size_t i = 0; i < events.size(); ++i) {
      if (matches(events[i]) && row.figures[i].has_value()) return row.figures[i].amount;
    }
    return 0.0;
  };
  const CountedEvent& own = events[event];
  const Figure& figure = row.figures[event];
  if (!figure.has_value() || own.measure == Measure::cores) return std::nullopt;
  if (own.is_clock()) return Derived{figure.amount / elapsed, 3, "CPUs utilized"};
  if (own.measure == Measure::queued) {
    const auto queued = static_cast<double>(row.activity.queued);
    const double runnable = queued + static_cast<double>(row.activity.running);
    if (runnable <= 0) return std::nullopt;
    return Derived{100 * queued / runnable, 2, "% of runnable time"};
  }
  if (const std::optional<Quotient> quotient = quotient_of(own.full_name)) {
    const double divisor = amount_where([&](const CountedEvent& other) {
      return other.full_name == quotient->divisor && other.modes == own.modes;
    });
    if (divisor > 0) return Derived{quotient->factor * figure.amount / divisor, 2, quotient->unit};
  }
  if (own.measure == Measure::voluntary || own.measure == Measure::involuntary) {
    const Measure opposite = own.measure == Measure::voluntary ? Measure::involuntary : Measure::voluntary;
    const auto other = std::ranges::find(events, opposite, &CountedEvent::measure);
    const double all = figure.amount + amount_where([&](const auto& one) { return one.measure == opposite; });
    if (other != events.end() && all > 0) return Derived{100 * figure.amount / all, 2, "% of switches"};
  }
  const double clock = amount_where([](const CountedEvent& other) { return other.is_clock(); });
  if (clock <= 0) return std::nullopt;
  if (own.full_name == "cycles") return Derived{figure.amount / clock, 3, "GHz"};
  return rate_of(figure.amount / clock * kSecond);
}

std::string_view status_name(Figure::Status status) {
  constexpr std::array kNames{"counted",     "scaled",        "lower bound",  "incomplete",
                              "not counted", "not permitted", "not supported"};
  return kNames[static_cast<std::size_t>(status)];
}

}  // namespace schedwhy
