#pragma once

#include "query/viewer.hpp"
#include "render/escape.hpp"
#include "render/json.hpp"

namespace schedwhy {

// One document for the viewer's page, which is an object. The caller ends it.
class PageJson : public JsonWriter {
 public:
  PageJson(Output& out, const ViewerModel& model)
      : JsonWriter(out, true), model(model), trace(model.trace()) {
    begin_object();
  }

  Value offset_of(Nanos time) const { return Count{time - trace.range.start}; }
  void text(std::string_view key, std::string_view words) { field(key, printable(words)); }
  // It leaves out those that are empty.
  void texts(std::string_view key, const std::vector<std::string>& all);
  void threads(std::string_view key, std::span<const ThreadId> ids);
  // Where something lies on the timeline, which shows only the window.
  void place(std::optional<ThreadId> thread, std::optional<TimeRange> range);
  // The key `chosen_object`, by which the page can ask for the history of an object. It is null for an
  // unknown one.
  void chosen_object(const WaitObject& object);
  // Each leg is its thread, its start and its end.
  void leg(ThreadId thread, TimeRange range);
  void legs(std::string_view key, const LongestLegs& all);

  const ViewerModel& model;
  const TraceOutline& trace;
};

}  // namespace schedwhy
