#include "sampling/python/reader.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "sampling/python/reader_process.hpp"
#include "sys/helper_list.hpp"

namespace schedwhy::sampling::python {
namespace {

// No answer takes this long, unless a program has its memory in a file that is never read in.
constexpr Nanos kAnswerTimeout = 5 * kSecond;

bool channel_is_readable_by(const Channel& channel, Nanos deadline) {
  const Nanos left = std::max<Nanos>(deadline - monotonic_now(), 0);
  const timespec timeout{static_cast<time_t>(left / kSecond), static_cast<long>(left % kSecond)};
  pollfd readable{channel.fd(), POLLIN, 0};
  const Waiting waiting;
  return TEMP_FAILURE_RETRY(ppoll(&readable, 1, &timeout, nullptr)) > 0;
}

}  // namespace

Result<std::shared_ptr<Reader>> Reader::start() {
  auto [pid, channel] =
      TRY(Channel::fork("Cannot start the process that reads Python's stacks", answer_questions));
  list_helper({pid});
  return std::make_shared<Reader>(pid, std::move(channel));
}

bool Reader::ask(const Question& question, OnAnswer on_answer, std::span<const int> files) {
  if (pid_ == 0) return false;
  if (!channel_.send(encode(question), files, MSG_DONTWAIT)) {
    if (errno == EPIPE || errno == ECONNRESET) give_up();
    return false;
  }
  if (asked_.empty()) hung_at_ = monotonic_now() + kAnswerTimeout;
  asked_.push_back(std::move(on_answer));
  return true;
}

bool Reader::wait() {
  const Nanos start = monotonic_now();
  receive_until(start + patience_);
  patience_ = std::max<Nanos>(patience_ - (monotonic_now() - start), 0);
  return asked_.empty();
}

void Reader::receive_until(Nanos deadline) {
  while (!asked_.empty()) {
    if (!channel_is_readable_by(channel_, std::min(deadline, hung_at_)) && monotonic_now() < hung_at_) return;
    const std::optional<Channel::Message> message = channel_.receive(0);
    if (!message) return give_up();
    hung_at_ = monotonic_now() + kAnswerTimeout;
    const OnAnswer on_answer = std::move(asked_.front());
    asked_.pop_front();
    if (on_answer) on_answer(decode_answer(message->bytes));
  }
}

void Reader::give_up() {
  // A process that is stuck in the kernel may be slow to die.
  stop(WNOHANG);
  warning_ =
      "The process that reads Python's memory ended or hung, so later stacks have no Python functions.";
  for (const OnAnswer& on_answer : std::exchange(asked_, {})) {
    if (on_answer) on_answer({});
  }
}

void Reader::stop(int wait_options) {
  channel_.close();
  unlist_helper(pid_);
  if (const pid_t pid = std::exchange(pid_, 0); pid != 0 && kill(pid, SIGKILL) == 0)
    waitpid(pid, nullptr, wait_options);
}

}  // namespace schedwhy::sampling::python
