#pragma once

#include <string>

#include "import/foreign_trace.hpp"
#include "import/text/info_lines.hpp"
#include "import/text/lines.hpp"

namespace schedwhy::imports::text {

// Decides whether a text file holds its whole trace. Unlike a binary file it has no end mark, and people edit
// it. The reader reports each line here.
class CompletenessCheck {
 public:
  explicit CompletenessCheck(ForeignTrace& trace) : trace_(trace) {}

  void on_event(std::string_view name);
  void on_info_line(const InfoLine& info_line);
  // `is_event` means that the line is an event, and only its fields were not understood.
  void on_unparsed_line(const Line& line, bool is_event);
  // A log says that it has left out lines.
  void on_dropped_lines(std::optional<std::uint64_t> events);
  // Call this if the last unparsed line turns out to be an event after all.
  void take_back_unparsed_line();
  // Takes the file's last line, if that has no newline.
  void on_open_end(std::string_view text, bool understood);

  // `page_is_whole` is set for systrace's HTML.
  void finish(bool by_perf, std::optional<bool> page_is_whole);

 private:
  bool lose_on_every_core(std::optional<std::uint64_t> events);

  ForeignTrace& trace_;
  std::uint64_t events_ = 0;
  std::uint64_t announced_ = 0;  // The number of events that the file's headers announce.
  std::uint64_t unparsed_ = 0;
  std::uint64_t unparsed_since_event_ = 0;
  std::string first_unparsed_;
  bool in_free_text_ = false;  // the last event may go on over several lines
  bool may_hide_losses_ = false;
  bool end_is_doubtful_ = false;
};

// Whether a line is certainly complete: it ends in a bracket, or in a last field that has its full width.
bool has_whole_end(std::string_view text);

}  // namespace schedwhy::imports::text
