#include "query/pictures/key_places.hpp"

namespace schedwhy {
namespace {

void add_key_place(std::vector<Place>& places, std::optional<ThreadId> thread, const Place* place) {
  if (!thread || place == nullptr || place->stack.empty()) return;
  places.push_back(*place);
  places.back().thread = *thread;
}

}  // namespace

std::vector<Place> key_places(const Stall& stall, std::optional<ThreadId> by) {
  const Cause& chief = stall.chief;
  std::vector<Place> places;
  add_key_place(places, stall.thread, chief.place_of(stall.thread));
  const Place* other = by && by != stall.thread ? chief.place_of(*by) : nullptr;
  // The end of a chain often has no stack, since it is no target. The thread before it then says most.
  for (auto place = chief.places.rbegin(); place != chief.places.rend(); ++place) {
    if ((other == nullptr || other->stack.empty()) && place->thread != stall.thread) other = &*place;
  }
  if (other != nullptr) add_key_place(places, other->thread, other);
  return places;
}

std::vector<Place> key_places(const Finding& finding) {
  if (const Stall* stall = finding.stall()) return key_places(*stall, finding.by);
  std::vector<Place> places;
  if (const auto* steady = std::get_if<SteadyWait>(&finding.facts)) {
    add_key_place(places, finding.thread, &steady->place);
    add_key_place(places, finding.by, steady->holder ? &steady->holder->place : nullptr);
  } else if (const auto* bottleneck = std::get_if<Bottleneck>(&finding.facts)) {
    add_key_place(places, finding.by, &bottleneck->slow.place);
  }
  return places;
}

}  // namespace schedwhy
