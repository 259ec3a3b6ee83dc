#pragma once

#include <string>
#include <string_view>

namespace schedwhy {

// The viewer as one HTML document. With `data`, which is JSON, the page asks no server.
std::string page_html(std::string_view data = {});

}  // namespace schedwhy
