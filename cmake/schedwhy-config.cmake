# schedwhy::schedwhy is the shared library, schedwhy::static the archive, and schedwhy::marks only mark.h.
include("${CMAKE_CURRENT_LIST_DIR}/schedwhy-targets.cmake")
