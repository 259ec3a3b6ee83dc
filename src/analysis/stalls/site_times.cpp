#include "analysis/stalls/site_times.hpp"

#include "analysis/index/coder.hpp"

namespace schedwhy {

void SiteTimes::Entry::code(Coder& coder) { coder.all(*this, site, time, inferred); }

void SiteTimes::code(Coder& coder) { coder(entries_); }

}  // namespace schedwhy
