#include "cli/view/live_view.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "record/watch/server_feed.hpp"
#include "web/server.hpp"

namespace schedwhy::cli {
namespace {

[[noreturn]] void serve_live(const LiveView& view, const ViewAddress& address, const NextTraceFile& next) {
  const std::vector<std::string>& command = view.live.command;
  web::LiveModelProvider models(view.filter, view.jobs,
                                command.empty() ? "Live capture" : fmt::format("{}", fmt::join(command, " ")),
                                view.baseline);
  web::start_server(address.listener, models, address.token, address.ticket);
  while (std::optional<RecentTraceFile> trace = next()) models.offer(std::move(trace->file), trace->is_last);
  _exit(0);  // the server's thread still uses this function's variables
}

}  // namespace

Result<int> run_live_view(const LiveView& view, ViewAddress address) {
  ServerPlan plan;
  plan.span = view.span;
  plan.serve = [&](const NextTraceFile& next) { serve_live(view, address, next); };
  plan.on_forked = [&] { address.listener.close(); };
  plan.on_ready = [&] { address.announce(view.may_open_browser); };
  return capture_for_server(TRY(view.live.session_options()), plan);
}

}  // namespace schedwhy::cli
