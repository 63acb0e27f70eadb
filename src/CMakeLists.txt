add_executable(firesteel main.c)
target_link_libraries(firesteel PRIVATE fs_commands)

install(TARGETS firesteel)
install(FILES ${PROJECT_SOURCE_DIR}/deploy/completion/firesteel.bash RENAME firesteel
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
