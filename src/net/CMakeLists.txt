firesteel_module(fs_net
  SOURCES certificates.c dial.c link.c listener.c native.c relay.c slots.c stream.c switchboard.c
  USES fs_auth fs_loop fs_settings)
