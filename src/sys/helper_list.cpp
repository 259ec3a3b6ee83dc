#include "sys/helper_list.hpp"

#include <unistd.h>

#include <atomic>
#include <cstdlib>

namespace schedwhy {
namespace {

// The id of a separate helper is negated, so that one word holds all.
std::array<std::atomic<pid_t>, std::tuple_size_v<Helpers>> helper_places{};

}  // namespace

void list_helper(Helper helper) {
  const pid_t word = helper.kind == Helper::Kind::separate ? -helper.id : helper.id;
  for (std::atomic<pid_t>& place : helper_places) {
    if (pid_t vacant = 0; place.compare_exchange_strong(vacant, word)) return;
  }
}

void unlist_helper(pid_t id) {
  for (std::atomic<pid_t>& place : helper_places) {
    if (id != 0 && std::abs(place) == id) place = 0;
  }
}

Helpers listed_helpers() {
  Helpers helpers;
  for (std::size_t i = 0; i < helpers.size(); ++i) {
    const pid_t word = helper_places[i];
    helpers[i] = {std::abs(word), word > 0 ? Helper::Kind::shares_locks : Helper::Kind::separate};
  }
  return helpers;
}

ListedThread::ListedThread(Helper::Kind kind) { list_helper({gettid(), kind}); }
ListedThread::~ListedThread() { unlist_helper(gettid()); }

}  // namespace schedwhy
