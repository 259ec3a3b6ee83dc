#include "sampling/code_reader.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "sampling/code_messages.hpp"
#include "symbols/elf_file.hpp"
#include "sys/helper_list.hpp"
#include "sys/privileges.hpp"
#include "unwind/perf_map_file.hpp"

namespace schedwhy::sampling {
namespace {

using unwind::Code;

// After this long without an answer, the reading process counts as hung. Symbols get longer, because the
// first request for them indexes the debug information.
constexpr Nanos kRuleTimeout = 20 * kSecond;
constexpr Nanos kSymbolTimeout = 300 * kSecond;

struct Question {
  enum class Kind : std::uint32_t { open, open_jit, update_jit, close, rule, frames } kind;
  std::uint32_t file = 0;
  std::uint64_t offset = 0;
  // The address of a Machine. That is static data, which a forked process has at the same address.
  std::uint64_t machine = 0;

  std::string_view bytes() const { return {reinterpret_cast<const char*>(this), sizeof *this}; }
};

std::unique_ptr<Code> code_of_files(std::vector<Descriptor> files, const std::string& path) {
  const auto adopt = [&](std::size_t index) -> std::optional<ElfFile> {
    if (index >= files.size()) return std::nullopt;
    Result<ElfFile> file = ElfFile::adopt(std::move(files[index]), path, "");
    return file ? std::optional(std::move(*file)) : std::nullopt;
  };
  std::optional<ElfFile> file = adopt(0);
  return file ? unwind::code_of_file(std::move(*file), adopt(1)) : std::make_unique<Code>();
}

// Returns false for a question that needs an answer. None of the others takes long.
bool take_notice(const Question& question, Channel::Message& message,
                 std::vector<std::unique_ptr<Code>>& codes) {
  switch (question.kind) {
    case Question::Kind::open:
      codes.push_back(code_of_files(std::move(message.files), message.bytes.substr(sizeof question)));
      return true;
    case Question::Kind::open_jit: codes.push_back(std::make_unique<unwind::PerfMapCode>()); return true;
    case Question::Kind::update_jit:
      if (auto* jit = dynamic_cast<unwind::PerfMapCode*>(codes.at(question.file).get());
          jit != nullptr && !message.files.empty())
        jit->update(std::move(message.files.front()));
      return true;
    case Question::Kind::close: codes.at(question.file) = std::make_unique<Code>(); return true;
    default: return false;
  }
}

[[noreturn]] void answer_questions(const Channel& channel) {
  // A signal from the terminal must not end this process, since the names are read after the capture.
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) std::signal(number, SIG_IGN);
  prctl(PR_SET_NAME, "schedwhy-elf");
  if (!drop_privileges(std::nullopt)) _exit(1);
  const ShortSteps steps;
  std::vector<std::unique_ptr<Code>> codes;
  while (std::optional<Channel::Message> message = channel.receive()) {
    Question question{};
    std::memcpy(&question, message->bytes.data(), std::min(message->bytes.size(), sizeof question));
    if (take_notice(question, *message, codes)) continue;
    std::string answer;
    if (question.kind == Question::Kind::rule) {
      answer =
          encode(codes.at(question.file)
                     ->rule_at(question.offset, *reinterpret_cast<const unwind::Machine*>(question.machine)));
    } else {
      answer = encode(codes.at(question.file)->frames_at(question.offset));
    }
    if (!channel.send(answer) && !channel.send("too long")) break;
  }
  _exit(0);
}

}  // namespace

class CodeReader::RemoteCode final : public Code {
 public:
  RemoteCode(CodeReader& reader, std::uint32_t file, std::string path)
      : reader_(reader), file_(file), path_(std::move(path)) {}

  Rule rule_at(std::uint64_t offset, const unwind::Machine& machine) override {
    const Question question{Question::Kind::rule, file_, offset, reinterpret_cast<std::uintptr_t>(&machine)};
    return decode_rule(ask(question, kRuleTimeout));
  }

  std::vector<unwind::SourceFrame> frames_at(std::uint64_t offset) override {
    const Question question{Question::Kind::frames, file_, offset};
    return decode_frames(ask(question, kSymbolTimeout));
  }

  bool is_late() const override { return is_late_; }

 private:
  std::string ask(const Question& question, Nanos patience) {
    std::optional<std::string> answer = reader_.ask(question.bytes(), patience, path_);
    is_late_ = !answer;
    return std::move(answer).value_or("");
  }

  CodeReader& reader_;
  std::uint32_t file_;
  std::string path_;
  bool is_late_ = false;
};

class CodeReader::RemoteJit final : public Jit {
 public:
  RemoteJit(CodeReader& reader, std::uint32_t file, std::uint32_t pid)
      : reader_(reader),
        file_(file),
        names_(reader, file, "the perf map of process " + std::to_string(pid)),
        map_(std::in_place, pid) {
    counts_in_addresses = true;
  }

  std::vector<unwind::SourceFrame> frames_at(std::uint64_t address) override {
    // While an answer is late, a map that keeps growing must not pile up descriptors.
    if (const Descriptor map = map_ && !is_late() ? map_->open_if_changed() : Descriptor(); map) {
      const int fd = map.get();
      reader_.tell(Question{Question::Kind::update_jit, file_}.bytes(), {&fd, 1});
    }
    return names_.frames_at(address);
  }

  bool is_late() const override { return names_.is_late(); }
  void attach(std::uint32_t pid) override { map_.emplace(pid); }

  void release() override {
    map_.reset();
    reader_.tell(Question{Question::Kind::close, file_}.bytes(), {});
  }

 private:
  CodeReader& reader_;
  std::uint32_t file_;
  RemoteCode names_;
  std::optional<unwind::PerfMapFile> map_;
};

Result<std::shared_ptr<CodeReader>> CodeReader::start() {
  auto [pid, channel] = TRY(Channel::fork("Cannot start the process that reads symbols", answer_questions));
  list_helper({pid});
  return std::make_shared<CodeReader>(pid, std::move(channel));
}

std::unique_ptr<Code> CodeReader::code_of(const ElfFile& file) {
  const std::optional<ElfFile> debug_file = find_debug_file(file);
  std::vector<int> files{file.fd()};
  if (debug_file) files.push_back(debug_file->fd());
  tell(std::string(Question{Question::Kind::open}.bytes()) + file.path(), files);
  return std::make_unique<RemoteCode>(*this, file_count_++, file.path());
}

std::unique_ptr<CodeReader::Jit> CodeReader::code_of_jit(std::uint32_t pid) {
  tell(Question{Question::Kind::open_jit}.bytes(), {});
  return std::make_unique<RemoteJit>(*this, file_count_++, pid);
}

void CodeReader::tell(std::string_view question, std::span<const int> files) {
  if (pid_ == 0 || (unsent_.empty() && channel_.send(question, files, MSG_DONTWAIT))) return;
  Unsent& unsent = unsent_.emplace_back(Unsent{std::string(question), {}});
  for (const int file : files) {
    if (Descriptor copy(fcntl(file, F_DUPFD_CLOEXEC, 0)); copy) unsent.files.push_back(std::move(copy));
  }
}

// Returns false if the deadline came first.
bool CodeReader::await_answer() {
  const Nanos until = std::min(deadline_, asked_->hung_at);
  const Nanos left = std::max<Nanos>(until - monotonic_now(), 0);
  const timespec timeout{static_cast<time_t>(left / kSecond), static_cast<long>(left % kSecond)};
  pollfd readable{channel_.fd(), POLLIN, 0};
  const Waiting waiting;
  const bool ready = TEMP_FAILURE_RETRY(ppoll(&readable, 1, &timeout, nullptr)) > 0;
  if (!ready && until < asked_->hung_at) return false;
  const Asked asked = *std::exchange(asked_, std::nullopt);
  if (std::optional<Channel::Message> answer = channel_.receive(0)) {
    answers_[asked.question] = std::move(answer->bytes);
  } else {
    give_up(asked.path);
  }
  return true;
}

std::optional<std::string> CodeReader::ask(std::string_view question, Nanos patience,
                                           const std::string& path) {
  for (const std::string key(question); pid_ != 0;) {
    if (auto answer = answers_.extract(key)) return std::move(answer.mapped());
    if (asked_) {
      if (!await_answer()) return std::nullopt;
      continue;
    }
    if (monotonic_now() >= deadline_) return std::nullopt;
    // The process has nothing slow to do now, so these do not block for long.
    for (; !unsent_.empty(); unsent_.pop_front()) {
      std::vector<int> files;
      for (const Descriptor& file : unsent_.front().files) files.push_back(file.get());
      channel_.send(unsent_.front().question, files);
    }
    if (!channel_.send(question)) give_up(path);
    asked_ = {key, path, monotonic_now() + patience};
  }
  return "";
}

void CodeReader::give_up(const std::string& path) {
  stop();
  warning_ = "The process that reads symbols ended or hung at " + path +
             ", so stacks may be cut short, and functions show as file plus offset.";
}

void CodeReader::stop() {
  channel_.close();
  unlist_helper(pid_);
  if (const pid_t pid = std::exchange(pid_, 0); pid != 0 && kill(pid, SIGKILL) == 0) waitpid(pid, nullptr, 0);
}

}  // namespace schedwhy::sampling
