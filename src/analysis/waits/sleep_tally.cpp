#include "analysis/waits/sleep_tally.hpp"

#include "analysis/index/coder.hpp"

namespace schedwhy {

SleepTally::SleepSums& SleepTally::add_entry(SleepClass sleeps) {
  places_[sleeps.packed()] = static_cast<std::uint32_t>(sleeps_.size());
  return sleeps_.emplace_back(SleepSums{sleeps});
}

void SleepTally::on_mark(ThreadId id, MarkKind kind) {
  if (!is_frame_mark(kind)) return;
  Frames& frames = frames_[id];
  frames.is_open = kind == MarkKind::frame_start;
  (frames.is_open ? frames.has_starts : frames.has_ends) = true;
}

bool SleepTally::has_whole_frames(ThreadId id) const {
  const auto frames = frames_.find(id);
  return frames != frames_.end() && frames->second.has_starts && frames->second.has_ends;
}

void SleepTally::forget_if(const std::function<bool(const SleepSums&)>& is_outdated) {
  if (std::erase_if(sleeps_, is_outdated) == 0) return;
  places_ = {};
  for (std::uint32_t place = 0; place < sleeps_.size(); ++place) places_[sleeps_[place].of.packed()] = place;
}

void SleepTally::absorb(const SleepTally& later, const TallyJoin& join) {
  const auto our_class = [&join](SleepClass sleeps) {
    sleeps.thread = join.id_of(sleeps.thread);
    return sleeps;
  };
  for (const WakeUp& theirs : later.first_wake_ups_) {
    const SleepClass sleeps = our_class(theirs.of);
    count_wake_up({sleeps, theirs.asleep_since, join.id_of(theirs.waker)}, entry_of(sleeps));
  }
  for (std::size_t id = 0; id < later.last_sleeps_.size(); ++id) {
    if (later.last_sleeps_[id].end == 0) continue;
    last_sleeps_.resize(std::max<std::size_t>(last_sleeps_.size(), join.id_of(id) + 1));
    last_sleeps_[join.id_of(id)] = later.last_sleeps_[id];
  }
  for (const SleepSums& theirs : later.sleeps_) {
    SleepSums& ours = entry_of(our_class(theirs.of));
    ours.span = {ours.count == 0 ? theirs.span.start : ours.span.start, theirs.span.end};
    ours.count += theirs.count;
    ours.time += theirs.time;
    ours.longest = std::max(ours.longest, theirs.longest);
    ours.in_window += join.is_outside ? 0 : theirs.in_window;
    ours.in_frames += theirs.in_frames;
    ours.behind_sleeper += theirs.behind_sleeper;
    if (theirs.behind_sleeper > 0) ours.site_of_waker = theirs.site_of_waker;
    if (const auto frames = frames_.find(ours.of.thread); frames == frames_.end()) {
      ours.before_marks += theirs.before_marks;
    } else if (frames->second.is_open) {
      ours.in_frames += theirs.before_marks;
    }
  }
  for (const auto& [id, theirs] : later.frames_) {
    Frames& ours = frames_[join.id_of(id)];
    ours = {theirs.is_open, ours.has_starts || theirs.has_starts, ours.has_ends || theirs.has_ends};
  }
}

void SleepClass::code(Coder& coder) {
  coder.all(*this, thread, site, call, ended_by_thread);
  coder.expect(is_thread(thread) && site < 1U << kSiteBits);
  coder.expect_thread(thread);
}

void SleepTally::SleepSums::code(Coder& coder) {
  coder.all(*this, of, count, time, longest, in_window, span, in_frames, before_marks, behind_sleeper,
            site_of_waker);
  // Later code divides by a sum of the counts.
  coder.expect(count > 0 && count <= std::numeric_limits<std::uint32_t>::max() && time >= 0 &&
               time <= span.length());
}

void SleepTally::Frames::code(Coder& coder) { coder.all(*this, is_open, has_starts, has_ends); }

void SleepTally::LastSleep::code(Coder& coder) { coder.all(*this, end, site); }

void SleepTally::WakeUp::code(Coder& coder) {
  coder.all(*this, of, asleep_since, waker);
  coder.expect_thread(waker);
}

void SleepTally::code(Coder& coder) {
  coder(sleeps_, frames_, last_sleeps_, first_wake_ups_);
  coder.expect(last_sleeps_.size() <= coder.bounds().threads);
  for (const auto& [id, frames] : frames_) coder.expect_thread(id);
}

}  // namespace schedwhy
