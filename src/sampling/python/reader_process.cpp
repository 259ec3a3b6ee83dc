#include "sampling/python/reader_process.hpp"

#include <elf.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "sampling/python/interpreter.hpp"
#include "symbols/elf_symbols.hpp"
#include "sys/privileges.hpp"
#include "sys/short_steps.hpp"

namespace schedwhy::sampling::python {
namespace {

// What the file of an interpreter says about it.
struct Build {
  Layout layout;
  Address runtime = 0;  // as linked
  std::uint64_t eval_start = 0;
  std::uint64_t eval_end = 0;
};

std::optional<Build> read_build(const ElfFile& file) {
  const std::optional<VariablePlace> runtime = find_variable(file, "_PyRuntime");
  const std::optional<VariablePlace> variable = find_variable(file, "Py_Version");
  const std::optional<std::uint64_t> offset =
      variable ? file.offset_of(variable->address, PF_R) : std::nullopt;
  std::uint32_t version = 0;
  if (!runtime || !offset || pread(file.fd(), &version, sizeof version, static_cast<off_t>(*offset)) <= 0)
    return std::nullopt;
  const auto [machine, word_size] = file.abi();
  const std::optional<Layout> layout = layout_of(version, word_size);
  const bool is_known = word_size == 8 ? machine == EM_X86_64 || machine == EM_AARCH64 : machine == EM_ARM;
  if (!layout || !is_known) return std::nullopt;
  Build build{*layout, runtime->address};
  bool is_debug_build = false;
  for_each_symbol(file, SymbolKind::function, [&](const ElfSymbol& symbol) {
    const std::string_view name = symbol.name();
    if (name == "_PyEval_EvalFrameDefault") {
      build.eval_start = file.offset_of(symbol.address, PF_X).value_or(0);
      build.eval_end = build.eval_start + symbol.size;
    }
    is_debug_build = name == "_Py_NegativeRefcount";
    return !is_debug_build;
  });
  return is_debug_build ? std::nullopt : std::optional(build);
}

class OpenProcess {
 public:
  OpenProcess(Descriptor memory, const Build& build, std::uint64_t bias)
      : memory_(std::move(memory)),
        build_(build),
        runtime_(build.runtime + bias),
        interpreter_(std::bind_front(&OpenProcess::read, this), build.layout, runtime_) {}
  OpenProcess(const OpenProcess&) = delete;

  Answer answer(const Question& question) {
    const Nanos start = monotonic_now();
    Answer answer = interpreter_.answer(question, start);
    answer.took = monotonic_now() - start;
    answer.eval_start = build_.eval_start;
    answer.eval_end = build_.eval_end;
    // After an exit or an exec the file is empty, whereas a bad address is an error.
    char byte = 0;
    if (pread(memory_.get(), &byte, 1, static_cast<off_t>(runtime_)) == 0) answer.status = Status::gone;
    return answer;
  }

 private:
  bool read(Address address, std::span<char> into) const {
    return pread(memory_.get(), into.data(), into.size(), static_cast<off_t>(address)) == std::ssize(into);
  }

  Descriptor memory_;
  Build build_;
  Address runtime_;
  Interpreter interpreter_;
};

bool prepare_process() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) std::signal(number, SIG_IGN);
  prctl(PR_SET_NAME, "schedwhy-python");
  // Other processes of the same user must not get at the memory that this one has open.
  return drop_privileges(std::nullopt) && prctl(PR_SET_DUMPABLE, 0) == 0;
}

}  // namespace

void answer_questions(const Channel& channel) {
  if (!prepare_process()) return;
  const ShortSteps steps;
  std::map<std::uint64_t, OpenProcess> processes;
  while (std::optional<Channel::Message> message = channel.receive()) {
    const Question question = decode_question(message->bytes);
    if (question.kind == Question::Kind::close) processes.erase(question.process);
    if (question.kind == Question::Kind::open && message->files.size() == 2) {
      const Result<ElfFile> file = ElfFile::adopt(std::move(message->files[1]), "python", "");
      if (const std::optional<Build> build = file ? read_build(*file) : std::nullopt)
        processes.try_emplace(question.process, std::move(message->files[0]), *build, question.bias);
    }
    const auto process = processes.find(question.process);
    const Answer answer =
        process != processes.end() ? process->second.answer(question) : Answer{Status::unsupported};
    if (!channel.send(encode(answer)) && !channel.send(encode(Answer()))) return;
  }
}

}  // namespace schedwhy::sampling::python
