#include "report/thread_fields.hpp"

namespace schedwhy {

Value waker_kind(const std::optional<Waker>& waker) {
  return waker ? text_or_unseen(name_of(waker->kind)) : NotApplicable{};
}

Value waker_number(const std::optional<Waker>& waker) {
  if (!waker || (waker->kind != WakerKind::interrupt && waker->kind != WakerKind::softirq))
    return NotApplicable{};
  return waker->id == kUnknownInterrupt ? Value(Unseen{}) : Id{waker->id};
}

}  // namespace schedwhy
