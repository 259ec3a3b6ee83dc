#pragma once

#include <string>

namespace schedwhy {

// 128 random bits from the kernel, in hexadecimal. It is fit to be a secret.
std::string random_token();

}  // namespace schedwhy
