#pragma once

#include <string>
#include <string_view>

namespace schedwhy::web {

// The viewer as one document. With `data`, which is JSON, it asks no server.
std::string page_html(std::string_view data = {});

// 128 bits from the kernel, in hexadecimal.
std::string random_word();

}  // namespace schedwhy::web
