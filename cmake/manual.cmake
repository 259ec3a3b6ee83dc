# Manual pages and completions, which the program itself writes. tools/package adds them to a cross build.
if(CMAKE_CROSSCOMPILING)
  return()
endif()
set(manual ${PROJECT_BINARY_DIR}/manual)
add_custom_command(TARGET schedwhy POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E make_directory ${manual}/man/man1 ${manual}/bash-completion/completions
          ${manual}/zsh/vendor-completions ${manual}/fish/vendor_completions.d
  COMMAND schedwhy man --into ${manual}/man/man1
  COMMAND schedwhy completions bash > ${manual}/bash-completion/completions/schedwhy
  COMMAND schedwhy completions zsh > ${manual}/zsh/vendor-completions/_schedwhy
  COMMAND schedwhy completions fish > ${manual}/fish/vendor_completions.d/schedwhy.fish)
install(DIRECTORY ${manual}/ DESTINATION share COMPONENT tool)
