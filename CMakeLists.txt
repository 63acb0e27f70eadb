cmake_minimum_required(VERSION 3.25)
project(firesteel VERSION 0.1.0 LANGUAGES C)

option(FIRESTEEL_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(FIRESTEEL_TESTS "Build the tests" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_compile_definitions(_GNU_SOURCE FIRESTEEL_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Werror -Wshadow -Wformat=2 -Wstrict-prototypes
                    -Wmissing-prototypes -Wvla)
if(FIRESTEEL_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
else()
  # Some compilers define _FORTIFY_SOURCE by themselves. It needs optimisation, and hinders ASan.
  add_compile_options("$<$<NOT:$<CONFIG:Debug>>:-U_FORTIFY_SOURCE;-D_FORTIFY_SOURCE=3>"
                      -fstack-protector-strong -fstack-clash-protection)
  add_link_options(LINKER:-z,relro,-z,now,-z,noexecstack
                   $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:-pie>)
  include(CheckCCompilerFlag)
  check_c_compiler_flag(-fcf-protection HAS_CF_PROTECTION)
  add_compile_options($<$<BOOL:${HAS_CF_PROTECTION}>:-fcf-protection>)
  # An idle daemon's memory is mostly its program. This takes 90 KB of relocations out of it.
  include(CheckLinkerFlag)
  check_linker_flag(C "LINKER:--fatal-warnings,-z,pack-relative-relocs" HAS_PACKED_RELOCATIONS)
  add_link_options($<$<BOOL:${HAS_PACKED_RELOCATIONS}>:LINKER:-z,pack-relative-relocs>)
  # Assertions name their file, and a package must not name the folder in which it was built.
  add_compile_options(-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
endif()
include_directories(src . include)

include(GNUInstallDirs)
find_package(PkgConfig REQUIRED)
pkg_check_modules(glib REQUIRED IMPORTED_TARGET glib-2.0>=2.74)
pkg_check_modules(libevent REQUIRED IMPORTED_TARGET libevent_core libevent_extra)
pkg_check_modules(protobuf_c REQUIRED IMPORTED_TARGET libprotobuf-c)
pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson)

# One library per folder. USES is all that it may call: its tests link with nothing else.
function(firesteel_module name)
  cmake_parse_arguments(PARSE_ARGV 1 module "" "" "SOURCES;USES")
  add_library(${name} STATIC ${module_SOURCES})
  target_link_libraries(${name} PUBLIC ${module_USES})
endfunction()

add_subdirectory(proto)
add_subdirectory(src/base)
add_subdirectory(src/settings)
add_subdirectory(src/cluster)
add_subdirectory(src/loop)
add_subdirectory(src/auth)
add_subdirectory(ha)
add_subdirectory(src/net)
add_subdirectory(src/spark)
add_subdirectory(src/spark/auth)
add_subdirectory(src/submission)
add_subdirectory(src/web)
add_subdirectory(src/takeover)
add_subdirectory(src/client)
add_subdirectory(src/agent)
add_subdirectory(src/runner)
add_subdirectory(src/master/pages)
add_subdirectory(src/master)
add_subdirectory(src/worker)
add_subdirectory(src/cli)
add_subdirectory(src/cli/commands)
add_subdirectory(src)
add_subdirectory(deploy)

# These run seldom, or spend their time in system calls, so they are compiled for size.
if(NOT FIRESTEEL_SANITIZE)
  set_property(TARGET fs_agent fs_cli fs_cli_text fs_commands fs_master_pages fs_runner fs_settings
                      fs_spark_auth fs_submission fs_takeover fs_takeover_import fs_worker
                      fs_worker_pages
               APPEND PROPERTY COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-Os>)
endif()

if(FIRESTEEL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
