#include "analysis/stalls/lookahead.hpp"

#include <cstring>

#include "store/scratch_file.hpp"

namespace schedwhy {

static_assert(std::is_trivially_copyable_v<Lookahead::Record>);

void Lookahead::add(std::size_t slice, const Record& record) {
  unwritten_[slice].push_back(record);
  ++unwritten_count_;
}

Result<> Lookahead::make_room() {
  if (unwritten_count_ <= most_in_memory_) return Ok{};
  if (!file_) file_ = TRY(store::create_scratch_file());
  for (const auto& [slice, records] : unwritten_) {
    const Run before = std::exchange(last_runs_[slice], {file_size_, records.size()});
    std::string bytes(reinterpret_cast<const char*>(&before), sizeof before);
    bytes.append(reinterpret_cast<const char*>(records.data()), records.size() * sizeof(Record));
    if (const Result<> written = write_all(file_.get(), bytes); !written)
      return store::scratch_write_failure("a long stall", written.error());
    file_size_ += bytes.size();
  }
  unwritten_.clear();
  unwritten_count_ = 0;
  return Ok{};
}

Result<> Lookahead::read(std::size_t slice, std::vector<Record>& records) const {
  std::vector<std::string> runs;
  const auto last = last_runs_.find(slice);
  for (Run run = last == last_runs_.end() ? Run{} : last->second; run.count > 0;) {
    std::string& bytes = runs.emplace_back();
    const std::size_t size = sizeof run + run.count * sizeof(Record);
    if (!read_at(file_.get(), run.offset, size, bytes) || bytes.size() != size)
      return system_error("Cannot read a temporary file");
    std::memcpy(&run, bytes.data(), sizeof run);
  }
  for (auto bytes = runs.rbegin(); bytes != runs.rend(); ++bytes) {
    for (std::size_t at = sizeof(Run); at < bytes->size(); at += sizeof(Record))
      std::memcpy(&records.emplace_back(), bytes->data() + at, sizeof(Record));
  }
  if (const auto rest = unwritten_.find(slice); rest != unwritten_.end())
    records.insert(records.end(), rest->second.begin(), rest->second.end());
  return Ok{};
}

}  // namespace schedwhy
