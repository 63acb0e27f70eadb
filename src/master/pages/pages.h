/* pages.h - what a master serves on its web port, in any state. */
#pragma once

#include "master/pages/site.h"

/* Its context is a struct master_site. */
extern const struct http_service master_pages;
