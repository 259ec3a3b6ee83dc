#include "report/sched/script.hpp"

#include "report/sched/forms.hpp"

namespace schedwhy {
namespace {

std::string script_priority(const SchedTask& task) {
  if (task.priority.level == Priority::kUnknown) return std::string(perf_form::kUnseenFigure);
  return std::to_string(task.priority.kernel_priority());
}

// "comm=sh pid=145 prio=120", with `prefix` before each key.
std::string script_task(std::string_view prefix, const SchedTask& task, CpuId cpu) {
  return fmt::format("{0}comm={1} {0}pid={2} {0}prio={3}", prefix, perf_form::name_on(task, cpu),
                     perf_form::tid(task), script_priority(task));
}

// The kernel's name for the event, and its fields.
std::pair<std::string_view, std::string> as_tracepoint(const SchedEvent& row) {
  using perf_form::name, perf_form::tid;
  const Event& event = row.event;
  const std::string subject =
      script_task(row.is(EventKind::context_switch) ? "next_" : "", row.subject, event.cpu);
  const auto woken = [&] { return fmt::format("{} target_cpu={:03}", subject, as_wake(event).target_cpu); };
  switch (event.kind) {
    case EventKind::context_switch:
      return {"sched:sched_switch",
              fmt::format("{} prev_state={} ==> {}", script_task("prev_", row.current, event.cpu),
                          perf_form::state_on_leaving(event), subject)};
    case EventKind::waking: return {"sched:sched_waking", woken()};
    case EventKind::wakeup: return {"sched:sched_wakeup", woken()};
    case EventKind::wake_new: return {"sched:sched_wakeup_new", woken()};
    case EventKind::migrate:
      return {"sched:sched_migrate_task", fmt::format("{} orig_cpu={} dest_cpu={}", subject,
                                                      as_migration(event).from, as_migration(event).to)};
    case EventKind::fork:
      return {"sched:sched_process_fork",
              fmt::format("comm={} pid={} child_comm={} child_pid={}", name(row.current), tid(row.current),
                          name(row.subject), tid(row.subject))};
    case EventKind::exec: {
      const std::string path = printable(row.path.empty() ? perf_form::kUnseenFigure : row.path);
      return {"sched:sched_process_exec", fmt::format("filename={} pid={} old_pid={}", path, tid(row.subject),
                                                      perf_form::id_or_unknown(row.former_tid))};
    }
    default: return {"sched:sched_process_exit", subject};
  }
}

class ScriptLines {
 public:
  ScriptLines(Output& out, const TraceOutline& trace, const ScriptLayout& layout)
      : out_(out), trace_(trace), layout_(layout), fields_(layout.fields) {}

  void write(const SchedEvent& row) {
    if (row.is(EventKind::sample)) return write_sample(row);
    write_start(row, true);
    const auto [name, text] = as_tracepoint(row);
    // This is the width of the longest name in a file of `perf sched record`.
    if (fields_.event) out_ << fmt::format("{:>24}: ", name);
    out_.line(fields_.trace ? text : "");
  }

 private:
  void write_start(const SchedEvent& row, bool pads_name) {
    using perf_form::pid, perf_form::tid;
    const SchedTask& task = row.current;
    const Nanos time = row.event.time;
    if (fields_.comm) out_ << fmt::format("{:>{}} ", perf_form::name(task), pads_name ? 16 : 1);
    if (fields_.pid && fields_.tid) {
      out_ << fmt::format("{:5}/{:<5} ", pid(task), tid(task));
    } else if (fields_.pid || fields_.tid) {
      out_ << fmt::format("{:5} ", fields_.pid ? pid(task) : tid(task));
    }
    if (fields_.cpu && has_known_core(row.event, trace_.info.sees))
      out_ << fmt::format("[{:03}] ", row.event.cpu);
    if (!fields_.time) return;
    out_ << (layout_.nanoseconds ? fmt::format("{:5}.{:09}: ", time / kSecond, time % kSecond)
                                 : fmt::format("{:>12}: ", perf_form::seconds(time)));
  }

  void write_sample(const SchedEvent& row) {
    const SamplePayload sample = as_sample(row.event);
    const StackTable& stacks = *trace_.stacks;
    const bool with_stack = fields_.ip && !layout_.hide_stacks;
    write_start(row, !with_stack);
    if (fields_.period && !sample.leaves_core) out_ << fmt::format("{:10} ", sample.weight);
    if (fields_.event)
      out_ << (sample.leaves_core ? "off-cpu" : printable(trace_.info.sampling.event)) << ": ";
    if (!with_stack) return out_.line(fields_.ip ? " " + frame_at(stacks.nodes[sample.stack].location) : "");
    out_.end_line();
    for (StackId at = sample.stack; at != kNoStack; at = stacks.nodes[at].caller)
      out_.line("\t" + frame_at(stacks.nodes[at].location));
    out_.line();
  }

  std::string frame_at(LocationId id) const {
    const StackTable& stacks = *trace_.stacks;
    const auto text = [&stacks](TextId text_id) {
      return stacks.texts[text_id].empty() ? "[unknown]" : printable(stacks.texts[text_id]);
    };
    const StackTable::Location& location = stacks.locations[id];
    const std::vector<StackTable::Frame>& frames = stacks.frames_of(id);
    std::string line = fmt::format("{:16x}", location.offset);
    if (fields_.sym) line += " " + text(frames.empty() ? 0 : frames.back().function);
    if (fields_.dso) line += " (" + text(stacks.modules[location.module].path) + ")";
    return line;
  }

  Output& out_;
  const TraceOutline& trace_;
  ScriptLayout layout_;
  ScriptFields fields_;
};

}  // namespace

Result<ScriptFields> ScriptFields::parse(const std::vector<std::string>& names) {
  using Field = std::pair<std::string_view, bool ScriptFields::*>;
  using S = ScriptFields;
  constexpr Field kFields[] = {{"comm", &S::comm},   {"pid", &S::pid},     {"tid", &S::tid},
                               {"cpu", &S::cpu},     {"time", &S::time},   {"period", &S::period},
                               {"event", &S::event}, {"trace", &S::trace}, {"ip", &S::ip},
                               {"sym", &S::sym},     {"dso", &S::dso}};
  const auto is_change = [](const std::string& name) {
    return name.starts_with('+') || name.starts_with('-');
  };
  ScriptFields fields;
  if (!std::ranges::all_of(names, is_change)) {
    if (std::ranges::any_of(names, is_change)) return Error{"Put + or - before every field, or before none."};
    for (const Field& field : kFields) fields.*field.second = false;
  }
  for (const std::string& name : names) {
    const Field* field =
        std::ranges::find(kFields, std::string_view(name).substr(is_change(name) ? 1 : 0), &Field::first);
    if (field == std::end(kFields)) {
      return Error{"There is no field '" + name +
                   "'. The fields are comm, pid, tid, cpu, time, period, event, trace, ip, sym and dso."};
    }
    fields.*field->second = !name.starts_with('-');
  }
  return fields;
}

Result<> write_script(Output& out, const store::TraceFile& file, const Selection& selection,
                      const std::vector<std::string>& names, const ScriptLayout& layout) {
  ScriptLines lines(out, file.outline(), layout);
  return for_each_script_event(file, selection, names, [&](const SchedEvent& row) {
    lines.write(row);
    return !out.failed();
  });
}

}  // namespace schedwhy
