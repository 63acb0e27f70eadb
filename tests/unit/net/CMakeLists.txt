firesteel_unit_test(relay fs_net)
firesteel_unit_test(slots fs_net)
firesteel_unit_test(switchboard fs_net)
