#pragma once

#include <functional>

#include "state/observer.hpp"

namespace schedwhy {

// The base of an observer that hands over rows as it finds them. It ends the replay once the receiver has
// returned false, as it does when its output is a closed pipe.
template <class Row>
class RowObserver : public Observer {
 public:
  explicit RowObserver(const std::function<bool(const Row&)>& take) : take_(take) {}

  bool satisfied(Nanos /*time*/) const { return stopped_; }

 protected:
  void hand_over(const Row& row) {
    if (!stopped_) stopped_ = !take_(row);
  }

 private:
  const std::function<bool(const Row&)>& take_;
  bool stopped_ = false;
};

}  // namespace schedwhy
