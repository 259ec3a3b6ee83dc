#include "analysis/index/part.hpp"

#include "analysis/index/rules.hpp"

namespace schedwhy {

std::string IndexPart::key() { return index_key("part"); }

// The checkpoint is encoded apart, because its ids can be checked only once their number is known.
std::string IndexPart::encode() const {
  return Coder::encode(ids, traits, reach, Coder::encode(end), tally, sketch);
}

std::optional<IndexPart> IndexPart::read(const store::TraceFile& file, const store::Index::Part& place,
                                         const Selection& selection) {
  const TraceOutline& trace = file.outline();
  const std::optional<std::string> bytes = file.index()->read(place);
  IndexPart part;
  std::string states;
  if (!bytes ||
      !Coder::decode(*bytes, {}, part.ids, part.traits, part.reach, states, part.tally, part.sketch) ||
      part.ids.size() < kFirstThread || part.ids.size() != part.traits.size() ||
      !Coder::decode(states, {part.ids.size(), trace.info.cpu_slots}, part.end) ||
      part.end.time != file.chunks()[place.end_chunk - 1].range.end)
    return std::nullopt;
  for (ThreadId own = 0; own < part.ids.size(); ++own) {
    const std::optional<ThreadId> id = is_thread(own) ? file.id_of_stored(part.ids[own]) : own;
    if (!id || part.traits[own] != Tally::Traits{selection.has_thread(*id), trace.threads[*id].kernel})
      return std::nullopt;
    part.ids[own] = *id;
  }
  store::each_thread_id(part.end, [&part](ThreadId& id) { id = part.ids[id]; });
  return part;
}

Result<std::unique_ptr<Tally>> take_tally(const store::TraceFile& file, const Selection& selection,
                                          Nanos long_from, std::size_t workers) {
  const TraceOutline& trace = file.outline();
  const TimeRange window = selection.window;
  const auto decode = [&](const IndexPart& part, TallyJoin& join) -> std::optional<Tally> {
    // A part leaves out the time before the trace, as such a window does.
    const bool is_inside =
        (window.start < part.reach.start || window.start == trace.range.start) && part.reach.end < window.end;
    join.is_outside = part.reach.end < window.start || part.reach.start > window.end;
    if (!is_inside && !join.is_outside) return std::nullopt;
    std::optional<Tally> later(std::in_place, TallyScope{trace.info.cpu_slots, window}, long_from);
    for (const Tally::Traits traits : std::span(part.traits).subspan(kFirstThread)) later->add_thread(traits);
    if (!Coder::decode(part.tally, part.bounds(), *later)) later.reset();
    return later;
  };
  auto tally = std::make_unique<Tally>(trace, selection, long_from);
  // A sample means something only beside the one before it, which may be in any earlier chunk.
  TRY(replay_with_index(
      file, selection, trace.info.sees.switches ? workers : 1, *tally,
      [&] { return Tally(trace, selection, long_from); }, decode));
  tally->settle(trace);
  return tally;
}

}  // namespace schedwhy
