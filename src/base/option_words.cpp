#include "base/option_words.hpp"

namespace schedwhy {
namespace {

constinit OptionWords current_option_words;

}  // namespace

const OptionWords& option_words() { return current_option_words; }

void set_option_words(const OptionWords& words) { current_option_words = words; }

}  // namespace schedwhy
