#pragma once

#include <protozero/pbf_reader.hpp>

#include "import/foreign_trace.hpp"

namespace schedwhy::imports {

// Takes an FtraceEventBundle: one core's events from one read of its buffer. Throws what protozero does.
void read_bundle(protozero::pbf_reader bundle, ForeignTrace& trace);

inline std::string_view text_of(protozero::pbf_reader& message) {
  const protozero::data_view view = message.get_view();
  return {view.data(), view.size()};
}

// protozero trusts its caller to know each field's type, so `switch` goes over both.
constexpr std::uint32_t number_field(std::uint32_t tag) { return tag << 3; }
constexpr std::uint32_t bytes_field(std::uint32_t tag) { return tag << 3 | 2; }

}  // namespace schedwhy::imports
