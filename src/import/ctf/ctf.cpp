// The Common Trace Format: folders that each hold a file `metadata` and streams of packets.

#include <filesystem>

#include "import/readers.hpp"

#if __has_include(<babeltrace2/babeltrace.h>)
#include <fcntl.h>
#include <fmt/core.h>

#include "import/ctf/ctf_stream.hpp"
#include "store/scratch_file.hpp"
#endif

namespace schedwhy::imports {
namespace {

namespace fs = std::filesystem;

// A session's folder has one for the kernel and some for programs, and all of them again for each rotation.
std::vector<fs::path> trace_folders(const store::InputFile& input) {
  constexpr int kDeepest = 8;
  constexpr int kMostEntries = 100'000;
  if (!input.is_folder()) {
    const std::string_view head = input.head();
    const bool is_part = head.starts_with("/* CTF") || head.starts_with("\x57\x1d\xd1\x75") ||
                         head.starts_with("\x75\xd1\x1d\x57");
    std::error_code ignored;
    if (is_part && input.path() != "-") return {fs::absolute(input.path(), ignored).parent_path()};
    return {};
  }
  std::vector<fs::path> folders;
  std::error_code error;
  fs::recursive_directory_iterator entry(input.path(), fs::directory_options::skip_permission_denied, error);
  for (int count = 0; !error && entry != fs::end(entry) && count < kMostEntries;
       entry.increment(error), ++count) {
    if (entry.depth() == kDeepest) entry.disable_recursion_pending();
    if (entry->path().filename() == "metadata" && entry->is_regular_file(error))
      folders.push_back(entry->path().parent_path());
  }
  std::ranges::sort(folders);
  return folders;
}

#if __has_include(<babeltrace2/babeltrace.h>)

class CtfReader {
 public:
  CtfReader(const Babeltrace& bt, store::InputFile& input, ForeignTrace& trace)
      : bt_(bt), input_(input), trace_(trace) {}

  Result<> read(const fs::path& folder) {
    if (Graph graph = open(folder)) return run(graph);
    const Error refusal{fmt::format("{} cannot be read as CTF: {}", folder.string(), bt_.take_error())};
    // One file that is cut makes the library refuse them all, so it gets a copy without the cut packets.
    const store::ScratchFolder copy;
    if (!copy_sound_parts(folder, copy.path)) return refusal;
    Graph graph = open(copy.path);
    if (!graph) return Error{fmt::format("{} cannot be read as CTF: {}", folder.string(), bt_.take_error())};
    TRY(run(graph));
    trace_.cut_short(0);
    return Ok{};
  }

 private:
  using Graph = std::unique_ptr<bt_graph, std::function<void(bt_graph*)>>;

  Graph open(const fs::path& folder) {
    bt_value* parameters = bt_.value_map_create();
    bt_value* inputs = nullptr;
    Graph graph(bt_.graph_create(0), bt_.graph_put_ref);
    const bool opened = graph && parameters != nullptr &&
                        bt_.value_map_insert_empty_array_entry(parameters, "inputs", &inputs) == 0 &&
                        bt_.value_array_append_string_element(inputs, folder.c_str()) == 0 &&
                        bt_.graph_add_source_component(graph.get(), bt_.ctf_files, "files", parameters,
                                                       BT_LOGGING_LEVEL_NONE, &source_) == 0;
    bt_.value_put_ref(parameters);
    return opened ? std::move(graph) : nullptr;
  }

  Result<> run(const Graph& graph) {
    const std::uint64_t streams = bt_.component_source_get_output_port_count(source_);
    bool sound = true;
    for (std::uint64_t index = 0; sound && index < streams; ++index) {
      const bt_component_sink* sink = nullptr;
      sound = bt_.graph_add_simple_sink_component(graph.get(), std::to_string(index).c_str(), nullptr,
                                                  consume, nullptr, this, &sink) == 0 &&
              bt_.graph_connect_ports(
                  graph.get(), bt_.component_source_borrow_output_port_by_index_const(source_, index),
                  bt_.component_sink_borrow_input_port_by_index_const(sink, 0), nullptr) == 0;
    }
    if (streams == 0 || (sound && bt_.graph_run(graph.get()) == BT_GRAPH_RUN_STATUS_OK)) return Ok{};
    return Error{fmt::format("{} cannot be read as CTF: {}", input_.name(), bt_.take_error())};
  }

  // A whole stream at once, since the order across streams does not matter here.
  static bt_graph_simple_sink_component_consume_func_status consume(bt_message_iterator* iterator,
                                                                    void* data) {
    const CtfReader& reader = *static_cast<CtfReader*>(data);
    const Babeltrace& bt = reader.bt_;
    CtfStream stream(bt, reader.trace_);
    for (;;) {
      bt_message_array_const messages = nullptr;
      std::uint64_t count = 0;
      const bt_message_iterator_next_status status = bt.message_iterator_next(iterator, &messages, &count);
      if (status < 0) {
        reader.trace_.warn("a stream of the trace is damaged: " + bt.take_error());
        stream.break_off();
      }
      if (status != BT_MESSAGE_ITERATOR_NEXT_STATUS_OK)
        return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_END;
      for (const bt_message* message : std::span(messages, static_cast<std::size_t>(count))) {
        stream.take(message);
        bt.message_put_ref(message);
      }
      reader.input_.on_progress(0, std::nullopt);
    }
  }

  bool copy_sound_parts(const fs::path& folder, const fs::path& copy) {
    const store::ScratchFolder alone;
    std::error_code error;
    if (copy.empty() || alone.path.empty()) return false;
    const auto link = [&](const fs::path& file, const fs::path& into) {
      if (!error) fs::create_symlink(fs::absolute(file, error), into / file.filename(), error);
    };
    link(folder / "metadata", copy);
    link(folder / "metadata", alone.path);
    for (fs::directory_iterator entry(folder, error); !error && entry != fs::end(entry);
         entry.increment(error)) {
      const fs::path name = entry->path().filename();
      if (name == "metadata" || !entry->is_regular_file(error)) continue;
      link(entry->path(), alone.path);
      if (open(alone.path)) {
        link(entry->path(), copy);
      } else {
        bt_.take_error();
        if (const std::uint64_t whole = last_packet_start(entry->path());
            whole > 0 && fs::copy_file(entry->path(), copy / name, error)) {
          fs::permissions(copy / name, fs::perms::owner_read | fs::perms::owner_write, error);
          fs::resize_file(copy / name, whole, error);
        }
      }
      if (!error) fs::remove(fs::path(alone.path) / name, error);
    }
    return !error;
  }

  // Every packet starts with the same magic number and id of the trace.
  static std::uint64_t last_packet_start(const fs::path& path) {
    constexpr std::size_t kSignature = 20, kStep = 1 << 20;
    const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    std::string signature, bytes;
    std::uint64_t last = 0;
    if (!read_at(file.get(), 0, kSignature, signature) || signature.size() < kSignature) return 0;
    for (std::uint64_t at = 0; read_at(file.get(), at, kStep + kSignature, bytes) && !bytes.empty();
         at += kStep) {
      if (const std::size_t found = bytes.rfind(signature); found != std::string::npos) last = at + found;
    }
    return last;
  }

  const Babeltrace& bt_;
  store::InputFile& input_;
  ForeignTrace& trace_;
  const bt_component_source* source_ = nullptr;
};

#endif

}  // namespace

bool is_ctf(const store::InputFile& input) { return !trace_folders(input).empty(); }

Result<> read_ctf(store::InputFile& input, ForeignTrace& trace) {
  trace.info.source = "ctf";
  trace.how_to_record = "lttng enable-event --kernel 'sched_*'";
#if __has_include(<babeltrace2/babeltrace.h>)
  const Babeltrace bt = TRY(Babeltrace::load());
  CtfReader reader(bt, input, trace);
  for (const fs::path& folder : trace_folders(input)) TRY(reader.read(folder));
  return Ok{};
#else
  return Error{input.name() +
               " is CTF, which this build cannot read. Install libbabeltrace2-dev and build again."};
#endif
}

}  // namespace schedwhy::imports
