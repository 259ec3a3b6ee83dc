#pragma once

#include "unit/story.hpp"

namespace schedwhy::test {

// A game whose render thread is tied to core 0, where a backup gets in its way while core 1 is idle.
class GameTest : public StoryTest {
 protected:
  void SetUp() override { tell_game({}); }

  void tell_game(ChunkLimits limits) {
    tell(R"(
      has 100 game sleeping 1
      has 101/100 render running 0 0
      has 102/100 audio sleeping 1
      has 388 backup sleeping 0
       10 0 switch 101 slept 0
       12 0 waking 388 0 timer
       12 0 switch 0 preempted 388
       20 0 waking 101 0 timer
       22 1 waking 102 1 irq
       22.5 1 switch 0 preempted 102
       23 1 switch 102 slept 0
       51 0 switch 388 iowait 101
       60 0 waking 102 1 101
       60 0 migrate 102 1 0
       61 0 switch 101 slept 102
       62 1 fork 200 game 102
       63 1 switch 0 preempted 200
       64 1 exec 200/200 helper 200
       65 0 switch 102 slept 0
       70 1 exit 200 helper
       70 1 switch 200 exited 0
      100 end)",
         {.targets = {100}, .limits = limits});
  }
};

}  // namespace schedwhy::test
