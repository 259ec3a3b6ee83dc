#include "workload/pipeline.hpp"

#include <schedwhy/mark.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <random>

#include "workload/threads.hpp"

namespace workload {
namespace {

using Numbers = std::array<double, 2>;

constexpr int kNoMoreItems = -1;

// A pipe, or a list with a mutex and a condition.
class ItemQueue {
 public:
  explicit ItemQueue(bool is_pipe) {
    if (is_pipe && pipe(ends_.data()) != 0) std::abort();
  }

  void put(int item) {
    if (ends_[1] >= 0) {
      if (write(ends_[1], &item, sizeof item) != sizeof item) std::abort();
      return;
    }
    const std::lock_guard hold(lock_);
    items_.push_back(item);
    has_items_.notify_one();
  }

  int take() {
    int item = 0;
    if (ends_[0] >= 0) return read(ends_[0], &item, sizeof item) == sizeof item ? item : kNoMoreItems;
    std::unique_lock hold(lock_);
    has_items_.wait(hold, [this] { return !items_.empty(); });
    item = items_.front();
    items_.pop_front();
    return item;
  }

 private:
  std::array<int, 2> ends_{-1, -1};
  std::mutex lock_;
  std::condition_variable has_items_;
  std::deque<int> items_;
};

struct PipelineStage {
  double seconds = 0;  // for an item, on average
  bool sleeps = false;
  int stall_every = 0;  // items
  ItemQueue* in = nullptr;
  ItemQueue* out = nullptr;
};

// A thread's first mark sets up its ring, which would count as work before the flow's beginning.
void start_stage(std::size_t number) {
  set_name("stage" + std::to_string(number));
  SCHEDWHY_INSTANT("ready");
}

void run_stage(const PipelineStage& stage, double period, unsigned seed) {
  std::mt19937 random(seed);
  for (int item = 0; (item = stage.in->take()) != kNoMoreItems;) {
    SCHEDWHY_FLOW_STEP("item", item);
    const bool stalls = stage.stall_every > 0 && item % stage.stall_every == stage.stall_every / 2;
    const double seconds =
        stalls ? 4 * period : stage.seconds * std::uniform_real_distribution(0.7, 1.3)(random);
    stage.sleeps ? nap(seconds) : work(seconds);
    if (stage.out != nullptr) {
      stage.out->put(item);
    } else {
      SCHEDWHY_FLOW_END("item", item);
    }
  }
  if (stage.out != nullptr) stage.out->put(kNoMoreItems);
}

void pipeline(Numbers numbers) {
  const auto seed = static_cast<unsigned>(numbers[0]);
  std::mt19937 random(seed);
  const auto between = [&random](double least, double most) {
    return std::uniform_real_distribution(least, most)(random);
  };
  std::vector<PipelineStage> stages(1 + seed % 4);
  std::deque<ItemQueue> queues;
  double period = 0;
  double computing = 0;
  for (std::size_t place = 0; place < stages.size(); ++place) {
    stages[place] = {between(0.5e-3, 1.5e-3), random() % 3 == 0, 0, &queues.emplace_back(random() % 2 == 0)};
    if (place > 0) stages[place - 1].out = stages[place].in;
    computing += stages[place].sleeps ? 0 : stages[place].seconds;
    period = std::max({period, 4 * stages[place].seconds, 1.5 * computing});
  }
  if (numbers[1] != 0) stages[random() % stages.size()].stall_every = 20;

  std::vector<std::jthread> threads;
  for (const PipelineStage& stage : stages) {
    threads.emplace_back([&stage, period, number = threads.size() + 2, own_seed = random()] {
      start_stage(number);
      run_stage(stage, period, static_cast<unsigned>(own_seed));
    });
  }
  start_stage(1);
  const double end = now() + 1;
  for (int item = 0; now() < end; ++item) {
    nap(period * between(0.8, 1.2));
    SCHEDWHY_FLOW_BEGIN("item", item);
    work(0.1e-3);
    queues.front().put(item);
  }
  nap(8 * period);
  queues.front().put(kNoMoreItems);
}

}  // namespace

Workloads pipeline_workloads() { return {{"pipeline", pipeline}}; }

}  // namespace workload
