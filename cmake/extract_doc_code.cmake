# cmake -DPAGE=page.md -DPROGRAM=page.cc -P extract_doc_code.cmake
#
# Makes a program of the cpp blocks of a page, or of its c blocks if PROGRAM ends in .c.
# A block that starts with #include or `struct` goes at file scope. The others go, in order, into
# main, unless the page has a main of its own.
file(READ ${PAGE} text)
set(top "")
set(body "")
set(language cpp)
if(PROGRAM MATCHES "[.]c$")
  set(language c)
endif()
while(text MATCHES "```${language}\n(.*)")
  set(text "${CMAKE_MATCH_1}")
  string(FIND "${text}" "```" end)
  string(SUBSTRING "${text}" 0 ${end} block)
  if(block MATCHES "^(#include|struct)")
    string(APPEND top "${block}")
  else()
    string(APPEND body "${block}")
  endif()
endwhile()

if(top MATCHES "int main")
  file(WRITE ${PROGRAM} "${top}${body}")
else()
  foreach(header IN ITEMS array chrono cmath complex iostream span string vector tapeless/tapeless.h)
    string(APPEND includes "#include <${header}>\n")
  endforeach()
  file(WRITE ${PROGRAM} "${includes}using namespace tapeless;\n${top}int main() {\n${body}}\n")
endif()
