// Writes a line for each stack, in the form that flame graph tools read: "thread;outer;inner weight".
#include <fmt/core.h>

#include <map>

#include "export/formats.hpp"
#include "query/flame.hpp"
#include "render/escape.hpp"

namespace schedwhy::exports {

Result<> write_folded(const Request& request, Output& out) {
  FlameStacks flame =
      TRY(find_flame_stacks(request.file, request.selection, request.profile, request.functions));
  for (std::string& name : flame.names) {
    name = printable(name);
    std::ranges::replace(name, ';', ':');
  }
  const bool counts_samples = request.profile.kind == ProfileKind::on_cpu;
  std::map<std::string, std::int64_t> weights;
  for (const FlameStacks::Stack& stack : flame.stacks) {
    std::string line = flame.names[stack.path.front()];
    if (request.with_pid) line += fmt::format("-{}", request.trace().threads[stack.thread].pid);
    for (const std::uint32_t name : std::span(stack.path).subspan(1))
      line.append(";").append(flame.names[name]);
    weights[std::move(line)] += counts_samples ? stack.samples : stack.weight;
  }
  for (const auto& [line, weight] : weights) {
    const std::int64_t shown = counts_samples ? weight : (weight + kMicrosecond / 2) / kMicrosecond;
    if (shown > 0) out.line(fmt::format("{} {}", line, shown));
  }
  return Ok{};
}

}  // namespace schedwhy::exports
