#pragma once

#include "capture/probes/probe_events.hpp"
#include "capture/probes/semaphore.hpp"

namespace schedwhy {

// Keeps a hardware breakpoint on each site, in each target that has mapped the site's file. Threads and
// forked children inherit the breakpoints. After an exec or the loading of a library, a process's mappings
// must be checked again.
class Breakpoints {
 public:
  explicit Breakpoints(ProbeEvents& events) : events_(events) {}

  // `number` comes back with each hit, and `name` is for messages.
  void add(ProbeSite site, std::uint32_t number, std::string name);
  std::size_t size() const { return sites_.size(); }

  // Makes a target of the process, and of all that it starts.
  Result<> watch(std::uint32_t pid);
  // Does the same for our child, but sets no breakpoint yet: until its exec, the child still has our own
  // libraries.
  Result<> watch_from_exec(std::uint32_t pid);
  // Sets the breakpoints in a process that is stopped at its exec or in the loader, and so has missed no
  // call.
  void look_at_held(std::uint32_t pid, bool after_exec);
  // Whether each site has been found in some process.
  bool all_found() const;

  // Takes the records of the watched processes, in time order.
  void observe(const ProbeRecord& record);

  std::vector<std::string> take_warnings();

 private:
  struct Site {
    ProbeSite where;
    std::uint32_t number = 0;
    std::string name;
    std::string file_name;  // as the kernel reports a mapping
    bool found = false;
  };
  struct Placed {
    std::uint64_t address = 0;
    Nanos time = 0;
    ProbeEvents::Handle events = 0;
    std::unique_ptr<RaisedSemaphore> semaphore;
  };
  struct Late {
    std::uint32_t pid = 0;
    std::size_t site = 0;
    // How late the breakpoint was set, or nullopt if the process had gone by then.
    std::optional<Nanos> by;
  };
  using Key = std::pair<std::uint32_t, std::size_t>;  // the pid and the site

  Result<> look_at(std::uint32_t pid);
  Result<> place(Key key, std::uint64_t address, const std::vector<FileMapping>& mappings);
  void observe_mapping(const ProbeRecord& mapping);
  void forget(std::uint32_t pid, Nanos before);
  void warn(const Result<>& outcome);
  void warn(const std::string& message);

  ProbeEvents& events_;
  std::vector<Site> sites_;
  std::map<Key, Placed> placed_;
  std::vector<Late> late_;
  std::vector<std::string> warnings_;
};

}  // namespace schedwhy
