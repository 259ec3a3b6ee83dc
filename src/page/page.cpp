#include "page/page.hpp"

#include <fmt/core.h>

#include "sys/random_token.hpp"

// The bundled script and styles, as part of this binary.
asm(".pushsection .rodata\n"
    ".hidden schedwhy_page_script, schedwhy_page_style\n"
    "schedwhy_page_script: .incbin \"" SCHEDWHY_PAGE_FOLDER
    "/main.js\"\n"
    ".byte 0\n"
    "schedwhy_page_style: .incbin \"" SCHEDWHY_PAGE_FOLDER
    "/style.css\"\n"
    ".byte 0\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const char schedwhy_page_script[], schedwhy_page_style[];

namespace schedwhy {

std::string page_html(std::string_view data) {
  // A name could hold "</script>". In JSON a < can only be inside a string, where it can be escaped.
  std::string inert;
  for (const char byte : data) byte == '<' ? inert += "\\u003c" : inert += byte;
  return fmt::format(
      R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'nonce-{0}'; style-src 'nonce-{0}'; img-src data:; connect-src {1}; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<link rel="icon" href="data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 8 8'%3E%3Cpath fill='%230072b2' d='M0 1h3v6H0zM6 1h2v6H6z'/%3E%3Cpath fill='%23e69f00' d='M3 1h3v6H3z'/%3E%3C/svg%3E">
<title>schedwhy</title>
<style nonce="{0}">{2}</style>
</head>
<body>
<noscript>This page needs JavaScript. For the same in text: schedwhy explain</noscript>
<script type="application/json" id="data">{3}</script>
<script nonce="{0}">{4}</script>
</body>
</html>
)",
      random_token(), data.empty() ? "'self'" : "'none'", static_cast<const char*>(schedwhy_page_style),
      inert, static_cast<const char*>(schedwhy_page_script));
}

}  // namespace schedwhy
