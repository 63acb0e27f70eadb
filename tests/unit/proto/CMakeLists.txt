firesteel_unit_test(codec fs_proto)
