#pragma once

#include <string>

#include "import/foreign_trace.hpp"
#include "import/text/lines.hpp"
#include "import/text/remarks.hpp"

namespace schedwhy::imports::text {

// Decides whether a text holds the whole of its trace. Unlike a binary file, it has no end mark, and people
// edit it. Is told what each line turned out to be.
class TextAudit {
 public:
  explicit TextAudit(ForeignTrace& trace) : trace_(trace) {}

  void on_event(std::string_view name);
  void on_remark(const Remark& remark);
  // `is_event` if only its fields were not understood.
  void on_strange_line(const Line& line, bool is_event);
  // A log says that it has left out lines.
  void on_dropped_lines(std::optional<std::uint64_t> events);
  // The last strange line was an event after all.
  void take_back_strange_line();
  // Of a line that has no newline.
  void on_open_end(std::string_view text, bool understood);

  // `page_is_whole` is set for systrace's HTML.
  void finish(bool by_perf, std::optional<bool> page_is_whole);

 private:
  bool lose_on_every_core(std::optional<std::uint64_t> events);

  ForeignTrace& trace_;
  std::uint64_t events_ = 0;
  std::uint64_t promised_ = 0;  // by the headers
  std::uint64_t strange_ = 0;
  std::uint64_t strange_since_event_ = 0;
  std::string first_strange_;
  bool in_free_text_ = false;  // the last event may go on over several lines
  bool may_hide_losses_ = false;
  bool end_is_doubtful_ = false;
};

// Whether a line ends as only a whole one does: in a bracket, or in a last field at its full width.
bool has_whole_end(std::string_view text);

}  // namespace schedwhy::imports::text
