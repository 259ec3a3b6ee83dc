#include "report/recording_advice.hpp"

#include "event/recorder_commands.hpp"

namespace schedwhy {

std::string advise_full_recording(const TraceInfo& info) {
  return info.imported ? "Record with: " + commands_of_recorder(info).scheduler : "Record with sudo";
}

std::string advise_interrupt_events(const TraceInfo& info) {
  return info.imported
             ? "To see which, add these events to the recording: " + commands_of_recorder(info).interrupts
             : "";
}

// Of the other tools, only perf's stacks are read.
std::string advise_wait_stacks(const TraceInfo& info) {
  return "Record them with: " + (info.imported ? commands_of_perf("perf").scheduler + " -g"
                                               : "sudo schedwhy record -g --off-cpu -- COMMAND");
}

std::string advise_larger_buffer(const TraceInfo& info) {
  return info.imported
             ? "If the recorder fell behind, give it a larger buffer: " + commands_of_recorder(info).buffer
             : "Record again with a larger --buffer-size";
}

}  // namespace schedwhy
