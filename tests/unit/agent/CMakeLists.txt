firesteel_unit_test(agent fs_agent)
