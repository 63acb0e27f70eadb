function(firesteel_lint name)
  add_test(NAME lint.${name} COMMAND ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

set(patterns deploy docs ha include proto src tests)
list(TRANSFORM patterns REPLACE ".+" "${PROJECT_SOURCE_DIR}/\\0/*.[ch]")
file(GLOB_RECURSE c_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${patterns})

firesteel_lint(clang-format clang-format --dry-run --Werror ${c_files})
firesteel_lint(flake8 /usr/bin/python3 -m flake8)
firesteel_lint(shellcheck ${CMAKE_CURRENT_SOURCE_DIR}/check-scripts)
firesteel_lint(layers ${CMAKE_CURRENT_SOURCE_DIR}/check-layers tests/lint/layers.txt)
firesteel_lint(layers.self-test ${CMAKE_CURRENT_SOURCE_DIR}/test-check-layers)

# The analyser's default depth takes several times as long, so it is kept for the full run.
if(NOT FIRESTEEL_FULL)
  set(depth -Xclang -analyzer-config -Xclang max-nodes=20000)
  list(TRANSFORM depth PREPEND --extra-arg=)
endif()

# One test for each folder, so that they run in parallel.
list(FILTER c_files INCLUDE REGEX "\\.c$")
list(TRANSFORM c_files REPLACE "/[^/]+$" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
  set(sources ${c_files})
  list(FILTER sources INCLUDE REGEX "^${folder}/[^/]+$")
  firesteel_lint(clang-tidy.${folder} clang-tidy --quiet -p ${PROJECT_BINARY_DIR} ${depth} ${sources})
endforeach()
