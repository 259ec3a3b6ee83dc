#pragma once

#include <string>
#include <string_view>

namespace schedwhy {

// A finding in words. The text holds untrusted names.
struct FindingWording {
  std::string_view title;  // a few words, for a front end that shows headings
  std::string text;        // a few sentences
};

}  // namespace schedwhy
