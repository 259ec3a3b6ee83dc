// The Common Trace Format: folders that each hold a file `metadata` and streams of packets.

#include <fmt/core.h>

#include "base/quantities.hpp"
#include "import/ctf/ctf_folders.hpp"
#include "import/readers.hpp"

#if __has_include(<babeltrace2/babeltrace.h>)
#include <fcntl.h>

#include "import/ctf/ctf_stream.hpp"
#include "import/ctf/library_guard.hpp"
#include "store/scratch_file.hpp"
#endif

namespace schedwhy::imports {
namespace {

namespace fs = std::filesystem;

#if __has_include(<babeltrace2/babeltrace.h>)

// Before its first event, the library parses the metadata and indexes the streams by their packets. The
// metadata of all the kernel's events takes well under a second, and these figures leave room for a small
// board.
std::uint32_t seconds_to_open(const CtfOutline& outline) {
  constexpr std::uint64_t kSecondsForMetadata = 5;
  constexpr std::uint64_t kBytesPerSecond = 50 << 20;
  return static_cast<std::uint32_t>(kSecondsForMetadata + outline.bytes / kBytesPerSecond);
}

class CtfReader {
 public:
  CtfReader(const Babeltrace& bt, store::InputFile& input, ForeignTrace& trace)
      : bt_(bt), input_(input), trace_(trace) {}

  Result<> read(const fs::path& folder) {
    outline_ = TRY(CtfOutline::of(folder));
    if (outline_.is_version_2 && !bt_.reads_version_2()) {
      return Error{
          fmt::format("{} is CTF 2, which needs libbabeltrace2 2.1 or later, and this is {}.{}. Debian has "
                      "that from version "
                      "13. Or record CTF 1.8.",
                      folder.string(), bt_.version_get_major(), bt_.version_get_minor())};
    }
    const Watchdog watchdog(seconds_to_open(outline_));
    if (Graph graph = open(folder)) return run(graph);
    const Error refusal = failure(folder.string());
    if (refusal.code == ENOMEM) return refusal;
    // One truncated file makes the library refuse the whole trace. So try again with a copy that lacks the
    // truncated packets.
    const store::ScratchFolder copy;
    if (!link_metadata(folder, copy.path)) return refusal;
    if (!open(copy.path)) return damaged_metadata(folder);
    Graph graph = copy_sound_parts(folder, copy.path) ? open(copy.path) : nullptr;
    if (!graph) return refusal;
    TRY(run(graph));
    trace_.cut_short(0);
    return Ok{};
  }

  CtfStream::LeftOut left_out;

 private:
  using Graph = std::unique_ptr<bt_graph, std::function<void(bt_graph*)>>;

  Error failure(const std::string& name) const {
    return lack_of_memory().value_or(
        Error{fmt::format("{} cannot be read as CTF: {}", name, bt_.take_error())});
  }

  Graph open(const fs::path& folder) {
    Watchdog::note_progress();
    bt_value* parameters = bt_.value_map_create();
    bt_value* inputs = nullptr;
    // CTF 2 needs the second version of the protocol between the library's components.
    Graph graph(bt_.graph_create(outline_.is_version_2 ? 1 : 0), bt_.graph_put_ref);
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
    return failure(input_.name());
  }

  // Reads one whole stream. The importer sorts the events later, so the order across streams does not matter.
  static bt_graph_simple_sink_component_consume_func_status consume(bt_message_iterator* iterator,
                                                                    void* data) {
    CtfReader& reader = *static_cast<CtfReader*>(data);
    const Babeltrace& bt = reader.bt_;
    CtfStream stream(bt, reader.trace_, reader.left_out);
    // Damaged metadata can describe events of size zero, and the library then returns them for ever. A real
    // event takes over a byte, so a stream cannot have many more messages than the trace has bytes.
    constexpr std::uint64_t kMessagesWithoutBytes = 64;
    for (std::uint64_t taken = 0;;) {
      bt_message_array_const messages = nullptr;
      std::uint64_t count = 0;
      const bt_message_iterator_next_status status = bt.message_iterator_next(iterator, &messages, &count);
      if (status < 0 && lack_of_memory())
        return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_MEMORY_ERROR;
      const bool is_endless = (taken += count) > reader.outline_.bytes + kMessagesWithoutBytes;
      if (status < 0 || is_endless) {
        reader.trace_.warn("a stream of the trace is damaged: " +
                           (is_endless ? "it has more events than bytes." : bt.take_error()));
        stream.break_off();
      }
      if (status != BT_MESSAGE_ITERATOR_NEXT_STATUS_OK || is_endless)
        return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_END;
      for (const bt_message* message : std::span(messages, static_cast<std::size_t>(count))) {
        stream.take(message);
        bt.message_put_ref(message);
      }
      Watchdog::note_progress();
      reader.input_.on_progress(0, std::nullopt);
    }
  }

  static bool link_metadata(const fs::path& folder, const fs::path& into) {
    std::error_code error;
    if (!into.empty()) fs::create_symlink(fs::absolute(folder / "metadata", error), into / "metadata", error);
    return !into.empty() && !error;
  }

  bool copy_sound_parts(const fs::path& folder, const fs::path& copy) {
    const store::ScratchFolder alone;
    std::error_code error;
    if (!link_metadata(folder, alone.path)) return false;
    const auto link = [&](const fs::path& file, const fs::path& into) {
      if (!error) fs::create_symlink(fs::absolute(file, error), into / file.filename(), error);
    };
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
  CtfOutline outline_;
  const bt_component_source* source_ = nullptr;
};

#endif

}  // namespace

bool is_ctf(const store::InputFile& input) {
  const CtfFolders folders = CtfFolders::find(input);
  return !folders.traces.empty() || !folders.unreadable.empty() || folders.is_too_large;
}

Result<> read_ctf(store::InputFile& input, ForeignTrace& trace) {
  trace.info.source = "ctf";
  const CtfFolders folders = CtfFolders::find(input);
  if (folders.is_too_large) {
    return Error{
        fmt::format("{} is a folder with over {} entries, too many to search. Name the trace's own folder.",
                    input.name(), format_count(CtfFolders::kMostEntries))};
  }
  if (folders.traces.empty() && !folders.unreadable.empty()) {
    return Error{
        fmt::format("Cannot search all of {} for the parts of a trace. Read it as the user who recorded it.",
                    folders.unreadable.front().string()),
        EACCES};
  }
  for (const fs::path& folder : folders.unreadable)
    trace.warn(fmt::format("could not search {}, so a part of the trace may be missing.", folder.string()));
#if __has_include(<babeltrace2/babeltrace.h>)
  const Result<Babeltrace> bt = Babeltrace::load();
  if (!bt) return lack_of_memory().value_or(bt.error());
  CtfReader reader(*bt, input, trace);
  for (const fs::path& folder : folders.traces) TRY(reader.read(folder));
  if (reader.left_out.without_place > 0)
    trace.warn(fmt::format("left out {} with no time or no core.",
                           format_quantity(reader.left_out.without_place, "event")));
  if (reader.left_out.samples > 0) {
    trace.warn(
        fmt::format("left out {}, since CTF does not say what code they are in. The perf.data that it was "
                    "made from does.",
                    format_quantity(reader.left_out.samples, "sample")));
  }
  return Ok{};
#else
  return Error{input.name() +
               " is CTF, which this build cannot read. Install libbabeltrace2-dev and build again."};
#endif
}

}  // namespace schedwhy::imports
