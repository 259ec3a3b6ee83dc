#include "report/viewer_panels/page_json.hpp"

#include "report/stalls/place_text.hpp"

namespace schedwhy {

void PageJson::texts(std::string_view key, const std::vector<std::string>& all) {
  begin_array(key);
  for (const std::string& words : all) {
    if (!words.empty()) text({}, words);
  }
  end();
}

void PageJson::threads(std::string_view key, std::span<const ThreadId> ids) {
  begin_array(key);
  for (const ThreadId id : ids) field({}, Id{id});
  end();
}

void PageJson::place(std::optional<ThreadId> thread, std::optional<TimeRange> range) {
  const TimeRange window = model.selection.window;
  field("thread", or_unseen<Id>(thread));
  field("start", range ? offset_of(window.clamp(range->start)) : NotApplicable{});
  field("end", range ? offset_of(window.clamp(range->end)) : NotApplicable{});
}

void PageJson::chosen_object(const WaitObject& object) {
  const SiteId site = site_of_object(trace, object);
  if (site == kNoSite) return field("chosen_object", Unseen{});
  begin_object("chosen_object");
  field("site", Id{site});
  text("text", object_phrase(object));
  field("is_lock", Flag{is_lock(object.kind)});
  end();
}

void PageJson::leg(ThreadId thread, TimeRange range) {
  begin_array({});
  field({}, Id{thread});
  field({}, offset_of(model.selection.window.clamp(range.start)));
  field({}, offset_of(model.selection.window.clamp(range.end)));
  end();
}

void PageJson::legs(std::string_view key, const LongestLegs& all) {
  begin_array(key);
  for (const LongestLegs::Leg& one : all.legs()) leg(one.thread, one.range);
  end();
}

}  // namespace schedwhy
