#include "record/watch/notice_printing.hpp"

#include <unistd.h>

#include "query/live_requirements.hpp"
#include "record/session/session.hpp"
#include "record/watch/line_output.hpp"

namespace schedwhy {
namespace {

// A script reacts to the lines, so they should come sooner than the source's own period would bring them.
constexpr Nanos kNoticePollPeriod = 20 * kMillisecond;
// At the end, this is how long we wait for the commands of --exec, and after an interruption for the reader.
constexpr Nanos kFinalWait = kSecond;

class NoticeConsumer final : public Consumer {
 public:
  NoticeConsumer(const NoticePlan& plan, std::optional<ExecHook> hook)
      : plan_(plan), hook_(std::move(hook)) {}

  Result<> start(const TraceInfo& info) override {
    TRY(require_live_switches(info));
    TRY(require_filtered_cores(info, plan_.filter));
    const std::string heading = TRY(plan_.on_start(info));
    notices_.emplace(info, plan_.filter, plan_.question, [this](const Notice& notice) { print(notice); });
    out_.emplace(TRY(LineOutput::open(STDOUT_FILENO)));
    if (!heading.empty()) out_->add(heading);
    out_->flush();
    return Ok{};
  }
  void on_command(pid_t pid) override { notices_->selection().set_command(pid); }
  Result<> add(const Batch& batch) override {
    notices_->add(batch);
    return Ok{};
  }
  Result<> after_poll() override {
    if (out_->has_room()) print_dropped();
    out_->flush();
    if (hook_) hook_->reap();
    return Ok{};
  }
  void set_end(Nanos end) override { notices_->selection().set_end(end); }
  Result<> finish() override {
    notices_->finish();
    print_dropped();
    out_->flush();
    return Ok{};
  }

  bool done() const override { return reader_gone_ || out_->failure() != 0; }
  Nanos poll_period() const override { return kNoticePollPeriod; }
  // poll reports at once that a pipe has lost its reader. The next write may be hours away.
  std::vector<pollfd> descriptors() const override { return {{STDOUT_FILENO, 0, 0}}; }
  Result<> on_ready(const pollfd& /*descriptor*/) override {
    reader_gone_ = true;
    return Ok{};
  }

  // After the capture, this waits for the reader and the hook, and passes on what either missed.
  Result<> drain(Session& session) {
    out_->flush();
    session.wait_until([this] { return out_->drained(); }, kFinalWait);
    if (hook_) {
      const Nanos deadline = monotonic_now() + kFinalWait;
      session.wait_until([&] { return hook_->reap() || monotonic_now() > deadline; }, kFinalWait);
      plan_.on_exec_end(hook_->counts());
    }
    if (out_->failure() == EPIPE || reader_gone_) return Ok{};
    if (out_->failure() != 0) return system_error("Cannot write the output", out_->failure());
    plan_.on_end(notices_->selection(), dropped_ + out_->unwritten());
    return Ok{};
  }

 private:
  void offer_to_hook(const Notice& notice) {
    const auto variables = [&] { return plan_.variables_of(notice, notices_->explain_wait(notice)); };
    if (plan_.exec_at_start && announces_wait(notice)) hook_->offer(ExecHook::Moment::start, variables);
    // Only a command that has heard of the start needs to hear that there was nothing to it.
    if (plan_.exec_at_end && (ends_wait(notice) || (plan_.exec_at_start && withdraws_wait(notice))))
      hook_->offer(ExecHook::Moment::end, variables);
  }

  void print(const Notice& notice) {
    if (hook_) offer_to_hook(notice);
    // After one dropped line, all are dropped until the next poll. A few long holes in the output are easier
    // to deal with than many short ones.
    if (dropped_unreported_ == 0 && out_->has_room()) return out_->add(plan_.line_of(notice));
    ++dropped_;
    ++dropped_unreported_;
    last_dropped_at_ = notice.time;
  }

  void print_dropped() {
    if (dropped_unreported_ == 0) return;
    Notice notice;
    notice.kind = NoticeKind::dropped;
    notice.time = last_dropped_at_;
    notice.lost = std::exchange(dropped_unreported_, 0);
    out_->add(plan_.line_of(notice));
  }

  const NoticePlan& plan_;
  std::optional<ExecHook> hook_;
  std::optional<LiveNotices> notices_;
  std::optional<LineOutput> out_;
  std::int64_t dropped_ = 0;
  std::int64_t dropped_unreported_ = 0;
  Nanos last_dropped_at_ = 0;
  bool reader_gone_ = false;
};

}  // namespace

Result<int> print_notices(SessionOptions options, const NoticePlan& plan) {
  std::optional<ExecHook> hook;
  if (plan.exec)
    hook.emplace(TRY(ExecHook::prepare(*plan.exec, options.keep_root ? std::nullopt : sudo_user())));
  NoticeConsumer consumer(plan, std::move(hook));
  options.sites = options.sites && tells_of_sleeps(plan.question);
  options.reuse_ids_after = kIdReuseDelay;
  const std::unique_ptr<Session> session = TRY(Session::prepare(std::move(options), Session::Root::given_up));
  TRY(session->start(consumer));
  Result<> outcome = session->run();
  if (const Result<> written = consumer.drain(*session); outcome) outcome = written;
  return session->conclude(outcome);
}

}  // namespace schedwhy
