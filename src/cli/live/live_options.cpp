#include "cli/live/live_options.hpp"

namespace schedwhy::cli {

Option LiveOptions::source_option() {
  Option option{"--source",
                "NAME",
                "Where the events come from. The default takes the best that works.",
                &source,
                {"auto"}};
  for (const SourceKind& kind : source_kinds()) option.choices.emplace_back(kind.name);
  return option;
}

Option LiveOptions::buffer_option() {
  return {"--buffer-size", "SIZE",
          "The kernel's buffer for each core, like 16M. Raise it if events are lost.", &buffer_size};
}

Option LiveOptions::no_inherit_option() {
  return {"--no-inherit", "",
          "Leave out the children of -p or the command, both those that exist and later ones.", &no_inherit};
}

Restrictions LiveOptions::restrictions(Restrictions own, const Argument* hook) const {
  own.insert(
      own.end(),
      {{"--keep-root", [this, hook] { return command.empty() && (hook == nullptr || !*hook); },
        "is about a command that schedwhy starts, and there is none."},
       {"--buffer-size", [this] { return source == "proc" && !probes.any(); },
        "does not go with --source proc, which has no buffer."},
       {"--off-cpu", [this] { return stacks.no_off_core; }, "contradicts --no-off-cpu: give one of them."}});
  return own;
}

}  // namespace schedwhy::cli
