#include "tui/watch/live_footage.hpp"

#include <fmt/core.h>

#include "query/stalls/explain.hpp"
#include "render/figures.hpp"
#include "tui/watch/explanation.hpp"

namespace schedwhy::tui {
namespace {

// The history is trimmed only now and then, so it holds a little more than its span.
constexpr Nanos kShownSpan = LiveFootage::kSpan + LiveFootage::kSpan / 8;
constexpr std::size_t kMostItems = 750'000;
constexpr std::size_t kMostSamples = 200'000;
constexpr std::size_t kMostTraceBytes = 16 << 20;

}  // namespace

// A copy of the moment of a pause.
struct LiveFootage::Held {
  explicit Held(LiveFootage& live)
      : trace(live.model_.outline()),
        available(live.model_.remembered()),
        threads(live.tracker_.threads),
        cores(live.tracker_.cores),
        history(live.model_.history().copy_for(trace)),
        extras(live.extras_),
        window(live.recent_.window()) {
    history.follow(threads, cores);
  }

  TraceOutline trace;
  TimeRange available;
  std::vector<ThreadState> threads;
  std::vector<CoreState> cores;
  History history;
  Extras extras;
  RecentWindow window;
};

LiveFootage::LiveFootage(const TraceInfo& info, StallLimit limit, Saving saving)
    : limit_(limit),
      saving_(std::move(saving)),
      model_(info, {kSpan, kMostItems}),
      recent_(info, {kSpan, kMostTraceBytes}),
      spotter_(model_.outline(), limit),
      tracker_(info.cpu_slots, spotter_) {
  spotter_.keep_logs(extras_.stalls, extras_.loops);
  spotter_.samples = &extras_.samples;
}

LiveFootage::~LiveFootage() = default;

const TraceOutline& LiveFootage::trace() const { return held_ ? held_->trace : model_.outline(); }
TimeRange LiveFootage::available() const { return held_ ? held_->available : model_.remembered(); }
const StallLog& LiveFootage::stalls() const { return (held_ ? held_->extras : extras_).stalls; }
const LoopLog& LiveFootage::loops() const { return (held_ ? held_->extras : extras_).loops; }
const History& LiveFootage::history() const { return held_ ? held_->history : model_.history(); }

void LiveFootage::add(const Batch& batch) {
  model_.add(batch);
  recent_.add(batch);
  // A view that is not being drawn must not pile up slots.
  if (spotter_.picture != nullptr &&
      batch.watermark > picture_->grid().range().end + kSecond + picture_->grid().step)
    drop_picture();
  tracker_.reserve_threads(model_.outline().threads.size());
  tracker_.apply(batch);

  std::deque<Sample>& samples = extras_.samples;
  while (!samples.empty() &&
         (samples.size() > kMostSamples || samples.front().range.end < model_.remembered().start))
    samples.pop_front();
  if (batch.watermark >= next_trim_) {
    extras_.loops.forget_before(batch.watermark - kShownSpan);
    next_trim_ = batch.watermark + kSecond;
  }
  if (batch.watermark < next_search_ && !ended_) return;
  find_ongoing_stalls();
  spotter_.catch_up(tracker_.threads, ended_);
}

void LiveFootage::find_ongoing_stalls() {
  const TraceOutline& trace = model_.outline();
  next_search_ = trace.range.end + 20 * kMillisecond;
  std::vector<FeedItem> ongoing;
  for (ThreadId id = kFirstThread; id < tracker_.threads.size(); ++id) {
    if (auto stall = stall_in(trace, limit_, id, tracker_.threads[id], trace.range.end, false))
      ongoing.push_back(std::move(*stall));
  }
  extras_.stalls.set_ongoing(std::move(ongoing));
}

void LiveFootage::set_end(Nanos end) {
  recent_.set_end(end);
  ended_ = true;
  if (!held_) drop_picture();
}

void LiveFootage::drop_picture() {
  spotter_.picture = nullptr;
  picture_.reset();
}

void LiveFootage::set_paused(bool paused) {
  if (paused == (held_ != nullptr) || (paused && ended_)) return;
  drop_picture();
  if (paused) spotter_.catch_up(tracker_.threads, true);
  held_ = paused ? std::make_unique<Held>(*this) : nullptr;
}

void LiveFootage::paint(Picture& picture, bool with_open_intervals) const {
  const History& past = history();
  const TimeRange window = picture.window();
  for (CpuId cpu = 0; cpu < trace().info.cpu_slots; ++cpu) {
    for (const CoreInterval& hold : past.core_intervals(cpu, window)) {
      if (with_open_intervals || hold.range.end <= tracker_.cores[cpu].since)
        picture.add_core_interval(cpu, hold.holder, hold.range);
    }
  }
  for (ThreadId id = kFirstThread; id < trace().threads.size(); ++id) {
    if (!picture.choice().may_have(trace().threads[id])) continue;
    TimeRange wait;
    for (const ThreadInterval& interval : past.intervals(id, window)) {
      if (!with_open_intervals && interval.range.end > tracker_.threads[id].since) break;
      if (interval.state == State::queued)
        wait = {wait.end == interval.range.start ? wait.start : interval.range.start, interval.range.end};
      picture.add_interval(id, interval.state, interval.detail, interval.range, wait.start);
      if (interval.state == State::running && !interval.open) picture.add_switch(id, interval.range.end);
    }
    for (const History::Move& move : past.moves(id, window)) picture.add_migration(id, move.time);
  }
  for (const Sample& sample : (held_ ? held_->extras : extras_).samples) picture.add_sample(sample);
}

Result<Picture*> LiveFootage::picture(const Grid& grid, const ThreadChoice& choice) {
  const bool live = motion() == Motion::live;
  if (picture_ && live && grid.first >= picture_->grid().first) picture_->slide_to(grid.first);
  if (!picture_ || picture_->grid() != grid || picture_->choice() != choice) {
    picture_.emplace(trace(), grid, choice, limit_);
    picture_->forget_before(available().start);
    if (live) picture_->follow(tracker_.threads, tracker_.cores);
    paint(*picture_, !live);
    spotter_.picture = live ? &*picture_ : nullptr;
  }
  // An older id may belong to another thread by now.
  if (live) picture_->forget_before(trace().range.end - kShownSpan);
  return &*picture_;
}

Result<StallText> LiveFootage::explain(const FeedItem& stall) {
  if (stall.range.end <= available().start) return Error{"no longer in memory"};
  const TimeRange remembered = available().clip(stall.range.start, stall.range.end);
  StallText explanation = put_in_words(trace(), explain_stall(history(), {stall.id, remembered, stall.job}));
  if (remembered != stall.range) {
    explanation.text.insert(
        explanation.text.begin(),
        {{fmt::format("Only its last {} are still in memory.", format_duration(remembered.length())), kDim}});
  }
  return explanation;
}

Result<std::string> LiveFootage::save(const std::string& path) {
  const RecentWindow window = held_ ? held_->window : recent_.window();
  TRY(saving_(window, path));
  return fmt::format("Saved {} as {}", format_duration(window.range().length()), path);
}

}  // namespace schedwhy::tui
