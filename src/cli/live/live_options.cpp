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

}  // namespace schedwhy::cli
