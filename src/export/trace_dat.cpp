// Writes version 6 of trace-cmd's trace.dat, which every KernelShark reads. The file always describes a
// 64-bit kernel with 4 KiB pages.

#include <fmt/format.h>

#include <map>

#include "export/kernel_events.hpp"
#include "render/escape.hpp"
#include "store/scratch_file.hpp"

namespace schedwhy::exports {
namespace {

using Shape = KernelEventType::Shape;
constexpr std::size_t kPageSize = 4096, kPageHeader = 16, kFirstId = 100;

template <class T>
void put(std::string& bytes, T value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void put_text(std::string& bytes, std::string_view text) { bytes.append(text).push_back('\0'); }

template <class Size>
void put_sized(std::string& bytes, std::string_view text) {
  put(bytes, static_cast<Size>(text.size()));
  bytes += text;
}

// Returns a field's size in the fixed part of a record. The text of trace_marker has none, since it runs to
// the record's end. Other text of variable length has a 4-byte __data_loc word that locates it.
std::size_t size_of(const KernelEventType::Field& field) {
  return field.name == "buf"                                          ? 0
         : field.shape == Shape::comm                                 ? 16
         : field.shape == Shape::flags || field.shape == Shape::state ? 8
                                                                      : 4;
}

std::string format_file(const KernelEventType& type, std::size_t id) {
  std::string text = fmt::format("name: {}\nID: {}\nformat:\n", type.name, id);
  std::size_t offset = 0;
  const auto declare = [&](const std::string& declaration, std::size_t size) {
    text += fmt::format("\tfield:{};\toffset:{};\tsize:{};\tsigned:{:d};\n", declaration, offset, size,
                        !declaration.starts_with("unsigned"));
    offset += size;
  };
  declare("unsigned short common_type", 2);
  declare("unsigned char common_flags", 1);
  declare("unsigned char common_preempt_count", 1);
  declare("int common_pid", 4);
  text += "\n";
  std::string shown, values;
  for (const KernelEventType::Field& field : type.fields) {
    const std::size_t size = size_of(field);
    const bool is_elsewhere = field.shape == Shape::text && size != 0;
    declare(is_elsewhere ? fmt::format("__data_loc char[] {}", field.name)
            : size == 0  ? fmt::format("char {}[]", field.name)
            : size == 16 ? fmt::format("char {}[16]", field.name)
                         : fmt::format("{} {}",
                                       size == 4                     ? "int"
                                       : field.shape == Shape::state ? "long"
                                                                     : "unsigned long",
                                       field.name),
            size);
    shown += fmt::format("{}{}={}", shown.empty() ? "" : " ", field.name,
                         field.shape == Shape::integer ? "%d"
                         : field.shape == Shape::flags ? "%lx"
                         : field.shape == Shape::state ? "%s ==>"
                                                       : "%s");
    values +=
        is_elsewhere ? fmt::format(", __get_str({})", field.name)
        : field.shape == Shape::state
            ? R"(, REC->prev_state ? __print_flags(REC->prev_state, "|", { 1, "S" }, { 2, "D" }, { 4, "T" }, { 16, "X" }) : "R")"
            : fmt::format(", REC->{}", field.name);
  }
  if (type.name == "print") return text + "\nprint fmt: \"tracing_mark_write: %s\", REC->buf\n";
  return text + fmt::format("\nprint fmt: \"{}\"{}\n", shown, values);
}

std::string record_of(const KernelEvent& event) {
  std::string record, texts;
  put(record, static_cast<std::uint16_t>(kFirstId + static_cast<int>(event.kind)));
  put<std::uint16_t>(record, event.flags);
  put(record, event.current.tid);
  std::size_t fixed = record.size();
  for (const KernelEventType::Field& field : event.type().fields) fixed += size_of(field);
  for (std::size_t at = 0; at < event.values.size(); ++at) {
    const std::size_t size = size_of(event.type().fields[at]);
    const std::size_t end = record.size() + size;
    const auto* text = std::get_if<std::string>(&event.values[at]);
    if (text == nullptr) {
      put(record, std::get<std::int64_t>(event.values[at]));
    } else if (size == 16) {
      // Readers print names without escaping them, so control characters must not get into the file.
      for (const char letter : *text)
        record += std::iscntrl(static_cast<unsigned char>(letter)) != 0 ? '?' : letter;
    } else {
      put(record, static_cast<std::uint32_t>((text->size() + 1) << 16 | (fixed + texts.size())));
      put_text(texts, *text);
    }
    record.resize(end);
  }
  record += texts;
  record.resize((record.size() + 3) / 4 * 4);
  return record;
}

// The format stores each core's pages together, so pages are kept in a scratch file until the end.
class DatWriter final : public KernelEventSink {
 public:
  DatWriter(const Request& request, Descriptor scratch)
      : request_(request), scratch_(std::move(scratch)), cores_(request.trace().info.cpu_slots) {}

  void take(Nanos time, std::span<const KernelEvent> events) override {
    constexpr std::size_t kLongestShort = 28 * 4, kMostHeaders = 16, kLossCount = 8;
    constexpr std::uint32_t kTimeExtend = 30;
    for (const KernelEvent& event : events) {
      if (event.current.tid != 0 && !event.current.name.empty())
        names_[event.current.tid] = event.current.name;
      const std::string record = record_of(event);
      Core& core = cores_[event.cpu];
      if (kPageHeader + core.records.size() + kMostHeaders + record.size() + kLossCount > kPageSize)
        end_page(core);
      if (core.records.empty()) core.start = core.last = time;
      auto delta = static_cast<std::uint64_t>(time - std::exchange(core.last, time));
      if (delta >> 27 != 0) put(core.records, std::exchange(delta, 0) << 5 | kTimeExtend);
      put(core.records,
          static_cast<std::uint32_t>(delta << 5 | (record.size() <= kLongestShort ? record.size() / 4 : 0)));
      if (record.size() > kLongestShort) put(core.records, static_cast<std::uint32_t>(record.size() + 4));
      core.records += record;
    }
  }

  void lose(CpuId cpu, std::optional<std::uint32_t> count) override {
    end_page(cores_[cpu]);
    cores_[cpu].follows_loss = true;
    cores_[cpu].lost = count;
  }

  Result<> write(Output& out) {
    for (Core& core : cores_) end_page(core);
    if (failure_) return store::scratch_write_failure("the trace", *failure_);
    std::string bytes = header();
    const std::size_t data_start =
        (bytes.size() + 16 * cores_.size() + 64 + kPageSize) / kPageSize * kPageSize;
    for (std::uint64_t offset = data_start; const Core& core : cores_) {
      put(bytes, offset);
      put(bytes, std::uint64_t{core.pages.size()} * kPageSize);
      offset += std::uint64_t{core.pages.size()} * kPageSize;
    }
    put_sized<std::uint64_t>(bytes, clocks());
    bytes.resize(data_start);
    out.write(bytes);
    for (const Core& core : cores_) {
      for (const std::uint64_t page : core.pages) {
        TRY(read_at(scratch_.get(), page * kPageSize, kPageSize, bytes));
        out.write(bytes);
      }
    }
    return Ok{};
  }

 private:
  struct Core {
    std::string records;
    Nanos start = 0;
    Nanos last = 0;
    bool follows_loss = false;
    std::optional<std::uint32_t> lost;
    std::vector<std::uint32_t> pages;  // in the scratch file
  };

  void end_page(Core& core) {
    if (core.records.empty()) return;
    std::string page;
    put(page, core.start);
    put(page, core.records.size() | std::uint64_t{core.follows_loss} << 31 |
                  std::uint64_t{core.lost.has_value()} << 30);
    page += core.records;
    put<std::uint64_t>(page, core.lost.value_or(0));
    page.resize(kPageSize);
    if (const Result<> written = write_all(scratch_.get(), page); !written) failure_ = written.error();
    core.pages.push_back(pages_++);
    core.records.clear();
    core.follows_loss = false;
    core.lost.reset();
  }

  std::string clocks() const {
    const std::string& clock = request_.trace().info.clock;
    return clock == "monotonic" ? "[mono]" : clock == "boot" ? "[boot]" : "[local]";
  }

  static void put_formats(std::string& bytes) {
    std::map<std::string_view, std::vector<std::string>> systems;
    for (std::size_t id = kFirstId; const KernelEventType& type : kernel_event_types())
      systems[type.system].push_back(format_file(type, id++));
    const auto put_system = [&](const std::vector<std::string>& formats) {
      put(bytes, static_cast<std::uint32_t>(formats.size()));
      for (const std::string& format : formats) put_sized<std::uint64_t>(bytes, format);
    };
    put_system(systems.extract("ftrace").mapped());
    put(bytes, static_cast<std::uint32_t>(systems.size()));
    for (const auto& [name, formats] : systems) {
      put_text(bytes, name);
      put_system(formats);
    }
  }

  // Returns the start of the file, up to the table that locates each core's pages.
  std::string header() const {
    constexpr std::uint16_t kClockOption = 4;
    std::string bytes;
    put_text(bytes, "\x17\x08\x44tracing6");
    bytes.append({'\0', '\x08'});  // little-endian, and the size of a long
    put<std::uint32_t>(bytes, kPageSize);
    put_text(bytes, "header_page");
    put_sized<std::uint64_t>(bytes,
                             "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
                             "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
                             "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
                             "\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;\n");
    put_text(bytes, "header_event");
    put_sized<std::uint64_t>(bytes, "\ttype_len : 5 bits\n\ttime_delta : 27 bits\n\tarray : 32 bits\n");
    put_formats(bytes);
    put<std::uint64_t>(bytes, 0);  // two sizes: no kernel symbols, and no formats of trace_printk
    std::string names;
    for (const auto& [tid, name] : names_) names += fmt::format("{} {}\n", tid, printable(name));
    put_sized<std::uint64_t>(bytes, names);
    put(bytes, static_cast<std::uint32_t>(cores_.size()));
    put_text(bytes, "options  ");
    put(bytes, kClockOption);
    put_sized<std::uint32_t>(bytes, clocks() + '\0');
    put<std::uint16_t>(bytes, 0);
    put_text(bytes, "flyrecord");
    return bytes;
  }

  const Request& request_;
  Descriptor scratch_;
  std::vector<Core> cores_;
  std::map<std::uint32_t, std::string> names_;
  std::uint32_t pages_ = 0;
  std::optional<Error> failure_;
};

}  // namespace

Result<> write_trace_dat(const Request& request, Output& out) {
  DatWriter writer(request, TRY(store::create_scratch_file()));
  TRY(convert_to_kernel_events(request, writer, out));
  return writer.write(out);
}

}  // namespace schedwhy::exports
