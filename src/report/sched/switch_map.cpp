#include "report/sched/switch_map.hpp"

#include <unordered_map>

#include "report/sched/forms.hpp"

namespace schedwhy {
namespace {

class SwitchMap {
 public:
  SwitchMap(Output& out, const TraceOutline& trace, const Selection& selection, bool compact)
      : out_(out),
        selection_(selection),
        compact_(compact),
        symbols_(trace.threads.size()),
        shown_(trace.info.cpu_slots) {
    symbols_[kIdle] = ". ";
    symbols_[kUnseen] = "? ";
    const std::size_t cores = compact ? 0 : std::min(perf_form::core_columns(trace), shown_.size());
    for (std::size_t cpu = 0; cpu < cores; ++cpu) {
      if (selection.has_cpu(static_cast<CpuId>(cpu))) columns_.push_back(static_cast<CpuId>(cpu));
    }
  }

  void take(const SchedEvent& row) {
    const CpuId cpu = row.event.cpu;
    if (row.is(EventKind::loss_begin)) shown_[cpu] = symbols_[kUnseen];
    if (row.is(EventKind::offline)) shown_[cpu].clear();
    if (!row.is(EventKind::context_switch) || row.past_window) return;
    shown_[cpu] = symbol_of(row.subject);
    if (!selection_.has_cpu(cpu)) return;
    const bool is_new = compact_ && std::ranges::count(columns_, cpu) == 0;
    if (is_new) columns_.push_back(cpu);

    out_ << "  ";
    for (const CpuId column : columns_)
      out_ << fmt::format("{}{:3}", column == cpu ? '*' : ' ', shown_[column]);
    out_ << fmt::format("  {:>12} secs ", perf_form::seconds(row.event.time));
    // A symbol is explained again when its thread is renamed, or when the symbols have run out and start
    // over.
    std::string meaning = fmt::format("{}:{}", perf_form::name(row.subject), perf_form::tid(row.subject));
    if (std::string& told = meanings_[shown_[cpu]]; told != meaning) {
      told = std::move(meaning);
      out_ << shown_[cpu] << " => " << told;
    }
    out_.line(is_new ? fmt::format(" (CPU {})", cpu) : "");
  }

 private:
  // A0 to Z0, then A1, and so on to Z9.
  const std::string& symbol_of(const SchedTask& task) {
    constexpr std::size_t kLetters = 26, kDigits = 10;
    std::string& symbol = symbols_[task.id];
    if (!symbol.empty()) return symbol;
    symbol = {static_cast<char>('A' + given_ % kLetters),
              static_cast<char>('0' + given_ / kLetters % kDigits)};
    ++given_;
    return symbol;
  }

  Output& out_;
  const Selection& selection_;
  bool compact_;
  std::vector<std::string> symbols_;  // by thread
  std::vector<std::string> shown_;    // by core
  std::vector<CpuId> columns_;
  std::unordered_map<std::string, std::string> meanings_;  // by symbol
  std::size_t given_ = 0;
};

}  // namespace

Result<> write_switch_map(Output& out, const store::TraceFile& file, const Selection& selection,
                          bool compact) {
  SwitchMap map(out, file.outline(), selection, compact);
  (void)TRY(for_each_sched_event(file, selection.window, ReadUntil::window_end, [&](const SchedEvent& row) {
    map.take(row);
    return !out.failed();
  }));
  return Ok{};
}

}  // namespace schedwhy
