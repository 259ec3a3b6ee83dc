#include <schedwhy/mark.h>

#include <charconv>
#include <cmath>

#include "cli/command.hpp"

namespace schedwhy::cli {
namespace {

Result<double> parse_value(const std::string& text) {
  double value = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, value);
  if (parsed.ec != std::errc() || parsed.ptr != end || !std::isfinite(value))
    return usage_error("--counter: '" + text + "' is not a number, like 42 or -0.5.");
  return value;
}

class MarkCommand final : public Command {
 public:
  Interface interface() override {
    return {
        .usage = "[--start | --begin | --end | --instant | --counter VALUE | --trigger] NAME",
        .description =
            "Puts a marker into every recording of the calling shell, as that shell's own. By default it is "
            "the end of a frame, or of a loop iteration. When no one records, it does nothing and succeeds.",
        .options =
            {
                {"--start", "", "A frame starts here, if that is not where the last one ended.", &start_},
                {"--begin", "", "A span begins.", &begin_},
                {"--end", "", "A span ends.", &end_},
                {"--instant", "", "Something has happened.", &instant_},
                {"--counter", "VALUE", "A quantity has this value now.", &counter_},
                {"--trigger", "", "Ask a flight recorder to save.", &trigger_},
            },
        .examples = {{"while ./poll-sensor; do schedwhy mark loop; done", "Each iteration is a frame."},
                     {"schedwhy mark --begin backup; ./backup; schedwhy mark --end backup", "A span."},
                     {"schedwhy mark --counter 17 queue", "A value over time."}},
        .file = &name_,
    };
  }

  Result<int> run() override {
    if (!name_) return usage_error("Give the marker a name, like: schedwhy mark loop");
    std::optional<unsigned> kind;
    for (const auto& [given, its_kind] : {std::pair(start_, schedwhy_frame_start_),
                                          {begin_, schedwhy_span_begin_},
                                          {end_, schedwhy_span_end_},
                                          {instant_, schedwhy_instant_},
                                          {counter_.has_value(), schedwhy_counter_},
                                          {trigger_, schedwhy_trigger_}}) {
      if (given && kind) return usage_error("A marker is of one kind: give one option, or run mark twice.");
      if (given) kind = its_kind;
    }
    [[maybe_unused]] const double value = counter_ ? TRY(parse_value(*counter_)) : 0;
#if SCHEDWHY_HAS_MARKS_
    schedwhy_hello_ hello{};
    schedwhy_fill_(&hello.marker, 0, 0, kind.value_or(schedwhy_frame_end_), name_->c_str(), value);
    schedwhy_tell_(&hello, -1);
    return 0;
#else
    return Error{"Markers do not work on this kind of processor: use record --mark-function."};
#endif
  }

 private:
  Argument name_;
  Argument counter_;
  bool start_ = false;
  bool begin_ = false;
  bool end_ = false;
  bool instant_ = false;
  bool trigger_ = false;
};

}  // namespace

std::unique_ptr<Command> make_mark() { return std::make_unique<MarkCommand>(); }

}  // namespace schedwhy::cli
