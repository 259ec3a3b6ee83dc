#include "event/stacks.hpp"

namespace schedwhy {
namespace {

// Returns the id of `key`. If the key is new, `entry` is appended to the list first.
template <class Index, class Entry>
std::uint32_t find_or_append(Index& index, const typename Index::key_type& key, std::vector<Entry>& list,
                             const Entry& entry) {
  const auto [found, is_new] = index.try_emplace(key, static_cast<std::uint32_t>(list.size()));
  if (is_new) list.push_back(entry);
  return found->second;
}

}  // namespace

TextId StackInterner::text(std::string_view text) {
  if (text.empty()) return 0;
  if (const auto found = texts_.find(text); found != texts_.end()) return found->second;
  const std::string owned(text);
  return find_or_append(texts_, owned, table_->texts, owned);
}

ModuleId StackInterner::module(std::string_view path, std::string_view build_id, bool kernel) {
  const StackTable::Module entry{text(path), text(build_id), kernel};
  return find_or_append(modules_, {entry.path, entry.build_id, kernel}, table_->modules, entry);
}

LocationId StackInterner::intern(Place place) {
  return find_or_append(locations_, place, table_->locations, {place.module, place.offset});
}

LocationId StackInterner::location(ModuleId module, std::uint64_t offset) {
  return intern({module, 0, offset});
}

LocationId StackInterner::location(ModuleId module, std::uint64_t offset, StackTable::Symbol symbol) {
  const std::size_t known = table_->locations.size();
  const LocationId id = intern({module, symbol.frames.empty() ? 0 : symbol.frames.front().function, offset});
  if (id >= known) {
    table_->symbols.resize(id);
    add_symbol(std::move(symbol));
  }
  return id;
}

StackId StackInterner::push(StackId caller, LocationId location) {
  if (depths_[caller] >= kDeepestStack) return caller;
  const StackId id =
      find_or_append(nodes_, std::uint64_t{caller} << 32 | location, table_->nodes, {caller, location});
  if (id == depths_.size()) depths_.push_back(static_cast<std::uint16_t>(depths_[caller] + 1));
  return id;
}

}  // namespace schedwhy
