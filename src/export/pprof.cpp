// Writes a pprof profile. The field numbers come from pprof's profile.proto.
#include <fmt/core.h>
#include <protozero/pbf_writer.hpp>

#include <unordered_set>

#include "export/formats.hpp"
#include "store/compression.hpp"

namespace schedwhy::exports {
namespace {

using protozero::pbf_writer;

class PprofWriter {
 public:
  explicit PprofWriter(const Request& request) : request_(request), stacks_(*request.trace().stacks) {
    text("");
  }

  std::string write(const Profile& profile) {
    const TraceOutline& trace = request_.trace();
    const bool on_cpu = profile.kind == ProfileKind::on_cpu;
    const std::string measure = !on_cpu               ? std::string(name_of(profile.kind))
                                : profile.weighs_time ? "cpu"
                                                      : trace.info.sampling.event;
    add_pair(1, text("samples"), text("count"));
    add_pair(1, text(measure), text(profile.weighs_time ? "nanoseconds" : "count"));
    for (const Profile::Entry& entry : profile.entries) add_sample(profile, entry);
    const TimeRange window = request_.selection.window;
    if (trace.info.wall_clock_start != 0)
      root_.add_int64(9, trace.info.wall_clock_start + window.start - trace.range.start);
    root_.add_int64(10, window.length());
    return std::move(bytes_);
  }

 private:
  // These functions return an id, and write the item into the profile on first use. So none may be called
  // while another message is open.
  std::int64_t text(const std::string& value) {
    const auto [place, is_new] = texts_.try_emplace(value, texts_.size());
    if (is_new) root_.add_string(6, value);
    return place->second;
  }

  void add_pair(int field, std::int64_t first, std::int64_t second) {
    pbf_writer pair(root_, field);
    pair.add_int64(1, first);
    pair.add_int64(2, second);
  }

  std::uint64_t function(const std::string& name, const std::string& file) {
    const std::pair key(text(name), text(file));
    const auto [place, is_new] = functions_.try_emplace(key, functions_.size() + 1);
    if (is_new) {
      pbf_writer message(root_, 5);
      message.add_uint64(1, place->second);
      message.add_int64(2, key.first);
      message.add_int64(4, key.second);
    }
    return place->second;
  }

  std::uint64_t mapping(ModuleId id) {
    if (id == 0 || !mappings_.insert(id).second) return id;
    const std::int64_t path = text(stacks_.texts[stacks_.modules[id].path]);
    const std::int64_t build_id = text(stacks_.texts[stacks_.modules[id].build_id]);
    pbf_writer message(root_, 3);
    message.add_uint64(1, id);
    message.add_uint64(3, UINT64_MAX);
    message.add_int64(5, path);
    message.add_int64(6, build_id);
    // These flags say that functions, files, lines and inlined frames are resolved, so pprof does not look
    // for the binary.
    for (const int has : {7, 8, 9, 10}) message.add_bool(has, true);
    return id;
  }

  void add_location(std::uint64_t id, StackTable::Location place,
                    const std::vector<std::pair<std::uint64_t, std::uint32_t>>& lines) {
    const std::uint64_t module = mapping(place.module);
    pbf_writer message(root_, 4);
    message.add_uint64(1, id);
    message.add_uint64(2, module);
    message.add_uint64(3, place.offset);
    for (const auto& [function, number] : lines) {
      pbf_writer line(message, 4);
      line.add_uint64(1, function);
      line.add_int64(2, number);
    }
  }

  std::uint64_t location(LocationId id) {
    if (!locations_.insert(id + 1).second) return id + 1;
    std::span frames = stacks_.frames_of(id);
    if (!request_.functions.inlined && !frames.empty()) frames = frames.last(1);
    std::vector<std::pair<std::uint64_t, std::uint32_t>> lines;
    for (const StackTable::Frame& frame : frames)
      lines.emplace_back(function(stacks_.texts[frame.function], stacks_.texts[frame.file]), frame.line);
    if (lines.empty()) lines.emplace_back(function(name_without_symbol(stacks_, id), ""), 0);
    add_location(id + 1, stacks_.locations[id], lines);
    return id + 1;
  }

  std::uint64_t own_frame(ProfileState state) {
    const std::uint64_t id = stacks_.locations.size() + 1 + static_cast<std::uint64_t>(state);
    const std::string name(state == ProfileState::on_core ? "[no stack]" : frame_name_of(state));
    if (locations_.insert(id).second) add_location(id, {}, {{function(name, ""), 0}});
    return id;
  }

  void add_sample(const Profile& profile, const Profile::Entry& entry) {
    std::vector<std::uint64_t> frames;
    if (entry.state != ProfileState::on_core || entry.stack == kNoStack)
      frames.push_back(own_frame(entry.state));
    for (StackId node = entry.stack; node != kNoStack; node = stacks_.nodes[node].caller)
      frames.push_back(location(stacks_.nodes[node].location));
    const ThreadInfo& thread = request_.trace().threads[entry.thread];
    const std::pair<std::int64_t, std::int64_t> labels[] = {
        {text("thread"), text(command_of(request_.trace(), profile, entry))},
        {text("pid"), text(std::to_string(thread.pid))},
        {text("tid"), text(std::to_string(thread.tid))}};
    pbf_writer sample(root_, 2);
    sample.add_packed_uint64(1, frames.begin(), frames.end());
    const std::array values{entry.samples, entry.weight};
    sample.add_packed_int64(2, values.begin(), values.end());
    for (const auto& [key, value] : labels) {
      pbf_writer label(sample, 3);
      label.add_int64(1, key);
      label.add_int64(2, value);
    }
  }

  const Request& request_;
  const StackTable& stacks_;
  std::string bytes_;
  pbf_writer root_{bytes_};
  std::unordered_map<std::string, std::int64_t> texts_;
  std::map<std::pair<std::int64_t, std::int64_t>, std::uint64_t> functions_;
  std::unordered_set<std::uint64_t> mappings_;
  std::unordered_set<std::uint64_t> locations_;
};

}  // namespace

Result<> write_pprof(const Request& request, Output& out) {
  const Profile profile = TRY(profile_file(request.file, request.selection, request.profile));
  const std::optional<std::string> packed = store::gzip(PprofWriter(request).write(profile), 6);
  if (!packed) return Error{"The profile is too large for pprof. Narrow it with --pid, --from and --to."};
  out.write(*packed);
  return Ok{};
}

}  // namespace schedwhy::exports
