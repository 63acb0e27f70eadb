# The program and the library have their install rules beside their targets. This is the rest.
set(shared ${CMAKE_INSTALL_DATADIR}/firesteel)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/proto DESTINATION ${shared} FILES_MATCHING PATTERN *.proto)
install(DIRECTORY examples DESTINATION ${shared})
install(FILES alerts.yml DESTINATION ${shared}/examples)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ TYPE DOC)

# The scripts and the program find each other by relative paths, so the build has the same layout.
file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} sbin/*.sh)
foreach(script IN LISTS scripts)
  configure_file(${script} ${PROJECT_BINARY_DIR}/share/firesteel/${script} COPYONLY)
endforeach()
install(DIRECTORY sbin DESTINATION ${shared} USE_SOURCE_PERMISSIONS)

# systemd's units go in lib, even where libraries go in lib64.
install(DIRECTORY systemd/ DESTINATION lib/systemd/system FILES_MATCHING PATTERN *.service)
install(FILES systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME firesteel.conf)

add_custom_command(OUTPUT firesteel.1.gz
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/man/from-help $<TARGET_FILE:firesteel> > firesteel.1
  COMMAND gzip --force --no-name firesteel.1
  DEPENDS firesteel man/from-help)
add_custom_target(man_page ALL DEPENDS firesteel.1.gz)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/firesteel.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "Firesteel maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "highly available cluster manager for Apache Spark")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Takes the place of Spark's Standalone Master and Worker, and runs other\nprograms too.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Dependencies that dpkg-shlibdeps cannot find: curl fetches jars, SASL loads its DIGEST-MD5 plugin,
# and postinst creates the users. dpkg-shlibdeps misses that packed relocations need glibc 2.36.
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "curl, libc6 (>= 2.36), libsasl2-modules, systemd-standalone-sysusers | systemd-sysusers")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "default-jre-headless, openssh-client, procps, python3, zookeeperd")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA
    ${CMAKE_CURRENT_SOURCE_DIR}/debian/postinst ${CMAKE_CURRENT_SOURCE_DIR}/debian/prerm
    ${CMAKE_CURRENT_SOURCE_DIR}/debian/triggers)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
include(CPack)
