#pragma once

namespace schedwhy::tui {

// A character, or one of the keys below, which lie beyond Unicode.
using Key = char32_t;

namespace key {
constexpr Key kTab = '\t';
constexpr Key kEnter = '\n';
constexpr Key kEscape = 0x1b;
constexpr Key kUp = 0x110000;
constexpr Key kDown = kUp + 1;
constexpr Key kLeft = kUp + 2;
constexpr Key kRight = kUp + 3;
constexpr Key kPageUp = kUp + 4;
constexpr Key kPageDown = kUp + 5;
constexpr Key kHome = kUp + 6;
constexpr Key kEnd = kUp + 7;
constexpr Key kBackTab = kUp + 8;
constexpr Key kBackspace = kUp + 9;
// The terminal has a new size, or has lost what it showed.
constexpr Key kRedraw = kUp + 10;
// The terminal is gone.
constexpr Key kHangUp = kUp + 11;
}  // namespace key

}  // namespace schedwhy::tui
