firesteel_module(fs_settings
  SOURCES audit.c inputs.c listing.c machine.c normalize.c properties.c redaction.c reload.c
          secrets.c settings.c ssl_options.c substitution.c surroundings.c table.c values.c
  USES fs_base)
