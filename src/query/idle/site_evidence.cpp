#include "query/idle/site_evidence.hpp"

#include "analysis/profile/own_code.hpp"
#include "event/python_frames.hpp"
#include "query/stalls/runtimes.hpp"

namespace schedwhy {
namespace {

WaitRole role_by_object(std::string_view call, ObjectKind object) {
  if (is_never_idle(object)) return WaitRole::held;
  const bool sends = call.starts_with("write") || call.starts_with("send") || call == "connect";
  if ((sends && (object == ObjectKind::pipe || object == ObjectKind::socket)) || call == "fsync" ||
      call == "fdatasync")
    return WaitRole::in_job;
  const bool is_idle = call == "pause" || call.starts_with("accept") || call == "rt_sigsuspend" ||
                       call.starts_with("rt_sigtimedwait");
  return is_idle ? WaitRole::idle : WaitRole::unknown;
}

}  // namespace

WaitRole role_by_call(WaitCall call) {
  using enum WaitCall;
  if (call == signal) return WaitRole::idle;
  return call == sync || call == write || call == send ? WaitRole::in_job : WaitRole::unknown;
}

const SiteEvidenceTable::Code& SiteEvidenceTable::code_at(LocationId location) {
  const auto [entry, is_new] = code_.try_emplace(location);
  Code& code = entry->second;
  if (!is_new) return code;
  const StackTable& table = *trace_.stacks;
  const StackTable::Module& module = table.modules[table.locations[location].module];
  const std::string_view path = table.texts[module.path];
  const std::string_view name = path.substr(path.rfind('/') + 1);
  code.is_kernel = module.kernel;
  code.is_python = name == kPythonModule;
  bool has_name = false;
  for (const StackTable::Frame& frame : table.frames_of(location)) {
    if (frame.function == 0) continue;
    has_name = true;
    code.function = frame.function;
    code.is_own |= is_own_code(table.texts[frame.function], name, table.texts[frame.file]);
    code.stops_the_world |= waits_for_stopped_world(table.texts[frame.function]);
  }
  if (!has_name) code.is_own = path.starts_with('/') && is_own_code({}, name);
  return code;
}

const SiteEvidence& SiteEvidenceTable::of(SiteId id) {
  const auto [entry, is_new] = sites_.try_emplace(id);
  SiteEvidence& evidence = entry->second;
  if (!is_new || !trace_.stacks) return evidence;
  const StackTable& table = *trace_.stacks;
  const Site& site = table.site(id);
  evidence.call = site.call;
  evidence.cut_short = site.cut_short;
  evidence.place =
      places_.try_emplace({site.stack, site.call, site.object.kind}, places_.size() + 1).first->second;
  evidence.role =
      is_idle_in_go(trace_, id) ? WaitRole::idle : role_by_object(table.texts[site.call], site.object.kind);
  if (waits_for_room(trace_, site)) evidence.role = WaitRole::in_job;
  for (StackId node = site.stack; node != kNoStack; node = table.nodes[node].caller) {
    const Code& code = code_at(table.nodes[node].location);
    if (code.is_kernel) continue;
    ++evidence.depth;
    if (code.is_own && evidence.own_depth == 0) evidence.own_function = code.function;
    evidence.own_depth += code.is_own ? 1 : 0;
    evidence.has_python |= code.is_python;
    if (code.stops_the_world) evidence.role = WaitRole::held;
  }
  return evidence;
}

}  // namespace schedwhy
