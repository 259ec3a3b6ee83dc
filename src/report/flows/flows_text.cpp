#include <fmt/format.h>

#include "render/figures.hpp"
#include "render/text_table.hpp"
#include "report/flows/flow_columns.hpp"
#include "report/flows/flow_words.hpp"
#include "report/flows/flows.hpp"
#include "report/stalls/stall_text.hpp"

namespace schedwhy {
namespace {

class FlowsText {
 public:
  FlowsText(Output& out, const TraceOutline& trace)
      : out_(out), trace_(trace), terminal_(Terminal::of(out.fd())) {}

  void say(const std::string& text, Ink ink = Ink::plain) {
    if (!text.empty()) write_paragraph(out_, terminal_, text, ink);
  }

  void write(const FlowReport& report) {
    say(route_name(trace_, *report.route) + ": " + flow_headline(trace_, report), Ink::bold);
    say(other_flows_text(trace_, report));
    if (report.count > 0) {
      out_.line();
      say(flow_figures_text(report));
    }
    for (const std::string& caveat : flow_caveats(trace_, report)) say(caveat, Ink::yellow);
    if (report.count == 0) return;
    write_stages(report);
    write_bars(report);
    write_slowest(report);
  }

 private:
  TextTable table() {
    out_.line();
    return {out_, terminal_, trace_.range.start};
  }

  void write_stages(const FlowReport& report) {
    Nanos whole = 0;
    for (const FlowStage& stage : report.stages) whole += stage.mean.total();
    const auto name = [this](const FlowStage& stage) { return stage_name(trace_, stage); };
    const Columns<FlowStage> own{
        {{.heading = "STAGE", .left = true}, name},
        {{.heading = "SHARE"}, [whole](const FlowStage& stage) { return Share{stage.mean.total(), whole}; }},
        {{.heading = "MEAN"}, [](const FlowStage& stage) { return Duration{stage.mean.total()}; }}};
    write_table(
        own + stage_time_columns<FlowStage>(trace_.info.sees, [](const FlowStage& one) { return one.mean; }),
        report.stages, table());
  }

  // Bounds would make a picture of something that is not known.
  void write_bars(const FlowReport& report) {
    using Bar = Histogram::Bar;
    if (100 * report.inexact > report.count) return;
    std::vector<Bar> bars = report.bars;
    std::erase_if(bars, [](const Bar& bar) { return bar.count == 0; });
    const std::int64_t tallest = std::ranges::max(bars, {}, &Bar::count).count;
    write_table(Columns<Bar>{{{.heading = "LATENCY FROM"}, [](const Bar& bar) { return Duration{bar.from}; }},
                             {{.heading = "BELOW"}, [](const Bar& bar) { return Duration{bar.to}; }},
                             {{.heading = "FLOWS"}, [](const Bar& bar) { return Count{bar.count}; }},
                             {{.heading = " ", .left = true},
                              [tallest](const Bar& bar) { return bar_of(bar.count, tallest); }}},
                bars, table());
  }

  // The flows behind one stall are all slow, and it is explained only once.
  void write_slowest(const FlowReport& report) {
    std::vector<const FlowLeg*> explained;
    for (const SlowFlow& slow : report.slowest) {
      const FlowLeg& leg = slow.flow.legs[slow.leg];
      const bool is_explained = std::ranges::any_of(explained, [&leg](const FlowLeg* other) {
        return other->thread == leg.thread && other->range.clip(leg.range.start, leg.range.end).length() > 0;
      });
      out_.line();
      say(slow_flow_text(trace_, slow.flow) + (is_explained ? " It met the same delay." : ""), Ink::bold);
      if (is_explained || !slow.stall) continue;
      explained.push_back(&leg);
      write_stall_text(out_, terminal_, stall_lines(trace_, *slow.stall));
    }
  }

  Output& out_;
  const TraceOutline& trace_;
  Terminal terminal_;
};

}  // namespace

void write_flows_text(Output& out, const TraceOutline& trace, const Flows& flows,
                      const FlowRequest& request) {
  FlowsText text(out, trace);
  if (flows.reports.empty()) return text.say(no_flows_text(trace, flows, request));
  for (const FlowReport& report : flows.reports) {
    if (&report != &flows.reports.front()) out.line();
    text.write(report);
  }
  const std::vector<std::string> losses = flow_losses(trace, flows);
  if (!losses.empty()) out.line();
  for (const std::string& loss : losses) text.say(loss, Ink::yellow);
}

}  // namespace schedwhy
