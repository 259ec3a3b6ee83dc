// A line for each stack, as flame graph tools take it: "thread;outer;inner weight".
#include <fmt/core.h>

#include <map>

#include "analysis/profile/call_graph.hpp"
#include "export/formats.hpp"
#include "render/escape.hpp"

namespace schedwhy::exports {
namespace {

std::string frame_text(std::string_view name) {
  std::string text = printable(name);
  std::ranges::replace(text, ';', ':');
  return text;
}

}  // namespace

Result<> write_folded(const Request& request, Output& out) {
  const TraceOutline& trace = request.trace();
  const CallGraph graph(trace, TRY(profile_file(request.file, request.selection, request.profile)),
                        request.functions);
  const Profile& profile = graph.profile();
  const bool counts_samples = profile.kind == ProfileKind::on_cpu;
  std::unordered_map<std::uint32_t, std::string> names;
  std::map<std::string, std::int64_t> weights;
  for (std::size_t index = 0; index < profile.entries.size(); ++index) {
    const Profile::Entry& entry = profile.entries[index];
    std::string line = frame_text(command_of(trace, profile, entry));
    if (request.with_pid) line += fmt::format("-{}", trace.threads[entry.thread].pid);
    for (const Functions::Call call : graph.calls_of(index)) {
      std::string& name = names[call.function];
      if (name.empty()) name = frame_text(graph.function(call.function).name);
      line.append(";").append(name);
    }
    weights[std::move(line)] += counts_samples ? entry.samples : entry.weight;
  }
  for (const auto& [line, weight] : weights) {
    const std::int64_t shown = counts_samples ? weight : (weight + kMicrosecond / 2) / kMicrosecond;
    if (shown > 0) out.line(fmt::format("{} {}", line, shown));
  }
  return Ok{};
}

}  // namespace schedwhy::exports
