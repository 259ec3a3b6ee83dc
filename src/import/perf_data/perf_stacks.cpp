#include "import/perf_data/perf_stacks.hpp"

#include <fmt/format.h>
#include <linux/perf_event.h>

#include "render/figures.hpp"
#include "symbols/elf_file.hpp"
#include "sys/files.hpp"
#include "sys/running_kernel.hpp"
#include "unwind/source_lines.hpp"

namespace schedwhy::imports {
namespace {

// A file whose bytes are only wanted once a sample lies in it. A whole system maps thousands.
class LazyFile final : public unwind::Code {
 public:
  explicit LazyFile(std::function<std::optional<ElfFile>()> open) : open_(std::move(open)) {}

  Rule rule_at(std::uint64_t offset, const unwind::Machine& machine) override {
    return code().rule_at(offset, machine);
  }
  std::vector<unwind::SourceFrame> frames_at(std::uint64_t offset) override {
    return code().frames_at(offset);
  }

 private:
  Code& code() {
    if (code_) return *code_;
    std::optional<ElfFile> file = open_();
    code_ = file ? unwind::code_of_file(std::move(*file)) : std::make_unique<Code>();
    return *code_;
  }

  std::function<std::optional<ElfFile>()> open_;
  std::unique_ptr<Code> code_;
};

// At its path, or in the cache that perf keeps. Older files pad an id with zeros.
std::optional<ElfFile> open_by_build_id(const std::string& path, const std::string& id) {
  std::vector<std::string> places{path};
  if (const char* home = std::getenv("HOME"); home != nullptr && id.size() > 2) {
    const std::string cached = fmt::format("{}/.debug/.build-id/{}/{}", home, id.substr(0, 2), id.substr(2));
    places.insert(places.end(), {cached + "/elf", cached + "/vdso", cached});
  }
  for (const std::string& place : places) {
    Result<ElfFile> file = ElfFile::open_at(place, path, "");
    const std::string found = file ? file->build_id() : "";
    if (!found.empty() && id.starts_with(found)) return std::move(*file);
  }
  return std::nullopt;
}

}  // namespace

void PerfStacks::hold(const PerfFileRecord& record, std::uint32_t attr, const Spot& spot, Tid pid,
                      std::uint8_t flags) {
  // Old files have no rounds.
  constexpr std::size_t kMostBytes = 64 << 20;
  held_.push_back({spot, pid, record.type, record.misc, flags, attr, std::string(record.body)});
  held_bytes_ += sizeof(Held) + record.body.size();
  if (held_bytes_ < kMostBytes) return;
  std::ranges::stable_sort(held_, {}, [](const Held& held) { return held.spot.time; });
  release(held_[held_.size() / 2].spot.time);
}

void PerfStacks::release(Nanos time) {
  std::ranges::stable_sort(held_, {}, [](const Held& held) { return held.spot.time; });
  auto held = held_.begin();
  for (; held != held_.end() && held->spot.time <= time; ++held) {
    take(*held);
    held_bytes_ -= sizeof(Held) + held->body.size();
  }
  held_.erase(held_.begin(), held);
}

void PerfStacks::take(const Held& held) {
  if (held.type == PERF_RECORD_SAMPLE) return take_sample(held);
  if (held.type == PERF_RECORD_MMAP || held.type == PERF_RECORD_MMAP2) return take_mapping(held);
  ByteReader bytes(held.body, header_.order);
  const Tid pid = bytes.u32();
  if (held.type == PERF_RECORD_COMM) {
    processes_.erase(pid);
  } else if (const auto parent = processes_.find(bytes.u32());
             parent != processes_.end() && parent->first != pid) {
    unwind::AddressSpace copy = parent->second;
    processes_[pid] = std::move(copy);
  }
}

void PerfStacks::take_sample(const Held& held) {
  const PerfAttr& attr = header_.attrs.all()[held.attr];
  PerfSample sample;
  attr.read_sample(held.body, sample);
  chain_.clear();
  for (ByteReader bytes(sample.callchain, header_.order); bytes.left() > 0;) chain_.push_back(bytes.u64());
  const bool in_kernel = (held.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
  if (chain_.size() < 2 && sample.ip)
    chain_ = {static_cast<std::uint64_t>(in_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER), *sample.ip};

  unwind::StackMaker::Sample raw{chain_};
  if (!sample.user_registers.empty() && !sample.user_stack.empty() && !header_.order.big_endian)
    raw.machine = unwind::Machine::find(header_.architecture, sample.register_abi == PERF_SAMPLE_REGS_ABI_64);
  if (raw.machine != nullptr) {
    raw.registers = unwind::Registers::of(*raw.machine, attr.user_register_mask,
                                          std::as_bytes(std::span(sample.user_registers)));
    raw.stack = std::as_bytes(std::span(sample.user_stack));
  }
  const unwind::StackMaker::Made made = maker_.make(raw, processes_[held.pid], kernel_);
  trace_.info.sampling.kernel |= in_kernel;
  const bool leaves = (held.flags & kLeavingCore) != 0;
  trace_.sample(held.spot, made.stack, leaves ? 0 : std::max<std::uint64_t>(sample.period, 1),
                held.flags | (made.cut_short ? kStackCutShort : 0));
}

void PerfStacks::take_mapping(const Held& held) {
  constexpr std::uint16_t kHasBuildId = 1 << 14;
  if ((held.misc & PERF_RECORD_MISC_MMAP_DATA) != 0) return;
  ByteReader bytes(held.body, header_.order);
  const Tid pid = bytes.u32();
  bytes.skip(4);
  const std::uint64_t start = bytes.u64();
  const std::uint64_t end = start + std::min(bytes.u64(), UINT64_MAX - start);
  const std::uint64_t offset = bytes.u64();
  std::string build_id;
  std::optional<std::uint64_t> inode;
  if (held.type == PERF_RECORD_MMAP2) {
    const std::string_view identity = bytes.take(24);
    bytes.skip(8);
    if (bytes.ok() && (held.misc & kHasBuildId) != 0) {
      build_id = in_hex(identity.substr(4, static_cast<std::uint8_t>(identity[0])));
    } else if (bytes.ok()) {
      inode = header_.order.load<std::uint64_t>(&identity[8]);
    }
  }
  const std::string path(before_zero(bytes.rest()));
  if (!bytes.ok()) return;
  if ((held.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL) {
    // Some versions give the kernel no start, or no end.
    const bool is_whole = path.starts_with("[kernel.kallsyms]") && start == end;
    return kernel_.map(start, {is_whole ? UINT64_MAX : end, 0, code_of_kernel(path, offset)});
  }
  unwind::Code* code = nullptr;
  if (path == "//anon" || path.starts_with("[anon") || path == "[heap]") {
    const std::string name = fmt::format("[JIT] pid {}", pid);
    unwind::Code*& jit = codes_[{name, ""}];
    if (jit == nullptr)
      jit = maker_.add(is_this_machine() ? unwind::code_of_jit(pid) : std::make_unique<unwind::Code>(), name,
                       "");
    code = jit;
  } else {
    code = code_of_file(path, build_id, inode);
  }
  processes_[pid].map(start, {end, offset, code});
}

bool PerfStacks::is_this_machine() const {
  const RunningKernel own = running_kernel();
  return header_.host == own.host && header_.kernel == own.release;
}

// A file of another build would give wrong names, so it has to be shown to be the same.
unwind::Code* PerfStacks::code_of_file(const std::string& path, std::string build_id,
                                       std::optional<std::uint64_t> inode) {
  if (const auto listed = header_.build_ids.find(path); build_id.empty() && listed != header_.build_ids.end())
    build_id = listed->second;
  const std::string id = build_id.empty() && inode ? fmt::format("inode-{}", *inode) : build_id;
  unwind::Code*& code = codes_[{path, id}];
  if (code != nullptr) return code;
  const auto open = [this, path, build_id, inode, &code]() -> std::optional<ElfFile> {
    if (!build_id.empty()) {
      if (std::optional<ElfFile> file = open_by_build_id(path, build_id)) return file;
    } else if (is_this_machine() || header_.host.empty()) {
      if (Result<ElfFile> file = ElfFile::open(path); file && file->id().inode == inode)
        return std::move(*file);
    }
    if (path.starts_with('/')) missing_.push_back(code);
    return std::nullopt;
  };
  return code = maker_.add(std::make_unique<LazyFile>(open), path, id);
}

// The kernel's addresses change with each boot. `reference` is that of the symbol which the path ends in.
unwind::Code* PerfStacks::code_of_kernel(const std::string& path, std::uint64_t reference) {
  const std::string name = "[kernel.kallsyms]";
  unwind::Code*& kernel = codes_[{name, "running"}];
  if (kernel == nullptr && path.starts_with(name) && reference != 0 &&
      (is_this_machine() || header_.host.empty())) {
    const std::string line = fmt::format("{:x} T {}\n", reference, path.substr(name.size()));
    if (read_small_file("/proc/kallsyms").value_or("").find(line) != std::string::npos)
      kernel = maker_.add(unwind::code_of_kernel(), name, "", true);
  }
  if (kernel != nullptr) return kernel;
  const std::string module = path.starts_with(name) ? name : path;
  unwind::Code*& nameless = codes_[{module, "kernel"}];
  if (nameless == nullptr) {
    nameless = maker_.add(std::make_unique<unwind::Code>(), module, "", true);
    nameless->counts_in_addresses = module == name;
  }
  return nameless;
}

void PerfStacks::finish() {
  release(INT64_MAX);
  if (trace_.count(ForeignTrace::Kind::sample) == 0) return;
  maker_.name_locations();
  trace_.stacks = maker_.table();
  if (missing_.empty()) return;
  const StackTable& table = *trace_.stacks;
  trace_.warn(fmt::format(
      "{} not here in the recorded build, such as {}. Addresses there have no names. Where it was "
      "recorded, export --to-format schedwhy keeps them.",
      format_quantity(std::ssize(missing_), "sampled file is", "sampled files are"),
      table.texts[table.modules[missing_.front()->module].path]));
}

}  // namespace schedwhy::imports
