#include "sys/worker.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/strings.hpp"

namespace schedwhy {
namespace {

// The last byte of each piece of a message.
enum Ending : char { kGoesOn, kPart, kWhole, kError };

struct Received {
  Ending ending = kGoesOn;
  Worker::Answer content;
};

bool send_message(const Channel& channel, std::string_view bytes, Ending ending, int file = -1) {
  // A piece and its ending byte must fit in Channel::kLongestMessage.
  constexpr std::size_t kPiece = 64 << 10;
  for (; bytes.size() > kPiece; bytes.remove_prefix(kPiece)) {
    if (!channel.send(std::string(bytes.substr(0, kPiece)) + static_cast<char>(kGoesOn))) return false;
  }
  return channel.send(std::string(bytes) + static_cast<char>(ending), {&file, file >= 0 ? 1U : 0U});
}

std::optional<Received> receive_message(const Channel& channel) {
  Received received;
  std::string& bytes = received.content.bytes;
  while (received.ending == kGoesOn) {
    std::optional<Channel::Message> piece = channel.receive();
    if (!piece || bytes.size() > Worker::kLongestMessage) return std::nullopt;
    received.ending = static_cast<Ending>(piece->bytes.back());
    piece->bytes.pop_back();
    bytes = bytes.empty() ? std::move(piece->bytes) : std::move(bytes) + piece->bytes;
    if (!piece->files.empty()) received.content.file = std::move(piece->files.front());
  }
  return received;
}

}  // namespace

bool Worker::Requests::answer_next(const Work& work) const {
  const std::optional<Received> request = receive_message(channel_);
  if (!request) return false;
  const Result<Answer> answer = work(request->content.bytes);
  if (answer) return send_message(channel_, answer->bytes, kWhole, answer->file.get());
  return send_message(channel_, std::to_string(answer.error().code) + " " + answer.error().message, kError);
}

void Worker::Requests::send_part(std::string_view part) const { send_message(channel_, part, kPart); }

Result<Worker> Worker::fork(std::string job, const std::function<void(const Requests&)>& main) {
  Channel::Forked forked = TRY(Channel::fork("Cannot start the process that " + job,
                                             [&](const Channel& channel) { main(Requests(channel)); }));
  return Worker(std::move(job), std::move(forked));
}

Worker::~Worker() {
  if (pid_ == 0) return;
  // A close would not be enough, because a process that we forked later has a copy of the descriptor.
  shutdown(channel_.fd(), SHUT_RDWR);
  TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
}

Result<Worker::Answer> Worker::ask(std::string_view request, const OnPart& on_part) const {
  const bool sent = send_message(channel_, request, kWhole);
  while (std::optional<Received> received = sent ? receive_message(channel_) : std::nullopt) {
    if (received->ending == kWhole) return std::move(received->content);
    if (received->ending == kError) {
      const auto [code, message] = split_once(received->content.bytes, ' ');
      return Error{std::string(message), parse_number<int>(code).value_or(0)};
    }
    if (on_part) on_part(received->content.bytes);
  }
  return ended(job_);
}

Error Worker::ended(const std::string& job) {
  return {"The process that " + job + " has crashed, or was killed.", kEnded};
}

Result<std::string> in_a_worker(std::string job, const std::function<Result<std::string>()>& work) {
  const Worker worker = TRY(Worker::fork(std::move(job), [&](const Worker::Requests& requests) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_DUMPABLE, 0);
    for (const int number : {SIGABRT, SIGSEGV, SIGBUS, SIGFPE}) std::signal(number, SIG_DFL);
    requests.answer_next([&](std::string_view) -> Result<Worker::Answer> {
      try {
        return Worker::Answer{TRY(work())};
      } catch (const std::bad_alloc&) {
        return Error{"Out of memory. Close other programs, or raise the limit on memory.", ENOMEM};
      }
    });
  }));
  return TRY(worker.ask({})).bytes;
}

}  // namespace schedwhy
