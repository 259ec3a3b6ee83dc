#include "capture/counters/event_names.hpp"

#include <fmt/core.h>
#include <fnmatch.h>
#include <linux/perf_event.h>

#include <array>

#include "base/nearest_names.hpp"
#include "base/strings.hpp"
#include "sys/files.hpp"
#include "sys/tracefs.hpp"

namespace schedwhy {
namespace {

// How many similar names an error suggests.
constexpr std::size_t kMostSuggestedEvents = 3;

struct NamedEvent {
  std::string name;
  std::string alias;
  std::uint32_t type = 0;
  std::uint64_t config = 0;
  Measure measure = Measure::counter_only;
  bool in_kernel = false;
};

void add_cache_events(std::vector<NamedEvent>& events) {
  // These are in the order of the kernel's numbers for them.
  constexpr std::array kCaches{"L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"};
  constexpr std::array kAccesses{"loads", "stores", "prefetches"};
  constexpr std::array kMisses{"load-misses", "store-misses", "prefetch-misses"};
  for (std::size_t cache = 0; cache < kCaches.size(); ++cache) {
    for (std::size_t operation = 0; operation < kAccesses.size(); ++operation) {
      const std::string prefix = std::string(kCaches[cache]) + "-";
      const std::uint64_t config = cache | operation << 8;
      events.push_back({prefix + kAccesses[operation], "", PERF_TYPE_HW_CACHE, config});
      events.push_back({prefix + kMisses[operation], "", PERF_TYPE_HW_CACHE,
                        config | PERF_COUNT_HW_CACHE_RESULT_MISS << 16});
    }
  }
}

std::vector<NamedEvent> named_events() {
  constexpr std::uint32_t kSoft = PERF_TYPE_SOFTWARE;
  constexpr std::uint32_t kHard = PERF_TYPE_HARDWARE;
  std::vector<NamedEvent> events{
      {"task-clock", "", kSoft, PERF_COUNT_SW_TASK_CLOCK, Measure::task_clock},
      {"cpu-clock", "", kSoft, PERF_COUNT_SW_CPU_CLOCK, Measure::task_clock},
      {"context-switches", "cs", kSoft, PERF_COUNT_SW_CONTEXT_SWITCHES, Measure::switches, true},
      {"cpu-migrations", "migrations", kSoft, PERF_COUNT_SW_CPU_MIGRATIONS, Measure::migrations, true},
      {"page-faults", "faults", kSoft, PERF_COUNT_SW_PAGE_FAULTS, Measure::faults},
      {"minor-faults", "", kSoft, PERF_COUNT_SW_PAGE_FAULTS_MIN, Measure::minor_faults},
      {"major-faults", "", kSoft, PERF_COUNT_SW_PAGE_FAULTS_MAJ, Measure::major_faults},
      {"alignment-faults", "", kSoft, PERF_COUNT_SW_ALIGNMENT_FAULTS},
      {"emulation-faults", "", kSoft, PERF_COUNT_SW_EMULATION_FAULTS},
      {"cgroup-switches", "", kSoft, PERF_COUNT_SW_CGROUP_SWITCHES, Measure::counter_only, true},
      {"queued-time", "", 0, 0, Measure::queued, true},
      {"voluntary-switches", "", 0, 0, Measure::voluntary, true},
      {"involuntary-switches", "", 0, 0, Measure::involuntary, true},
      {"cores-used", "", 0, 0, Measure::cores, true},
      {"cycles", "cpu-cycles", kHard, PERF_COUNT_HW_CPU_CYCLES},
      {"instructions", "", kHard, PERF_COUNT_HW_INSTRUCTIONS},
      {"branches", "branch-instructions", kHard, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
      {"branch-misses", "", kHard, PERF_COUNT_HW_BRANCH_MISSES},
      {"cache-references", "", kHard, PERF_COUNT_HW_CACHE_REFERENCES},
      {"cache-misses", "", kHard, PERF_COUNT_HW_CACHE_MISSES},
      {"bus-cycles", "", kHard, PERF_COUNT_HW_BUS_CYCLES},
      {"ref-cycles", "", kHard, PERF_COUNT_HW_REF_CPU_CYCLES},
      {"stalled-cycles-frontend", "idle-cycles-frontend", kHard, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND},
      {"stalled-cycles-backend", "idle-cycles-backend", kHard, PERF_COUNT_HW_STALLED_CYCLES_BACKEND},
  };
  add_cache_events(events);
  return events;
}

class EventFinder {
 public:
  Result<> add(const std::string& word) {
    const auto [base, modifiers] = split_once(word, ':');
    if (std::optional<CountedEvent> event = find_plain(base)) {
      event->name = word;
      event->modes = TRY(parse_modes(word, modifiers));
      // The kernel's clocks ignore the mode, and an event that happens inside the kernel would count 0 in
      // user mode.
      if (event->in_kernel || event->is_clock()) event->modes = CountedEvent::Modes::all;
      add_once(std::move(*event));
      return Ok{};
    }
    if (word.find_first_of("{}/") != std::string::npos) {
      return Error{"'" + word + "': groups and PMU terms are not taken. Name single events, or a raw one " +
                       "like r01c2.",
                   EINVAL};
    }
    const bool is_modifier = modifiers.size() <= 2 && modifiers.find('*') == std::string_view::npos;
    return is_modifier ? unknown(base) : add_tracepoints(word);
  }

  std::vector<CountedEvent> found;

 private:
  std::optional<CountedEvent> find_plain(std::string_view name) const {
    for (const NamedEvent& known : known_) {
      if (name.empty() || (name != known.name && name != known.alias)) continue;
      return CountedEvent{"", known.name, known.measure, known.type, known.config, {}, known.in_kernel};
    }
    const auto raw = name.starts_with('r') ? parse_number<std::uint64_t>(name.substr(1), 16) : std::nullopt;
    if (raw) return CountedEvent{"", std::string(name), Measure::counter_only, PERF_TYPE_RAW, *raw};
    return std::nullopt;
  }

  static Result<CountedEvent::Modes> parse_modes(const std::string& word, std::string_view letters) {
    if (letters.empty() || letters == "uk" || letters == "ku") return CountedEvent::Modes::all;
    if (letters == "u") return CountedEvent::Modes::user;
    if (letters == "k") return CountedEvent::Modes::kernel;
    return Error{"'" + word + "': the modifiers are :u for user mode and :k for the kernel.", EINVAL};
  }

  Error unknown(std::string_view name) {
    std::vector<std::string> names;
    for (const NamedEvent& known : known_) {
      names.push_back(known.name);
      if (!known.alias.empty()) names.push_back(known.alias);
    }
    std::vector<std::string> nearest = nearest_names(name, names, kMostSuggestedEvents);
    if (nearest.empty() && load_tracepoints())
      nearest = nearest_names(name, tracepoints_, kMostSuggestedEvents);
    return {fmt::format("There is no event '{}'.{} See: schedwhy stat --list", name, did_you_mean(nearest)),
            EINVAL};
  }

  Result<> load_tracepoints() {
    if (!tracepoints_.empty()) return Ok{};
    Result<Descriptor> tracefs = open_tracefs();
    if (!tracefs) return tracefs.error();
    const auto list = read_small_file("available_events", tracefs->get());
    if (!list) return Error{"This user may not read tracefs: run this with sudo.", EACCES};
    tracefs_ = std::move(*tracefs);
    for (const std::string_view line : split(*list, '\n')) tracepoints_.emplace_back(line);
    std::ranges::sort(tracepoints_);
    return Ok{};
  }

  Result<> add_tracepoints(const std::string& word) {
    if (const Result<> loaded = load_tracepoints(); !loaded)
      return Error{"Cannot look up '" + word + "'. " + loaded.error().message, EACCES};
    const auto [system, rest] = split_once(word, ':');
    const auto [event, modifiers] = split_once(rest, ':');
    if (TRY(parse_modes(word, modifiers)) == CountedEvent::Modes::user)
      return Error{"'" + word + "' would stay at 0, since a tracepoint is in the kernel: drop the :u.",
                   EINVAL};
    const std::string pattern = fmt::format("{}:{}", system, event);
    bool matched = false;
    for (const std::string& name : tracepoints_) {
      if (fnmatch(pattern.c_str(), name.c_str(), 0) != 0) continue;
      const auto [folder, subfolder] = split_once(name, ':');
      const auto text = read_small_file(fmt::format("events/{}/{}/id", folder, subfolder), tracefs_.get());
      const auto id = parse_number<std::uint64_t>(trim(text.value_or("")));
      if (!id) return Error{"Cannot read the id of " + name + " in tracefs: run this with sudo.", EACCES};
      add_once({name, name, Measure::counter_only, PERF_TYPE_TRACEPOINT, *id, {}, true});
      matched = true;
    }
    if (matched) return Ok{};
    return Error{fmt::format("This kernel has no tracepoint '{}'.{}", pattern,
                             did_you_mean(nearest_names(pattern, tracepoints_, kMostSuggestedEvents))),
                 EINVAL};
  }

  void add_once(CountedEvent event) {
    if (std::ranges::find(found, event.name, &CountedEvent::name) == found.end())
      found.push_back(std::move(event));
  }

  std::vector<NamedEvent> known_ = named_events();
  Descriptor tracefs_;
  std::vector<std::string> tracepoints_;
};

}  // namespace

Result<std::vector<CountedEvent>> find_events(const std::vector<std::string>& names) {
  EventFinder finder;
  for (const std::string& name : names) TRY(finder.add(name));
  return std::move(finder.found);
}

std::vector<CountedEvent> default_events(bool whole_system) {
  std::vector<CountedEvent> events =
      *find_events({whole_system ? "cpu-clock" : "task-clock", "context-switches", "cpu-migrations",
                    "page-faults", "cycles", "instructions", "branches", "branch-misses", "queued-time",
                    "voluntary-switches", "involuntary-switches", "cores-used"});
  // When a whole core is counted the two clocks are the same, and scripts look for the name task-clock.
  events.front().full_name = "task-clock";
  return events;
}

std::vector<std::string> list_events() {
  std::vector<std::string> lines;
  for (const NamedEvent& event : named_events())
    lines.push_back(event.alias.empty() ? event.name : event.name + " or " + event.alias);
  return lines;
}

}  // namespace schedwhy
