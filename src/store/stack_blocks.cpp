#include "store/stack_blocks.hpp"

#include <algorithm>

#include "store/blocks.hpp"
#include "store/message.hpp"

namespace schedwhy::store {

template <class Entry>
struct NewEntries {
  std::uint32_t first = 0;  // The index of the first entry in the whole table.
  std::vector<Entry> entries;
};

struct NewStackEntries {
  NewEntries<std::string> texts;
  NewEntries<StackTable::Module> modules;
  NewEntries<StackTable::Location> locations;
  NewEntries<StackTable::Symbol> symbols;
  NewEntries<StackTable::Node> nodes;  // Here, `caller` is the distance back to the caller's node.
};

template <class Entry>
struct Fields<NewEntries<Entry>> {
  static void each(auto& m, auto field) {
    field(1, m.first);
    field(2, m.entries);
  }
};

template <>
struct Fields<StackTable::Module> {
  static void each(auto& m, auto field) {
    field(1, m.path);
    field(2, m.build_id);
    field(3, m.kernel);
  }
};

template <>
struct Fields<StackTable::Location> {
  static void each(auto& m, auto field) {
    field(1, m.module);
    field(2, m.offset);
  }
};

template <>
struct Fields<StackTable::Frame> {
  static void each(auto& m, auto field) {
    field(1, m.function);
    field(2, m.file);
    field(3, m.line);
  }
};

template <>
struct Fields<StackTable::Symbol> {
  static void each(auto& m, auto field) { field(1, m.frames); }
};

template <>
struct Fields<StackTable::Node> {
  static void each(auto& m, auto field) {
    field(1, m.caller);
    field(2, m.location);
  }
};

template <>
struct Fields<NewStackEntries> {
  static void each(auto& m, auto field) {
    field(1, m.texts);
    field(2, m.modules);
    field(3, m.locations);
    field(4, m.symbols);
    field(5, m.nodes);
  }
};

namespace {

template <class Entry>
NewEntries<Entry> take_new_entries(const std::vector<Entry>& list, std::uint32_t& stored) {
  // This keeps each block far below kMaxBlockSize.
  constexpr std::size_t kMostInBlock = 1 << 15;
  const std::uint32_t first = stored;
  stored = static_cast<std::uint32_t>(std::min(list.size(), first + kMostInBlock));
  return {first, {list.begin() + first, list.begin() + stored}};
}

template <class Entry>
bool append_new_entries(std::vector<Entry>& list, NewEntries<Entry>& added, std::uint64_t most_missing) {
  if (added.first < list.size() || added.first - list.size() > most_missing) return false;
  list.resize(added.first);
  std::ranges::move(added.entries, std::back_inserter(list));
  return true;
}

}  // namespace

std::string StackBlockWriter::next(const StackTable& table, Compressor& compressor) {
  const auto before = stored_;
  NewStackEntries added{
      take_new_entries(table.texts, stored_[0]), take_new_entries(table.modules, stored_[1]),
      take_new_entries(table.locations, stored_[2]), take_new_entries(table.symbols, stored_[3]),
      take_new_entries(table.nodes, stored_[4])};
  if (stored_ == before) return {};
  StackId id = added.nodes.first;
  for (StackTable::Node& node : added.nodes.entries) node.caller = id++ - node.caller;
  return compressor.compress(encode(added));
}

bool StackBlockReader::take(std::string_view payload, std::uint64_t offset, Decompressor& decompressor) {
  // Real stacks do not compress this well, so the limit stops only a forged block from taking much memory.
  constexpr std::size_t kMostRatio = 1000;
  const std::uint64_t known = table_.texts.size() + table_.modules.size() + table_.locations.size() +
                              table_.symbols.size() + table_.nodes.size();
  // An entry takes at least a bit of the file, so a forged block cannot claim that gigabytes are missing.
  constexpr std::uint64_t kMostEntriesPerByte = 8;
  const std::uint64_t most_entries = kMostEntriesPerByte * offset;
  const std::uint64_t most_missing = most_entries - std::min(most_entries, known);
  const auto most_bytes = static_cast<std::size_t>(
      std::min<std::uint64_t>(kMaxBlockSize, std::uint64_t{kMostRatio} * payload.size() + (1 << 20)));
  std::string plain;
  NewStackEntries added;
  if (!decompressor.decompress(payload, most_bytes, plain) || !decode(plain, added)) return false;
  StackId id = added.nodes.first;
  for (StackTable::Node& node : added.nodes.entries) node.caller = id++ - node.caller;
  return append_new_entries(table_.texts, added.texts, most_missing) &&
         append_new_entries(table_.modules, added.modules, most_missing) &&
         append_new_entries(table_.locations, added.locations, most_missing) &&
         append_new_entries(table_.symbols, added.symbols, most_missing) &&
         append_new_entries(table_.nodes, added.nodes, most_missing);
}

std::shared_ptr<const StackTable> StackBlockReader::finish() {
  const auto keep_below = [](std::uint32_t& index, std::size_t size) { index = index < size ? index : 0; };
  for (StackTable::Module& module : table_.modules) {
    keep_below(module.path, table_.texts.size());
    keep_below(module.build_id, table_.texts.size());
  }
  for (StackTable::Location& location : table_.locations) keep_below(location.module, table_.modules.size());
  for (StackTable::Symbol& symbol : table_.symbols) {
    for (StackTable::Frame& frame : symbol.frames) {
      keep_below(frame.function, table_.texts.size());
      keep_below(frame.file, table_.texts.size());
    }
  }
  std::vector<std::uint16_t> depths(table_.nodes.size());
  for (StackId id = 1; id < table_.nodes.size(); ++id) {
    StackTable::Node& node = table_.nodes[id];
    keep_below(node.location, table_.locations.size());
    keep_below(node.caller, id);
    if (depths[node.caller] >= kDeepestStack) node.caller = kNoStack;
    depths[id] = static_cast<std::uint16_t>(depths[node.caller] + 1);
  }
  return std::make_shared<const StackTable>(std::move(table_));
}

}  // namespace schedwhy::store
