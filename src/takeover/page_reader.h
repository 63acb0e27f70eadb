/* page_reader.h - gets the page of each of an import's workers, and adds it to the import. */
#pragma once

#include "loop/loop.h"
#include "takeover/import.h"

struct page_reader;

/* Borrows both arguments. @import must hold all its records. */
struct page_reader *page_reader_new(struct loop *loop, struct import *import);
void page_reader_free(struct page_reader *reader);

/* Returns true, and finishes the import, once every page has come or failed. Until then the caller
 * lets the loop run, and calls again. */
bool page_reader_advance(struct page_reader *reader);
