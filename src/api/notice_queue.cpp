#include "api/notice_queue.hpp"

#include <sys/eventfd.h>

#include "api/boundary.hpp"

namespace schedwhy::api {

KeptNotice::KeptNotice(std::int32_t kind, Nanos time, std::int64_t count) {
  notice_.kind = kind;
  notice_.pid = notice_.tid = notice_.cpu = SCHEDWHY_UNKNOWN;
  notice_.time_ns = time;
  notice_.queued_ns = SCHEDWHY_UNKNOWN;
  notice_.count = count;
}

KeptNotice::KeptNotice(const schedwhy_notice& notice, const Actor& by, const Actor& holder)
    : notice_(notice),
      by_(by),
      holder_(holder),
      name_(notice.name),
      by_name_(by ? by->name : ""),
      holder_name_(holder ? holder->name : "") {}

const schedwhy_notice* KeptNotice::get() {
  const auto place = [](Actor& actor, const std::string& name) {
    if (actor) actor->name = name.c_str();
    return actor ? &*actor : nullptr;
  };
  notice_.size = sizeof notice_;
  notice_.name = name_.c_str();
  notice_.by = place(by_, by_name_);
  notice_.holder = place(holder_, holder_name_);
  return &notice_;
}

void NoticeQueue::push(KeptNotice notice) {
  const std::lock_guard lock(mutex_);
  if (end_) return;
  if (notices_.size() < capacity_ || notice.fields().kind == SCHEDWHY_NOTICE_ENDED) {
    notices_.push_back(std::move(notice));
  } else if (schedwhy_notice& last = notices_.back().fields(); last.kind == SCHEDWHY_NOTICE_DROPPED) {
    ++last.count;
  } else {
    notices_.emplace_back(SCHEDWHY_NOTICE_DROPPED, notice.fields().time_ns, 1);
  }
  announce();
}

void NoticeQueue::end(Error why) {
  const std::lock_guard lock(mutex_);
  if (!end_) end_ = std::move(why);
  announce();
}

void NoticeQueue::abandon() {
  const std::lock_guard lock(mutex_);
  notices_.clear();
  end_ = {{}, kEnded};
  announce();
}

void NoticeQueue::announce() {
  if (std::exchange(announced_, true)) return;
  eventfd_write(ready_.get(), 1);
  changed_.notify_all();
}

Result<KeptNotice> NoticeQueue::pop(Nanos deadline) {
  std::unique_lock lock(mutex_);
  while (!announced_) {
    if (monotonic_now() >= deadline) return Error{"No notice yet.", kTooEarly};
    changed_.wait_until(lock, as_time_point(deadline));
  }
  if (notices_.empty()) return *end_;
  KeptNotice notice = std::move(notices_.front());
  notices_.pop_front();
  announced_ = !notices_.empty() || end_;
  if (eventfd_t count = 0; !announced_) eventfd_read(ready_.get(), &count);
  return notice;
}

}  // namespace schedwhy::api
