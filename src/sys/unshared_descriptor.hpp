#pragma once

#include "base/descriptor.hpp"

namespace schedwhy {

// A descriptor that is closed in the child of a fork. Use it for descriptors that keep the kernel tracing, or
// a child that never calls exec would keep the tracing on. Such a child must not use the object.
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
