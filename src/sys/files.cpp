#include "sys/files.hpp"

#include "base/descriptor.hpp"
#include "base/strings.hpp"

namespace schedwhy {

std::optional<std::string> read_small_file(const std::string& path, int folder) {
  const Descriptor file(openat(folder, path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  if (!file || !read_to_end(file.get(), text)) return std::nullopt;
  return text;
}

std::optional<std::string_view> find_line(std::string_view text, std::string_view key) {
  while (!text.empty()) {
    const auto [line, rest] = split_once(text, '\n');
    if (line.starts_with(key)) return trim(line.substr(key.size()));
    text = rest;
  }
  return std::nullopt;
}

}  // namespace schedwhy
