add_library(ha_rig STATIC observer.c rig.c ../../sim/world/znodes.c)
target_include_directories(ha_rig PUBLIC ../../sim)
target_link_libraries(ha_rig PUBLIC fs_ha_protocol PkgConfig::cmocka)

firesteel_unit_test(committer ha_rig)
firesteel_unit_test(election ha_rig)
firesteel_unit_test(embedded ha_rig fs_ha)
firesteel_unit_test(loader ha_rig)
