#include "cli/live/stack_options.hpp"

#include "base/strings.hpp"
#include "cli/arguments.hpp"

namespace schedwhy::cli {

Interface StackOptions::added_to(Interface record) {
  record.options.insert(
      record.options.end(),
      {{"-g", "", "Also sample stacks, for report and explain. The next three imply it.", &stacks},
       {"-F,--freq", "HZ", "Samples a second on each core, or max; 999 by default.", &frequency},
       {"--call-graph", "HOW",
        "dwarf, the default, unwinds a copy of the stack; dwarf,BYTES sets its size; fp is cheaper, and "
        "needs frame pointers.",
        &call_graph},
       {"--off-cpu", "", "With -a too, take the stack where each thread leaves its core.", &off_core},
       {"--no-off-cpu", "", "Do not, not even for targets: it slows a program that switches very often.",
        &no_off_core}});
  record.examples.emplace_back("sudo schedwhy record -g -p 4121 sleep 5",
                               "With stacks, on and off the cores.");
  return record;
}

Result<std::optional<StackSampling>> StackOptions::parse(const Argument& source) const {
  if (!wanted() && no_off_core) return usage_error("--no-off-cpu is about stacks: add -g.");
  if (!wanted()) return std::optional<StackSampling>();
  if (source == "proc")
    return usage_error("-g needs switches to go with the stacks: choose another --source than proc.");
  StackSampling options;
  if (frequency)
    options.frequency = *frequency == "max" ? UINT32_MAX : TRY(parse_count("-F", *frequency, 1, 1'000'000));
  if (call_graph) {
    constexpr std::size_t kLargestCopy = 65528;  // the most that the kernel allows
    const auto [method, size] = split_once(*call_graph, ',');
    if (method != "dwarf" && method != "fp")
      return usage_error("--call-graph cannot be '" + *call_graph +
                         "'. Choose from dwarf, dwarf,BYTES and fp.");
    if (method == "fp" && !size.empty())
      return usage_error("--call-graph fp takes no size: it copies no stack.");
    if (method == "fp") options.stack_bytes = 0;
    if (method == "dwarf" && !size.empty())
      options.stack_bytes = TRY(parse_count("--call-graph dwarf", size, 64, kLargestCopy)) / 8 * 8;
  }
  options.off_core = no_off_core ? Wanted::no : off_core ? Wanted::yes : Wanted::if_possible;
  return std::optional(options);
}

}  // namespace schedwhy::cli
