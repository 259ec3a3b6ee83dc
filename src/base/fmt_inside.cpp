// Each Debian release has another soname of fmt, and no static one. So the program and the library bring
// fmt's compiled part along, from fmt's own headers. The list is of the templates that those only declare.
// Later versions differ in them, and are linked instead.

// Clang 20 and later refuse the checks that these versions make of their own format strings.
#define FMT_CONSTEVAL
#include <fmt/format.h>

#if FMT_VERSION / 10000 <= 10
#include <fmt/format-inl.h>

namespace fmt::detail {

template auto dragonbox::to_decimal(float) noexcept -> dragonbox::decimal_fp<float>;
template auto dragonbox::to_decimal(double) noexcept -> dragonbox::decimal_fp<double>;
template auto thousands_sep_impl(locale_ref) -> thousands_sep_result<char>;
template auto decimal_point_impl(locale_ref) -> char;
template void buffer<char>::append(const char*, const char*);
template void vformat_to(buffer<char>&, string_view, basic_format_args<format_context>, locale_ref);

}  // namespace fmt::detail
#endif
