#pragma once

namespace schedwhy {

// Combines lambdas into one visitor for a variant.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace schedwhy
