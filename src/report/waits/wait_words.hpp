#pragma once

#include "query/waits/waits.hpp"

// The sentences about waits. They hold untrusted names.

namespace schedwhy {

struct WaitSection {
  std::optional<bool> idle;
  std::string_view title;
  std::string_view in_total;
};
constexpr std::array<WaitSection, 3> kWaitSections{{{false, "Waits with work to do", "with work to do"},
                                                    {std::nullopt, "Waits that may be idle", "maybe idle"},
                                                    {true, "Idle waits", "idle"}}};

// What is left to say of waits that have neither an object nor a call.
std::string_view state_of_waits(const WaitRow& row);
// "In 2.00 s, 7 threads waited: ...".
std::string describe_total(const Waits& waits);
// The object, the call and the code.
std::string what_and_where(const TraceOutline& trace, const WaitRow& row);
// Who waited, and who ended the waits.
std::string who_waited(const TraceOutline& trace, const WaitRow& row);
std::vector<std::string> blind_spots_of(const Waits& waits);

}  // namespace schedwhy
