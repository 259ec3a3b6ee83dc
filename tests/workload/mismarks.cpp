// Programs that spoil their own markers' memory, or tell a recorder nonsense.
#include <fcntl.h>
#include <schedwhy/mark.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <random>

#include "workload/marks.hpp"
#include "workload/threads.hpp"

namespace workload {
namespace {

using Numbers = std::array<double, 2>;

schedwhy_area_& own_area() {
  SCHEDWHY_INSTANT("honest");
  return *reinterpret_cast<schedwhy_area_*>(schedwhy_module_1_.lease);
}

// A slot whose check is right, whatever `spoil` does to it.
template <class Spoil>
void forge(schedwhy_area_& area, Spoil spoil) {
  unsigned& ticket = area.header.lanes[0].next_ticket;
  schedwhy_slot_& slot = area.slots[0][ticket];
  schedwhy_fill_(&slot, ticket, gettid(), schedwhy_instant_, "fake", 0);
  spoil(slot);
  slot.check = ticket;
  for (const unsigned word :
       {slot.name[0], slot.shape, slot.tid, slot.value[0], slot.value[1], slot.seconds, slot.nanoseconds})
    slot.check = schedwhy_check_(slot.check, word);
  ++ticket;
}

// Two honest markers and a well-made fake, around nine that cannot be true.
void wild_fields(Numbers /*numbers*/) {
  schedwhy_area_& area = own_area();
  using Slot = schedwhy_slot_;
  forge(area, [](Slot&) {});
  forge(area, [](Slot& slot) { slot.tid = getppid(); });
  forge(area, [](Slot& slot) { slot.tid = 0; });
  forge(area, [](Slot& slot) { slot.tid = ~0U; });
  forge(area, [](Slot& slot) { slot.seconds = ~0U; });
  forge(area, [](Slot& slot) { slot.seconds += 3600; });
  forge(area, [](Slot& slot) { slot.nanoseconds = ~0U; });
  forge(area, [](Slot& slot) { slot.shape |= 0xff; });
  forge(area, [](Slot& slot) { slot.shape |= 0xffffff00; });
  ++area.header.lanes[0].next_ticket;  // never filled
  SCHEDWHY_INSTANT("honest");
}

// SECONDS [1 for the header too]: noise, holes and attempts to shrink the file.
void scribble(Numbers numbers) {
  schedwhy_area_& area = own_area();
  const int fd = schedwhy_module_1_.fd;
  nap(0.15);
  std::minstd_rand noise(1);
  auto* words = reinterpret_cast<volatile unsigned*>(&area);
  constexpr std::size_t kHeaderWords = sizeof area.header / 4;
  for (const double end = now() + numbers[0]; now() < end; nap(0.002)) {
    for (int i = 0; i < 100; ++i) words[kHeaderWords + noise() % (sizeof area.slots / 4)] = noise();
    for (auto& lane : area.header.lanes) lane.next_ticket += 2000;
    for (std::size_t i = 0; numbers[1] != 0 && i < kHeaderWords; ++i) words[i] = noise();
    if (ftruncate(fd, 0) == 0) std::abort();
    fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 1 << 16, 1 << 30);
  }
}

// Hands over files that are no areas, and then makes an honest marker.
void wrong_files(Numbers /*numbers*/) {
  schedwhy_hello_ hello{};
  const int unsealed = memfd_create(SCHEDWHY_AREA_NAME_, 0);
  const int small = memfd_create(SCHEDWHY_AREA_NAME_, MFD_ALLOW_SEALING);
  std::array<int, 2> ends{};
  if (ftruncate(unsealed, sizeof(schedwhy_area_)) != 0 || fcntl(small, F_ADD_SEALS, F_SEAL_SHRINK) != 0 ||
      pipe(ends.data()) != 0)
    std::abort();
  for (const int fd : {unsealed, small, ends[0], open(".", O_PATH), -1}) schedwhy_tell_(&hello, fd);
  nap(0.12);
  if (ftruncate(unsealed, 0) != 0) std::abort();
  nap(0.12);
  SCHEDWHY_INSTANT("honest");
}

// UID: a child becomes that user and does as `schedwhy mark` does, which speaks for its parent.
void speak_for_parent(Numbers numbers) {
  if (fork() == 0) {
    if (setuid(static_cast<uid_t>(numbers[0])) != 0) std::abort();
    schedwhy_hello_ hello{};
    schedwhy_fill_(&hello.marker, 0, 0, schedwhy_instant_, std::to_string(getpid()).c_str(), 0);
    schedwhy_tell_(&hello, -1);
    _exit(0);
  }
  wait(nullptr);
  nap(0.2);
}

}  // namespace

Workloads mismarking_workloads() {
  return {{"mismark-fields", wild_fields},
          {"mismark-scribble", scribble},
          {"mismark-files", wrong_files},
          {"mismark-slow-files", pass_slow_files},
          {"mismark-parent", speak_for_parent}};
}

}  // namespace workload
