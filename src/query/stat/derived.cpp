#include "query/stat/derived.hpp"

#include <array>

namespace schedwhy {
namespace {

struct Quotient {
  std::string event;
  std::string divisor;
  double factor = 1;
  Derived::Kind kind = Derived::Kind::of_cache_accesses;
  std::string cache = {};
};

std::optional<Quotient> quotient_of(const std::string& event) {
  const std::array<Quotient, 5> known{{
      {"instructions", "cycles", 1, Derived::Kind::instructions_per_cycle},
      {"branch-misses", "branches", 100, Derived::Kind::of_branches},
      {"cache-misses", "cache-references", 100, Derived::Kind::of_cache_references},
      {"stalled-cycles-frontend", "cycles", 100, Derived::Kind::frontend_idle},
      {"stalled-cycles-backend", "cycles", 100, Derived::Kind::backend_idle},
  }};
  if (const auto* found = std::ranges::find(known, event, &Quotient::event); found != known.end())
    return *found;
  constexpr std::string_view kMisses = "-load-misses";
  if (!event.ends_with(kMisses)) return std::nullopt;
  const std::string cache = event.substr(0, event.size() - kMisses.size());
  return Quotient{event, cache + "-loads", 100, Derived::Kind::of_cache_accesses, cache};
}

}  // namespace

std::optional<Derived> derive(const std::vector<CountedEvent>& events, const CountRow& row, std::size_t event,
                              double elapsed) {
  // The amount of the first matching event that has a value, or 0.
  const auto amount_where = [&](const auto& matches) {
    for (std::size_t i = 0; i < events.size(); ++i) {
      if (matches(events[i]) && row.figures[i].has_value()) return row.figures[i].amount;
    }
    return 0.0;
  };
  const CountedEvent& own = events[event];
  const Figure& figure = row.figures[event];
  if (!figure.has_value() || own.measure == Measure::cores) return std::nullopt;
  if (own.is_clock()) return Derived{Derived::Kind::cpus_utilized, figure.amount / elapsed};
  if (own.measure == Measure::queued) {
    const auto queued = static_cast<double>(row.activity.queued);
    const double runnable = queued + static_cast<double>(row.activity.running);
    if (runnable <= 0) return std::nullopt;
    return Derived{Derived::Kind::of_runnable_time, 100 * queued / runnable};
  }
  if (const std::optional<Quotient> quotient = quotient_of(own.full_name)) {
    const double divisor = amount_where([&](const CountedEvent& other) {
      return other.full_name == quotient->divisor && other.modes == own.modes;
    });
    if (divisor > 0)
      return Derived{quotient->kind, quotient->factor * figure.amount / divisor, quotient->cache};
  }
  if (own.measure == Measure::voluntary || own.measure == Measure::involuntary) {
    const Measure opposite = own.measure == Measure::voluntary ? Measure::involuntary : Measure::voluntary;
    const auto other = std::ranges::find(events, opposite, &CountedEvent::measure);
    const double all = figure.amount + amount_where([&](const auto& one) { return one.measure == opposite; });
    if (other != events.end() && all > 0)
      return Derived{Derived::Kind::of_switches, 100 * figure.amount / all};
  }
  const double clock = amount_where([](const CountedEvent& other) { return other.is_clock(); });
  if (clock <= 0) return std::nullopt;
  if (own.full_name == "cycles") return Derived{Derived::Kind::gigahertz, figure.amount / clock};
  return Derived{Derived::Kind::per_second, figure.amount / clock * kSecond};
}

}  // namespace schedwhy
