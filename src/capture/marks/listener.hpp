#pragma once

#include <sys/types.h>

#include <vector>

#include "capture/marks/layout.hpp"
#include "capture/marks/strangers.hpp"

namespace schedwhy {

// A process that has made its first marker, or is `schedwhy mark`.
struct MarkCaller {
  std::uint32_t pid = 0;  // this and the uid are the kernel's word
  uid_t uid = 0;
  MarkHello hello{};
  Descriptor file;
  bool file_dropped = false;  // we had no descriptor, or no process, to spare
  bool in_container = false;  // where even root gets no more trust than another user
};

// The socket on which programs tell us of their markers. It has no file, and ends with us.
class MarkListener {
 public:
  enum class Place : bool { beside_us, container };

  MarkListener(Descriptor socket, Strangers& strangers, Place place);
  MarkListener(const MarkListener&) = delete;
  ~MarkListener();

  // False if other recorders have taken all the names.
  bool is_open() const { return static_cast<bool>(socket_); }
  // Never waits, and takes only so many at a time. The `last` call leaves none for lack of time. The
  // strangers must be seen off afterwards.
  std::vector<MarkCaller> take_callers(Nanos now, bool last);
  // Whether so many came at once that some may have been turned away.
  bool overflowed() const { return overflowed_; }

 private:
  struct Connection {
    UnsharedDescriptor socket;
    Nanos accepted = 0;
  };

  bool is_stranger(int connection) const;
  void hang_up(UnsharedDescriptor socket);

  Strangers& strangers_;
  Place place_;
  UnsharedDescriptor socket_;
  std::vector<Connection> silent_;  // they have connected, but not yet sent
  std::size_t accepted_in_a_row_ = 0;
  bool overflowed_ = false;
};

}  // namespace schedwhy
