#pragma once

#include "report/profile.hpp"
#include "tui/widgets.hpp"

namespace schedwhy::tui {

// The screen of `report`: rows that open into their callees or callers.
class ReportView {
 public:
  ReportView(const CallGraph& graph, ReportOptions options);

  void press(Key key);
  void draw(Canvas& canvas);
  bool closed() const { return closed_; }

 private:
  // A row of the report at depth 0, or a branch below one.
  struct Line {
    int depth = 0;
    std::size_t row = 0;
    CallGraph::Branch branch;
    bool is_open = false;
  };

  void rebuild();
  void act_on(Key key);
  // Each returns the number of lines that it added.
  int open(int place, double least_percent = 0);
  int open_all_below(int place);
  void close(int place);
  void zoom_to_thread();
  std::string text_of(const Line& line) const;

  const CallGraph& graph_;
  ReportOptions options_;
  CallGraph::Towards towards_;
  std::vector<CallGraph::Row> rows_;
  std::vector<Line> lines_;
  std::vector<std::size_t> widths_;  // by key
  std::string search_;
  std::optional<ThreadId> zoomed_;
  Scroller scroller_;
  std::optional<Page> help_;
  std::optional<Prompt> prompt_;
  bool closed_ = false;
};

}  // namespace schedwhy::tui
