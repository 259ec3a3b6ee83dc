#pragma once

#include <functional>

#include "sys/channel.hpp"

namespace schedwhy {

// A forked process that answers our requests, one at a time. Its requests end when this object is destroyed
// or our process exits. Unlike a Channel's messages, these may be long.
class Worker {
 public:
  // A longer message is refused, which bounds the memory that a faulty worker can make us use.
  static constexpr std::size_t kLongestMessage = 512 << 20;
  // The code of the error for a process that has gone without an answer.
  static constexpr int kEnded = ECONNRESET;

  struct Answer {
    std::string bytes = {};
    Descriptor file = {};
  };
  using Work = std::function<Result<Answer>(std::string_view request)>;
  using OnPart = std::function<void(std::string_view)>;

  // The worker's end of the connection.
  class Requests {
   public:
    explicit Requests(const Channel& channel) : channel_(channel) {}

    int fd() const { return channel_.fd(); }
    // Returns false if there are no more requests.
    bool answer_next(const Work& work) const;
    // A Work may call this to send something that the asker can use before the answer is complete.
    void send_part(std::string_view part) const;

   private:
    const Channel& channel_;
  };

  // `job` continues "the process that", for messages.
  static Result<Worker> fork(std::string job, const std::function<void(const Requests&)>& main);
  Worker(Worker&& other) noexcept
      : job_(std::move(other.job_)),
        pid_(std::exchange(other.pid_, 0)),
        channel_(std::move(other.channel_)) {}
  // Waits for the worker to exit.
  ~Worker();

  pid_t pid() const { return pid_; }
  static Error ended(const std::string& job);
  Result<Answer> ask(std::string_view request, const OnPart& on_part = {}) const;

 private:
  Worker(std::string job, Channel::Forked forked)
      : job_(std::move(job)), pid_(forked.pid), channel_(std::move(forked.channel)) {}

  std::string job_;
  pid_t pid_;
  Channel channel_;
};

// Runs `work` once in a worker, where a crash cannot harm us, and returns its bytes.
Result<std::string> in_a_worker(std::string job, const std::function<Result<std::string>()>& work);

}  // namespace schedwhy
