// A Perfetto trace is packets, one after another. The numbers are those of its trace_packet.proto.

#include <fmt/core.h>

#include <set>

#include "base/quantities.hpp"
#include "import/binary/inner_unpacker.hpp"
#include "import/perfetto/bundle.hpp"
#include "import/readers.hpp"

namespace schedwhy::imports {
namespace {

struct Frame {
  std::size_t header = 0;
  std::uint64_t size = 0;
};

// Returns the header and size of the packet that the bytes start with, or nothing if they start with none.
std::optional<Frame> frame_of(std::string_view bytes) {
  if (!bytes.starts_with('\n')) return std::nullopt;
  Frame frame;
  for (std::size_t at = 1; at < std::min<std::size_t>(bytes.size(), 6); ++at) {
    frame.size |= std::uint64_t{static_cast<unsigned char>(bytes[at]) & 0x7fU} << 7 * (at - 1);
    frame.header = at + 1;
    if ((bytes[at] & 0x80) == 0) return frame;
  }
  return std::nullopt;
}

// These packets can hold facts about threads but are not read, so the user gets a warning.
constexpr std::pair<std::uint32_t, std::string_view> kUnreadPackets[] = {
    {11, "track event"},
    {66, "stack sample"},
    {135, "stack sample"},
    {117, "generic task state"},
};

class Packets {
 public:
  explicit Packets(ForeignTrace& trace) : trace_(trace) {}

  // Reads the complete packets at the front of `bytes`, and removes them. Returns false if what follows
  // cannot be the start of a packet.
  bool take(std::string_view& bytes, bool is_packed = false) {
    for (;;) {
      const std::optional<Frame> frame = frame_of(bytes);
      if (!frame) return bytes.empty() || (bytes[0] == '\n' && bytes.size() < 6);
      if (frame->size > bytes.size() - frame->header) return frame->size <= InnerUnpacker::kLargestBlock;
      const auto size = static_cast<std::size_t>(frame->size);
      try {
        take_packet({bytes.data() + frame->header, size}, is_packed);
      } catch (const protozero::exception&) {
        lose_packet();
      }
      bytes.remove_prefix(frame->header + size);
    }
  }

  Result<> finish(const std::string& file_name) {
    TRY(deflate_.check_limit(file_name));
    TRY(zstd_.check_limit(file_name));
    if (damaged_ > 0) trace_.warn(fmt::format("left out {}.", format_quantity(damaged_, "damaged packet")));
    for (const auto& [noun, count] : unread_)
      trace_.unread_parts.push_back(fmt::format("did not read the file's {}.", format_quantity(count, noun)));
    if (of_other_machines_ > 0) {
      trace_.warn(fmt::format("left out {} of other machines, such as guests.",
                              format_quantity(of_other_machines_, "packet")));
    }
    return Ok{};
  }

 private:
  void take_packet(pbf_reader packet, bool is_packed) {
    // Skip the packets of other machines, whose core and thread numbers would clash with this one's.
    if (number_in(packet, 98) != 0) {
      ++of_other_machines_;
      return;
    }
    for (pbf_reader fields = packet; fields.next();) {
      switch (fields.tag_and_type()) {
        case bytes_field(1):
          // The first packet of a sequence always says that it follows a loss.
          if (!sequences_.insert(number_in(packet, 10)).second && number_in(packet, 42) != 0)
            lose_everywhere();
          read_bundle(fields.get_message(), trace_);
          break;
        case bytes_field(2): take_processes(fields.get_message()); break;
        case bytes_field(6): take_clocks(fields.get_message()); break;
        case bytes_field(45): take_machine(message_in(fields.get_message(), 1)); break;
        case bytes_field(50): unpack(deflate_, text_of(fields), is_packed); break;
        case bytes_field(133): unpack(zstd_, text_of(fields), is_packed); break;
        default:
          for (const auto& [tag, noun] : kUnreadPackets) {
            if (fields.tag() == tag) ++unread_[noun];
          }
          fields.skip();
      }
    }
  }

  void unpack(InnerUnpacker& unpacker, std::string_view packed, bool is_nested) {
    std::string plain;
    if (is_nested || !unpacker.unpack_block(packed, plain)) return lose_packet();
    if (std::string_view rest = plain; !take(rest, true) || !rest.empty()) lose_packet();
  }

  void lose_everywhere() {
    for (std::uint32_t cpu = 0; cpu < trace_.cores.size(); ++cpu) {
      if (trace_.cores[cpu].first != kEndOfTime) trace_.lose(cpu, std::nullopt);
    }
  }

  void lose_packet() {
    ++damaged_;
    lose_everywhere();
  }

  void take_processes(pbf_reader tree) {
    for (pbf_reader processes = tree; processes.next(1, kMessage);) {
      const pbf_reader process = processes.get_message();
      const std::string_view path = text_in(process, 3);
      const auto pid = static_cast<Tid>(number_in(process, 1));
      trace_.list_thread(pid, pid, path.starts_with('/') ? path.substr(path.rfind('/') + 1) : path);
    }
    while (tree.next(2, kMessage)) {
      const pbf_reader thread = tree.get_message();
      trace_.list_thread(static_cast<Tid>(number_in(thread, 1)), static_cast<Tid>(number_in(thread, 3)),
                         text_in(thread, 2));
    }
  }

  void take_clocks(pbf_reader snapshot) {
    constexpr std::uint64_t kRealTime = 1, kBootTime = 6;
    std::uint64_t wall = 0, boot = 0;
    while (snapshot.next(1, kMessage)) {
      const pbf_reader clock = snapshot.get_message();
      if (number_in(clock, 1) == kRealTime) wall = number_in(clock, 2);
      if (number_in(clock, 1) == kBootTime) boot = number_in(clock, 2);
    }
    if (wall > boot && boot > 0 && wall < kEndOfTime)
      trace_.wall_clock_offset = static_cast<Nanos>(wall - boot);
  }

  void take_machine(pbf_reader uname) {
    if (!uname) return;
    trace_.info.kernel = text_in(uname, 3);
    trace_.info.architecture = text_in(uname, 4);
  }

  ForeignTrace& trace_;
  InnerUnpacker deflate_{InnerUnpacker::Method::deflate};
  InnerUnpacker zstd_;
  std::set<std::uint64_t> sequences_;
  std::map<std::string_view, std::int64_t> unread_;
  std::int64_t of_other_machines_ = 0;
  std::int64_t damaged_ = 0;
};

}  // namespace

// The format has no magic number. A packet starts with a newline byte, as a text can, so the first few
// packets are parsed to make sure.
bool is_perfetto(const store::InputFile& input) {
  constexpr std::array<std::uint32_t, 12> kUsualFields{1, 2, 3, 6, 8, 10, 33, 35, 36, 45, 50, 133};
  constexpr int kEnough = 4;
  std::string_view bytes = input.head();
  bool has_controls = false;
  try {
    for (int packets = 0; packets < kEnough && !bytes.empty(); ++packets) {
      const std::optional<Frame> frame = frame_of(bytes);
      if (!frame) return false;
      const std::string_view body = bytes.substr(frame->header, static_cast<std::size_t>(frame->size));
      has_controls |= std::ranges::any_of(body, [](unsigned char byte) { return byte < '\t'; });
      pbf_reader packet(body.data(), body.size());
      if (body.size() < frame->size)
        return has_controls &&
               (packets > 0 || (packet.next() && std::ranges::count(kUsualFields, packet.tag()) > 0));
      while (packet.next()) packet.skip();
      bytes.remove_prefix(frame->header + body.size());
      has_controls |= packets == kEnough - 1 && std::ranges::count(input.head(), '\0') > 0;
    }
  } catch (const protozero::exception&) {
    return false;
  }
  return has_controls;
}

Result<> read_perfetto(store::InputFile& input, ForeignTrace& trace) {
  constexpr std::size_t kAtOnce = 256 << 10;
  trace.info.source = "perfetto";
  trace.info.clock = "boot";
  Packets packets(trace);
  std::string buffer;
  bool sound = true;
  for (std::size_t got = kAtOnce; sound && got == kAtOnce;) {
    const std::size_t kept = buffer.size();
    buffer.resize(kept + kAtOnce);
    got = TRY(input.read(std::span(buffer).subspan(kept)));
    buffer.resize(kept + got);
    std::string_view rest = buffer;
    sound = packets.take(rest);
    buffer.erase(0, buffer.size() - rest.size());
  }
  if (!buffer.empty() || input.broke_off()) trace.cut_short(0);
  if (trace.info.clock != "boot") trace.wall_clock_offset.reset();
  return packets.finish(input.name());
}

}  // namespace schedwhy::imports
