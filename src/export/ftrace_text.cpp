// Writes the text format of tracefs's `trace` file, with times in nanoseconds.

#include <fmt/format.h>

#include "event/names.hpp"
#include "export/kernel_events.hpp"
#include "render/escape.hpp"

namespace schedwhy::exports {
namespace {

class FtraceText final : public KernelEventSink {
 public:
  explicit FtraceText(Output& out) : out_(out) {}

  void take(Nanos time, std::span<const KernelEvent> events) override {
    for (const KernelEvent& event : events) {
      line_.clear();
      add_head(time, event);
      add_fields(event);
      out_.line(line_);
    }
  }

  void lose(CpuId cpu, std::optional<std::uint32_t> count) override {
    out_.line(fmt::format("CPU:{} [LOST {}EVENTS]", cpu, count ? fmt::format("{} ", *count) : ""));
  }

 private:
  void add_head(Nanos time, const KernelEvent& event) {
    const KernelTask& task = event.current;
    std::string name = task.tid == 0 ? "<idle>" : task.name.empty() ? "<...>" : printable(task.name);
    // Parsers find the timestamp by the line's first ": ", so a name must not contain one.
    for (std::size_t at = 0; (at = name.find(": ", at)) != std::string::npos;) name[++at] = '_';
    fmt::format_to(std::back_inserter(line_), "{:>16}-{:<7} ({:>7}) [{:03}] d.{}. {:5}.{:09}: ", name,
                   task.tid, task.pid != 0 ? std::to_string(task.pid) : "-------", event.cpu,
                   event.flags == 0      ? '.'
                   : event.flags == 0x10 ? 's'
                                         : 'h',
                   time / kSecond, time % kSecond);
  }

  void add_fields(const KernelEvent& event) {
    using Shape = KernelEventType::Shape;
    if (event.kind == KernelKind::print) {
      const std::string_view text = std::get<std::string>(event.values[1]);
      line_.append("tracing_mark_write: ").append(printable(text.substr(0, text.size() - 1)));
      return;
    }
    line_.append(event.type().name).append(":");
    for (std::size_t at = 0; at < event.values.size(); ++at) {
      const KernelEventType::Field& field = event.type().fields[at];
      line_.append(" ").append(field.name == "io_wait" ? "iowait" : field.name).append("=");
      if (const auto* text = std::get_if<std::string>(&event.values[at])) {
        line_ += printable(*text);
        continue;
      }
      const std::int64_t number = std::get<std::int64_t>(event.values[at]);
      line_ += field.shape == Shape::state   ? fmt::format("{} ==>", state_letter(number))
               : field.shape == Shape::flags ? fmt::format("{:x}", number)
               : field.name == "target_cpu"  ? fmt::format("{:03}", number)
               : field.name == "ret"         ? "handled"
               : field.name == "vec"
                   ? fmt::format("{} [action={}]", number, softirq_name(static_cast<std::uint32_t>(number)))
                   : std::to_string(number);
    }
  }

  Output& out_;
  std::string line_;
};

}  // namespace

Result<> write_ftrace(const Request& request, Output& out) {
  out.line("# tracer: nop");
  out.line("#");
  out.line("#           TASK-PID       TGID    CPU#  ||||    TIMESTAMP      FUNCTION");
  FtraceText text(out);
  return convert_to_kernel_events(request, text, out);
}

}  // namespace schedwhy::exports
