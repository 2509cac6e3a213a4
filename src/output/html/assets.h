// The viewers' code, which cmake/web.cmake embeds from web/. Each ends with a NUL.
#pragma once

extern const char web_page_script[];
extern const char web_page_style[];
extern const char web_svg_script[];
