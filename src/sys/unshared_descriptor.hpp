#pragma once

#include "base/descriptor.hpp"

namespace schedwhy {

// A descriptor that the child of a fork does not keep. It is for those that keep the kernel tracing, which a
// child that never calls exec would otherwise prolong. Such a child must not use the object.
class UnsharedDescriptor {
 public:
  UnsharedDescriptor() = default;
  UnsharedDescriptor(Descriptor fd);
  UnsharedDescriptor(UnsharedDescriptor&&) noexcept = default;
  UnsharedDescriptor& operator=(UnsharedDescriptor&&) noexcept = default;
  ~UnsharedDescriptor() { reset(); }

  explicit operator bool() const { return static_cast<bool>(fd_); }
  int get() const { return fd_.get(); }
  void reset();

 private:
  Descriptor fd_;
};

}  // namespace schedwhy
