#include "store/stack_blocks.hpp"

#include <algorithm>

#include "store/blocks.hpp"
#include "store/message.hpp"

namespace schedwhy::store {

template <class Entry>
struct Tail {
  std::uint32_t first = 0;  // the index that the first of them has in the table
  std::vector<Entry> entries;
};

struct StackTails {
  Tail<std::string> texts;
  Tail<StackTable::Module> modules;
  Tail<StackTable::Location> locations;
  Tail<StackTable::Symbol> symbols;
  Tail<StackTable::Node> nodes;  // `caller` is the distance back to it
};

template <class Entry>
struct Fields<Tail<Entry>> {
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
struct Fields<StackTails> {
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
Tail<Entry> take_tail(const std::vector<Entry>& list, std::uint32_t& stored) {
  constexpr std::size_t kMostInBlock = 1 << 15;
  const std::uint32_t first = stored;
  stored = static_cast<std::uint32_t>(std::min(list.size(), first + kMostInBlock));
  return {first, {list.begin() + first, list.begin() + stored}};
}

template <class Entry>
bool append_tail(std::vector<Entry>& list, Tail<Entry>& tail, std::uint64_t most_missing) {
  if (tail.first < list.size() || tail.first - list.size() > most_missing) return false;
  list.resize(tail.first);
  std::ranges::move(tail.entries, std::back_inserter(list));
  return true;
}

}  // namespace

std::string StackBlockWriter::next(const StackTable& table, Compressor& compressor) {
  const auto before = stored_;
  StackTails tails{take_tail(table.texts, stored_[0]), take_tail(table.modules, stored_[1]),
                   take_tail(table.locations, stored_[2]), take_tail(table.symbols, stored_[3]),
                   take_tail(table.nodes, stored_[4])};
  if (stored_ == before) return {};
  StackId id = tails.nodes.first;
  for (StackTable::Node& node : tails.nodes.entries) node.caller = id++ - node.caller;
  return compressor.compress(encode(tails));
}

bool StackBlockReader::take(std::string_view payload, std::uint64_t offset, Decompressor& decompressor) {
  constexpr std::size_t kMostRatio = 1000;
  const std::uint64_t known = table_.texts.size() + table_.modules.size() + table_.locations.size() +
                              table_.symbols.size() + table_.nodes.size();
  const std::uint64_t most_missing = 8 * offset - std::min(8 * offset, known);
  const auto most_bytes = static_cast<std::size_t>(
      std::min<std::uint64_t>(kMaxBlockSize, std::uint64_t{kMostRatio} * payload.size() + (1 << 20)));
  std::string plain;
  StackTails tails;
  if (!decompressor.decompress(payload, most_bytes, plain) || !decode(plain, tails)) return false;
  StackId id = tails.nodes.first;
  for (StackTable::Node& node : tails.nodes.entries) node.caller = id++ - node.caller;
  return append_tail(table_.texts, tails.texts, most_missing) &&
         append_tail(table_.modules, tails.modules, most_missing) &&
         append_tail(table_.locations, tails.locations, most_missing) &&
         append_tail(table_.symbols, tails.symbols, most_missing) &&
         append_tail(table_.nodes, tails.nodes, most_missing);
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
